"""Singular-value thresholding (Eqs. 16 to 18) of wide matrices `[row, column]`, without an SVD.

With `A Aᵀ = V diag(s²) Vᵀ`, the thresholded matrix is `V diag(max(0, 1 - τ/s)) Vᵀ A`: a function of the
small Gram matrix, times `A`.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp


class Spectrum(NamedTuple):
    """The left singular vectors `[row, row]` and the singular values `[row]` of a matrix."""

    vectors: jax.Array
    values: jax.Array


def threshold(matrix: jax.Array, level: jax.Array) -> tuple[jax.Array, Spectrum]:
    """Lowers every singular value by `level`, to zero at the least."""
    squares, vectors = jnp.linalg.eigh(matrix @ matrix.T, symmetrize_input=False)
    values = jnp.sqrt(jnp.maximum(squares, 1e-12))
    shrink = (vectors * _kept(values, level)[None]) @ vectors.T
    return shrink @ matrix, Spectrum(vectors, values)


def threshold_near(matrix: jax.Array, level: jax.Array, near: Spectrum) -> jax.Array:
    """`threshold` by matrix products alone, exact to first order in the distance from the matrix of `near`.

    This is the Daleckii-Krein formula: in the old eigenvectors, a change in the Gram matrix changes its
    function entry by entry, by the function's divided differences.
    """
    turned = near.vectors.T @ matrix
    change = turned @ turned.T - jnp.diag(near.values**2)
    shrink = jnp.diag(_kept(near.values, level)) + _divided_differences(near.values, level) * change
    return (near.vectors @ shrink) @ turned


def _kept(values: jax.Array, level: jax.Array) -> jax.Array:
    return jnp.maximum(1 - level / values, 0)


def _divided_differences(values: jax.Array, level: jax.Array) -> jax.Array:
    """`(kept(a) - kept(b)) / (a² - b²)` for all pairs, in a form that is stable where they are close."""
    high, low = jnp.maximum(values[:, None], values[None]), jnp.minimum(values[:, None], values[None])
    above = jnp.where(low >= level, 1, jnp.maximum(high - level, 0) / jnp.maximum(high - low, 1e-12))
    return above * level / (high * jnp.maximum(low, level) * (high + low))
