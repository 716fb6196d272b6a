"""The arithmetic of the point that batch learning moves.

A unit's row holds J_i, then J_i·ξ for each example, then b_i, and last a_i − a_i(0). A change of the point
has the same layout, or is *bare*: without the fields. The kernels here replace several NumPy calls each,
which at a small N are most of a step.
"""

import math

from dynrep.theory import Array, fast_kernel

BIAS, HEAD = -2, -1
"""Columns of a point."""


def scaled(point: Array, factor: Array | float) -> Array:
    """The point with J multiplied by `factor`, which may be a column, and b and a as they were."""
    result = factor * point
    result[:, BIAS:] = point[:, BIAS:]
    return result


def decay_of(point: Array, gamma: Array | float) -> Array:
    """γJ as a change of the point. Decay acts on neither b nor a."""
    decay = gamma * point
    decay[:, BIAS:] = 0
    return decay


@fast_kernel
def point_product(point: Array, other: Array, eigenvalues: Array) -> float:
    """Of J, b and a together. Each component of J counts with its eigenvalue."""
    total = 0.0
    for unit in range(len(point)):
        for index in range(len(eigenvalues)):
            total += eigenvalues[index] * point[unit, index] * other[unit, index]
        total += point[unit, BIAS] * other[unit, BIAS] + point[unit, HEAD] * other[unit, HEAD]
    return total


@fast_kernel
def drift(point: Array, force: Array, gamma: Array, span: float, out: Array) -> None:
    """Fill `out` with the point after `span` under a constant force, with each unit's decay exact."""
    for unit in range(len(point)):
        decay = gamma[unit, 0] * span
        kept, gained = math.exp(-decay), -math.expm1(-decay) / decay * span if decay else span
        for index in range(point.shape[1]):
            out[unit, index] = kept * point[unit, index] + gained * force[unit, index]
        for index in (BIAS, HEAD):
            out[unit, index] = point[unit, index] + span * force[unit, index]
