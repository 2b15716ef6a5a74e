"""Running one compiled program over any number of like problems, on every device."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ..common import devices


class Batches:
    """Arrays whose axis 0 counts problems, cut into batches of one shape and split over the devices."""

    def __init__(self, problems: Any, size: int):
        """`size` problems go to a CPU device at once, so that every table shares one compilation."""
        self.count = len(jax.tree.leaves(problems)[0])
        if jax.default_backend() != "cpu":  # An accelerator is only busy with many, so the size doubles.
            size <<= min(((self.count - 1) // (size * jax.device_count())).bit_length(), 6)
        size *= jax.device_count()
        order = np.minimum(np.arange(self.count + -self.count % size), self.count - 1)
        self._batches = [devices.split(_take(problems, rows)) for rows in order.reshape(-1, size)]

    def map(self, function: Callable[..., Any], *shared: Any) -> Any:
        """`function(batch, *shared)` for each batch, joined along axis 0 as NumPy arrays."""
        results = devices.gather([function(batch, *shared) for batch in self._batches])
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: self.count], *results)


def _take(tree: Any, rows: np.ndarray) -> Any:
    return jax.tree.map(lambda leaf: leaf[rows], tree)
