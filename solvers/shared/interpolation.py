"""Cubic interpolation on a time grid whose curves may have corners."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Indices

_POINTS = 4


class Stencils(NamedTuple):
    """Each is [time, 4], with the nearest point first. A point that is not used has the weight 0."""

    places: Indices
    """In the grid."""
    weights: Array
    without_farthest: Array
    """The weights of one order less. The difference that they make estimates the error."""


def cubic_stencils(grid: Array, corners: Indices, times: Array) -> Stencils:
    """Lagrange's formula on the four grid points around each time, or on fewer where corners leave fewer.

    `corners` are the sorted places in `grid` that no stencil may cross. The grid's ends always count.
    """
    corners = np.concatenate([[0], corners, [len(grid) - 1]])
    step = np.maximum(np.searchsorted(grid, times) - 1, 0)
    piece = np.minimum(np.searchsorted(corners, step, side="right"), len(corners) - 1)
    low, high = corners[piece - 1, None], corners[piece, None]
    places = np.maximum(np.minimum(step[:, None] - 1, high - 3), low) + np.arange(_POINTS)
    places, used = np.minimum(places, high), places <= high
    offsets = grid[places] - times[:, None]
    nearest_first = np.argsort(np.where(used, np.abs(offsets), np.inf), axis=1)
    places, offsets = (np.take_along_axis(values, nearest_first, 1) for values in (places, offsets))
    count = used.sum(axis=1, keepdims=True)
    return Stencils(places, _lagrange(offsets, count), _lagrange(offsets, np.maximum(count - 1, 1)))


def _lagrange(offsets: Array, count: Indices) -> Array:
    """The weights at offset 0 of the first `count` points of each row."""
    used = np.arange(_POINTS) < count
    pairs = used[:, :, None] & used[:, None, :] & ~np.eye(_POINTS, dtype=bool)
    others = offsets[:, None, :]
    factors = np.divide(others, others - offsets[:, :, None], out=np.ones(pairs.shape), where=pairs)
    return np.asarray(factors.prod(axis=2) * used)
