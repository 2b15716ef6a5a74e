"""The coupled completion of one person's head and body matrices (section 4.4 and appendix A).

It minimises, over both streams' `J`,

    Σ ν ‖J‖* + λ/2 ‖P (J - J_GP)‖² + γ/2 ‖(I - PᵀP)(J - J_GP)‖²  +  μ/2 ‖P J_head - P J_body‖²

where `P` picks the label rows. The γ term is not in Eq. 5, whose minimum ignores the features without it.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from .gpr import precise
from .thresholding import threshold, threshold_near

RELAXATION = 1.6
# Each iteration with an eigendecomposition is followed by this many that reuse it.
_CHEAP_ITERATIONS = 3


class Objective(NamedTuple):
    """The weights, as scalars or arrays that `vmap` can vary."""

    head_rank: Any  # ν_h
    body_rank: Any  # ν_b
    head_fit: Any  # λ_h
    body_fit: Any  # λ_b
    coupling: Any  # μ
    features: Any  # γ


class Solution(NamedTuple):
    matrix: Any  # J, [stream, row, column]
    primal: Any  # ‖J - K‖, relative to the label rows of J_GP
    dual: Any  # φ ‖K - K_before‖, relative to λ times those rows
    iterations: Any
    converged: Any


class _State(NamedTuple):
    split: jax.Array  # K
    multiplier: jax.Array  # M / φ


@precise
def solve(
    target: jax.Array, start: jax.Array, weights: Objective, sectors: int, tolerance: Any, max_iterations: Any
) -> Solution:
    """Runs the ADMM until both residuals are within `tolerance`.

    Args:
      target: J_GP, `[stream, row, column]`: `sectors` label rows, then the features and a constant row.
      start: The label rows to start from, `[stream, sector, column]`.
    """
    phi = penalty(weights)
    levels = jnp.stack([weights.head_rank, weights.body_rank]) / phi
    size = jnp.linalg.norm(target[:, :sectors].ravel()) + 1e-12

    def advance(state: _State, low_rank: jax.Array) -> _State:
        pulled = RELAXATION * low_rank + (1 - RELAXATION) * state.split + state.multiplier
        split = _nearest_fit(pulled, target, weights, phi, sectors)
        return _State(split, pulled - split)

    def iterate(carry: tuple[_State, Solution]) -> tuple[_State, Solution]:
        before, last = carry
        low_rank, spectra = jax.vmap(threshold)(before.split - before.multiplier, levels)
        state = advance(before, low_rank)
        # Only exact iterations are judged, so the cheap ones cannot spoil the answer.
        primal = jnp.linalg.norm((low_rank - state.split).ravel()) / size
        dual = jnp.linalg.norm((state.split - before.split).ravel()) / size
        dual *= phi / jnp.maximum(weights.head_fit, weights.body_fit)
        converged = jnp.maximum(primal, dual) <= tolerance

        def cheap(_: Any, state: _State) -> _State:
            return advance(state, jax.vmap(threshold_near)(state.split - state.multiplier, levels, spectra))

        state = jax.lax.fori_loop(0, _CHEAP_ITERATIONS, cheap, state)
        return state, Solution(low_rank, primal, dual, last.iterations + 1 + _CHEAP_ITERATIONS, converged)

    def unfinished(carry: tuple[_State, Solution]) -> jax.Array:
        last = carry[1]
        return ~last.converged & ~jnp.isnan(last.primal) & (last.iterations < max_iterations)

    # With γ = 0 the other rows are zero at the minimum, so they start there.
    first = jnp.concatenate([start, target[:, sectors:] * (weights.features > 0)], axis=1)
    unsolved = Solution(first, jnp.inf + size, jnp.inf + size, 0, False)
    return jax.lax.while_loop(unfinished, iterate, (_State(first, jnp.zeros_like(first)), unsolved))[1]


def penalty(weights: Objective) -> jax.Array:
    """φ in Eq. 6: the geometric mean of the least and greatest curvature, at which ADMM is quickest."""
    held = jnp.where(weights.features > 0, weights.features, weights.head_fit)
    least = jnp.minimum(jnp.minimum(weights.head_fit, weights.body_fit), held)
    greatest = jnp.maximum(jnp.maximum(weights.head_fit, weights.body_fit) + 2 * weights.coupling, held)
    return jnp.sqrt(least * greatest)


def _nearest_fit(
    point: jax.Array, target: jax.Array, weights: Objective, phi: jax.Array, sectors: int
) -> jax.Array:
    """The K step (Eq. 8). For each label entry, Eqs. 22 and 23 are a 2 by 2 system in head and body."""
    head = weights.head_fit * target[0, :sectors] + phi * point[0, :sectors]
    body = weights.body_fit * target[1, :sectors] + phi * point[1, :sectors]
    mu = weights.coupling
    head_weight, body_weight = weights.head_fit + mu + phi, weights.body_fit + mu + phi
    labels = jnp.stack([body_weight * head + mu * body, mu * head + head_weight * body])
    rest = (weights.features * target[:, sectors:] + phi * point[:, sectors:]) / (weights.features + phi)
    return jnp.concatenate([labels / (head_weight * body_weight - mu**2), rest], axis=1)
