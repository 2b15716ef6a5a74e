"""The one container that every recording is read into, and every forecast is returned in."""

import dataclasses

import numpy as np

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@dataclasses.dataclass(frozen=True)
class Tracks:
    """Joint positions of one or more people, evenly spaced in time.

    Attributes:
      positions: `[person, frame, joint, 2 or 3]`, NaN where unseen.
      joint_names: The recording's own names.
      fps: Frames a second.
      units: `m`, `cm`, `mm` or `px`; None when the file does not say.
      up: The vertical axis of 3D positions, `y` or `z`; None when the file does not say.
      person_ids: The recording's own ids, as text; `0`, `1`, ... by default.
      start: The time of the first frame, in seconds.
      parents: Each joint's parent, -1 for a root, when the file has a hierarchy.
      radius: In a forecast, `[person, frame, joint]`: the 90% error radius, in the positions' units.
      source: The file that the tracks came from, for messages.
    """

    positions: np.ndarray
    joint_names: tuple[str, ...]
    fps: float
    units: str | None = None
    up: str | None = None
    person_ids: tuple[str, ...] = ()
    start: float = 0.0
    parents: tuple[int, ...] | None = None
    radius: np.ndarray | None = None
    source: str = "tracks"

    @property
    def time(self) -> np.ndarray:
        """`[frame]`, seconds."""
        return self.start + np.arange(self.positions.shape[1]) / self.fps

    @property
    def axes(self) -> int:
        return self.positions.shape[-1]
