"""The weights' side of the bounded memory: overlaps between vectors, which need no sampling.

With w = √λ J and A the matrix of the inputs' signs, learning multiplies only by A and its transpose:

    x = Aw        u = Aᵀf/N        Δw = λu − (1 − decay) w

The memory holds some weight vectors W with their fields X = AW, and some running sums F of the kicks f with
their images U = AᵀF/N. Given those, A is still Gaussian, so u and the change of x are each a regression on
what is held, plus a new normal. With a spectrum, Δw is damped as in `stiffness`.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Indices, subroutine

from ..optimiser import STRONGEST_DECAY, Controls
from ..stiffness import Damping
from .algebra import (
    ROUNDING,
    absorb,
    add_multiple,
    append_vectors,
    clear,
    factorise,
    product,
    raise_to,
    solve,
    sum_levels,
)
from .moments import Moments

_PARTING = 1e-5
"""This share of a unit's kicks counts as independent of each other unit's. The moments are summed in float32,
and say nothing about smaller differences between units that are nearly parallel."""

_LEAST_UNFORESEEN = 0.25  # of `Moments.unforeseen`, all of which is new variance as the step tends to 0
_MOST_EXPLAINED = 2.0  # times what chance gives on average


class Layout(NamedTuple):
    """The order of the vectors, and of each example's rows: teachers, units, sums of Δw, sums of f."""

    teachers: int
    units: int
    sums: int
    """Of each kind, for each unit."""

    @property
    def size(self) -> int:
        return self.teachers + self.units * (1 + 2 * self.sums)


class Overlaps(NamedTuple):
    gram: Array
    """[level, vector, vector]. After the held vectors come u and Δw. Further rows are probes, which only
    follow their overlaps with the others."""
    kicks: Array
    """E[FFᵀ], followed by f."""
    share: Array
    """[level]: of the input components."""
    eigenvalue: Array
    """[level]: λ."""
    unit_of: Indices
    """[vector]: the student's unit that it belongs to."""


class Move(NamedTuple):
    """How to change each example's fields: Δx = slopes·rows + noise·normals."""

    slopes: Array  # [unit, row]
    noise: Array  # [unit, unit]


class Workspace(NamedTuple):
    total: Array  # the Gram matrix, summed over the levels
    fields_factor: Array  # Cholesky factor of W·W
    kicks_factor: Array  # Cholesky factor of E[FFᵀ]
    combination: Array  # [unit, vector]
    fresh: Array  # [unit, unit]
    factor: Array  # [unit, unit]


def no_move(layout: Layout) -> Move:
    return Move(np.zeros((layout.units, layout.size)), np.zeros((layout.units, layout.units)))


def workspace(layout: Layout) -> Workspace:
    units, size = layout.units, layout.size + 2 * layout.units
    total, fields_factor, kicks_factor = np.zeros((3, size, size))
    return Workspace(
        total, fields_factor, kicks_factor, np.zeros((units, size)), *np.zeros((2, units, units))
    )


@subroutine
def add_kicks(
    layout: Layout, overlaps: Overlaps, alpha: float, least_new: float, moments: Moments, work: Workspace
) -> None:
    """Append f and its image u. `least_new` is as in `Problem`."""
    cross, square = moments.cross, moments.square
    units, count = layout.units, layout.sums * layout.units
    held = len(overlaps.unit_of) - count
    total, combination, fresh = work.total, work.combination, work.fresh
    sum_levels(overlaps.gram, total)
    # A field's row is rounded too. From a start on the teacher's axis, nothing else parts it from the sums.
    for a in range(layout.teachers, layout.teachers + units):
        total[a, a] *= 1 + ROUNDING
    factorise(total, held, work.fields_factor)
    for i in range(units):
        for a in range(count):
            combination[i, held + a] = cross[i, held + a]
        solve(work.kicks_factor, count, combination, i, held)
        # Where weights change or presentations are averaged, the moments can leave f less new variance than
        # its row has. The regression would then divide that row by almost nothing.
        least = _LEAST_UNFORESEEN * moments.unforeseen[i, i]
        square[i, i] = max(square[i, i], least)
        explained = product(combination, i, cross, i, held, held + count)
        if explained > square[i, i] - least:
            for b in range(held, held + count):
                combination[i, b] *= np.sqrt((square[i, i] - least) / explained)
        for a in range(held):
            combination[i, a] = alpha * cross[i, a] - product(total, a, combination, i, held, held + count)
        solve(work.fields_factor, held, combination, i, 0)
        solve(work.fields_factor, layout.teachers + units, moments.correction, i, 0)
        for a in range(layout.teachers + units):
            combination[i, a] += alpha * moments.correction[i, a]
        for j in range(i + 1):
            fresh[i, j] = square[i, j] - product(combination, i, cross, j, held, held + count)
        fresh[i, i] = max(fresh[i, i], least_new * square[i, i])
    raise_to(fresh, _LEAST_UNFORESEEN, moments.unforeseen, work.factor)
    for i in range(units):
        fresh[i, i] += _PARTING * (units - 1) * square[i, i]
    append_vectors(overlaps.kicks, count, combination, held, fresh, 1.0)
    for level in range(len(overlaps.share)):
        append_vectors(
            overlaps.gram[level], held + count, combination, 0, fresh, alpha * overlaps.share[level]
        )


@subroutine
def add_changes(
    layout: Layout,
    overlaps: Overlaps,
    alpha: float,
    heats: Array,
    damping: Damping,
    k: int,
    moments: Moments,
    work: Workspace,
) -> None:
    """Append Δw for step k, as yet without the decay. Isotropic noise adds its `heats` to each J·J."""
    units, size, fresh, combination = layout.units, len(overlaps.unit_of), work.fresh, work.combination
    makeup, last = damping.makeup, layout.teachers + 2 * units  # the second sum keeps only the last Δw
    clear(combination)
    for level in range(len(overlaps.share)):
        eigenvalue, mobility = overlaps.eigenvalue[level], 1 / (1 + damping.inertia[k, level])
        white = alpha * eigenvalue * damping.white[k, level]
        for i in range(units):
            combination[i, size + i] = mobility * eigenvalue
            combination[i, last + i] = mobility * damping.carry[k, level]
            for j in range(i + 1):
                fresh[i, j] = heats[i] * (i == j)
                for a in range(makeup.shape[2]):
                    for b in range(units):
                        noise = white * moments.single[max(a, b), min(a, b)] + heats[a] * (a == b)
                        fresh[i, j] += makeup[k, level, i, a] * noise * makeup[k, level, j, b]
        scale = overlaps.share[level] * eigenvalue * mobility * mobility
        append_vectors(overlaps.gram[level], size + units, combination, 0, fresh, scale)


@subroutine
def hold_lengths(layout: Layout, overlaps: Overlaps, controls: Controls, inertia: Array) -> None:
    """Choose each decay so that the step leaves J·J as it was."""
    gram = overlaps.gram
    for i in range(layout.units):
        own, change = layout.teachers + i, len(overlaps.unit_of) + layout.units + i
        square = cross = controls.lengths[i]
        rest = 0.0
        for level in range(len(gram)):
            mobility, weight = 1 / (1 + inertia[level]), 1 / overlaps.eigenvalue[level]
            length, along = weight * gram[level, own, own], weight * gram[level, own, change]
            square -= (1 - mobility * mobility) * length
            cross += mobility * along - (1 - mobility) * length
            rest += 2 * along + weight * gram[level, change, change]
        root = 1 + (np.sqrt(max(cross * cross - square * rest, 0.0)) - cross) / square
        controls.decay[i] = max(root, np.exp(-STRONGEST_DECAY))


@subroutine
def advance(
    layout: Layout,
    overlaps: Overlaps,
    alpha: float,
    decay: Array,
    inertia: Array,
    keep: Array,
    take: Array,
    work: Workspace,
    move: Move,
) -> None:
    """Take the step, and find how it moves the fields. A vector becomes keep × itself + take × its change."""
    gram, unit_of, (teachers, units, sums) = overlaps.gram, overlaps.unit_of, layout
    size, count = len(unit_of), sums * units
    held, change = size - count, size + units
    absorb(overlaps.kicks, 0, count, count, keep[held:], take[held:], unit_of[held:])
    for level in range(len(gram)):
        absorb(gram[level], held, size, size, keep, take, unit_of)
        for b in range(count):
            gram[level, held + b, held + b] += ROUNDING * alpha * overlaps.share[level] * overlaps.kicks[b, b]
        # The decay that all levels share is left out of the regression, since it scales the fields exactly.
        for i in range(units):
            add_multiple(
                gram[level], change + i, teachers + i, (1 - decay[i]) * inertia[level] / (1 + inertia[level])
            )
    for b in range(count):
        overlaps.kicks[b, b] *= 1 + ROUNDING
    factorise(overlaps.kicks, count, work.kicks_factor)
    _regress(layout, overlaps, alpha, work, move)
    for level in range(len(gram)):
        for i in range(units):
            add_multiple(gram[level], change + i, teachers + i, decay[i] - 1)
        absorb(gram[level], teachers, held, change, keep, take, unit_of)
        for a in range(teachers + units, held):
            gram[level, a, a] *= 1 + ROUNDING
    for i in range(units):
        move.slopes[i, teachers + i] += decay[i] - 1


@subroutine
def _regress(layout: Layout, overlaps: Overlaps, alpha: float, work: Workspace, move: Move) -> None:
    """AΔw, as slopes on the rows X and F and the root of the covariance that is left."""
    total, slopes, fresh = work.total, move.slopes, work.fresh
    size, count = len(overlaps.unit_of), layout.sums * layout.units
    held, change = size - count, size + layout.units
    sum_levels(overlaps.gram, total)
    for i in range(layout.units):
        for a in range(held):
            slopes[i, a] = total[change + i, a]
        solve(work.fields_factor, held, slopes, i, 0)
        for b in range(held, size):
            slopes[i, b] = (total[change + i, b] - product(total, b, slopes, i, 0, held)) / alpha
        solve(work.kicks_factor, count, slopes, i, held)
        for j in range(i + 1):
            fresh[i, j] = total[change + i, change + j] - product(slopes, i, total, change + j, 0, held)
    factorise(fresh, layout.units, move.noise)


@subroutine
def decorrelate(
    layout: Layout, alpha: float, clusters: float, samples: int, moments: Moments, work: Workspace, move: Move
) -> None:
    """Make the move's normals orthogonal to the rows in the sample, and of unit variance there.

    They are so in the limit. Their chance correlations would otherwise be most of the sampling noise. The
    rows' covariance follows from X = H + F·E[FFᵀ]⁻¹UᵀW/α, where H has covariance WᵀW and is unrelated to F.
    Two `clusters` add their squared distance along the teacher.
    """
    size, count = move.slopes.shape[1], layout.sums * layout.units
    held, total, share, cross = size - count, work.total, work.combination, moments.normal_cross
    for j in range(layout.units):
        for b in range(held, size):
            share[j, b] = cross[j, b]
        solve(work.kicks_factor, count, share, j, held)
        for a in range(held):
            share[j, a] = cross[j, a] - product(total, a, share, j, held, size) / alpha
        along = share[j, 0]
        solve(work.fields_factor, held, share, j, 0)
        share[j, 0] -= along * clusters**2 / (1 + clusters**2)
        for b in range(held, size):
            share[j, b] = cross[j, b] - product(total, b, share, j, 0, held) / alpha
        solve(work.kicks_factor, count, share, j, held)
        # Far more than chance explains means that a few examples dwarf the rest of some row.
        explained = product(cross, j, share, j, 0, size) / moments.normal_square[j]
        trust = min(_MOST_EXPLAINED * size / samples / explained, 1.0) if explained > 0 else 0.0
        left = moments.normal_square[j] * max(1 - trust * explained, 0.5)
        for i in range(j, layout.units):
            move.noise[i, j] /= np.sqrt(left)
            for row in range(size):
                move.slopes[i, row] -= move.noise[i, j] * trust * share[j, row]
