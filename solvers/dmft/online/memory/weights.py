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
from .moments import Moments

_ROUNDING = 1e-9
"""Each step counts this share of a sum's variance as new, independent noise, which stands for the rounding of
its float32 row. The regression then stays clear of directions in which that noise would grow."""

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
    _sum_levels(overlaps.gram, total)
    # A field's row is rounded too. From a start on the teacher's axis, nothing else parts it from the sums.
    for a in range(layout.teachers, layout.teachers + units):
        total[a, a] *= 1 + _ROUNDING
    _factorise(total, held, work.fields_factor)
    for i in range(units):
        for a in range(count):
            combination[i, held + a] = cross[i, held + a]
        _solve(work.kicks_factor, count, combination, i, held)
        # Where weights change or presentations are averaged, the moments can leave f less new variance than
        # its row has. The regression would then divide that row by almost nothing.
        least = _LEAST_UNFORESEEN * moments.unforeseen[i, i]
        square[i, i] = max(square[i, i], least)
        explained = _product(combination, i, cross, i, held, held + count)
        if explained > square[i, i] - least:
            for b in range(held, held + count):
                combination[i, b] *= np.sqrt((square[i, i] - least) / explained)
        for a in range(held):
            combination[i, a] = alpha * cross[i, a] - _product(total, a, combination, i, held, held + count)
        _solve(work.fields_factor, held, combination, i, 0)
        for j in range(i + 1):
            fresh[i, j] = square[i, j] - _product(combination, i, cross, j, held, held + count)
        fresh[i, i] = max(fresh[i, i], least_new * square[i, i])
    _raise_to(fresh, _LEAST_UNFORESEEN, moments.unforeseen, work.factor)
    for i in range(units):
        fresh[i, i] += _PARTING * (units - 1) * square[i, i]
    _append(overlaps.kicks, count, combination, held, fresh, 1.0)
    for level in range(len(overlaps.share)):
        _append(overlaps.gram[level], held + count, combination, 0, fresh, alpha * overlaps.share[level])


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
        _append(overlaps.gram[level], size + units, combination, 0, fresh, scale)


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
    _absorb(overlaps.kicks, 0, count, count, keep[held:], take[held:], unit_of[held:])
    for level in range(len(gram)):
        _absorb(gram[level], held, size, size, keep, take, unit_of)
        for b in range(count):
            gram[level, held + b, held + b] += (
                _ROUNDING * alpha * overlaps.share[level] * overlaps.kicks[b, b]
            )
        # The decay that all levels share is left out of the regression, since it scales the fields exactly.
        for i in range(units):
            _add(
                gram[level], change + i, teachers + i, (1 - decay[i]) * inertia[level] / (1 + inertia[level])
            )
    for b in range(count):
        overlaps.kicks[b, b] *= 1 + _ROUNDING
    _factorise(overlaps.kicks, count, work.kicks_factor)
    _regress(layout, overlaps, alpha, work, move)
    for level in range(len(gram)):
        for i in range(units):
            _add(gram[level], change + i, teachers + i, decay[i] - 1)
        _absorb(gram[level], teachers, held, change, keep, take, unit_of)
        for a in range(teachers + units, held):
            gram[level, a, a] *= 1 + _ROUNDING
    for i in range(units):
        move.slopes[i, teachers + i] += decay[i] - 1


@subroutine
def _regress(layout: Layout, overlaps: Overlaps, alpha: float, work: Workspace, move: Move) -> None:
    """AΔw, as slopes on the rows X and F and the root of the covariance that is left."""
    total, slopes, fresh = work.total, move.slopes, work.fresh
    size, count = len(overlaps.unit_of), layout.sums * layout.units
    held, change = size - count, size + layout.units
    _sum_levels(overlaps.gram, total)
    for i in range(layout.units):
        for a in range(held):
            slopes[i, a] = total[change + i, a]
        _solve(work.fields_factor, held, slopes, i, 0)
        for b in range(held, size):
            slopes[i, b] = (total[change + i, b] - _product(total, b, slopes, i, 0, held)) / alpha
        _solve(work.kicks_factor, count, slopes, i, held)
        for j in range(i + 1):
            fresh[i, j] = total[change + i, change + j] - _product(slopes, i, total, change + j, 0, held)
    _factorise(fresh, layout.units, move.noise)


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
        _solve(work.kicks_factor, count, share, j, held)
        for a in range(held):
            share[j, a] = cross[j, a] - _product(total, a, share, j, held, size) / alpha
        along = share[j, 0]
        _solve(work.fields_factor, held, share, j, 0)
        share[j, 0] -= along * clusters**2 / (1 + clusters**2)
        for b in range(held, size):
            share[j, b] = cross[j, b] - _product(total, b, share, j, 0, held) / alpha
        _solve(work.kicks_factor, count, share, j, held)
        # Far more than chance explains means that a few examples dwarf the rest of some row.
        explained = _product(cross, j, share, j, 0, size) / moments.normal_square[j]
        trust = min(_MOST_EXPLAINED * size / samples / explained, 1.0) if explained > 0 else 0.0
        left = moments.normal_square[j] * max(1 - trust * explained, 0.5)
        for i in range(j, layout.units):
            move.noise[i, j] /= np.sqrt(left)
            for row in range(size):
                move.slopes[i, row] -= move.noise[i, j] * trust * share[j, row]


@subroutine
def _product(left: Array, a: int, right: Array, b: int, start: int, stop: int) -> float:
    """Of row a and row b, over some columns."""
    total = 0.0
    for column in range(np.uint64(start), np.uint64(stop)):
        total += left[a, column] * right[b, column]
    return total


@subroutine
def _sum_levels(gram: Array, total: Array) -> None:
    for a in range(len(total)):
        for b in range(len(total)):
            total[a, b] = gram[0, a, b]
        for level in range(1, len(gram)):
            for b in range(len(total)):
                total[a, b] += gram[level, a, b]


@subroutine
def _append(gram: Array, first: int, combination: Array, offset: int, fresh: Array, scale: float) -> None:
    """From `first` on: combinations of the earlier vectors, plus new parts of covariance scale × fresh."""
    width = gram.shape[1]
    for i in range(len(fresh)):
        for a in range(len(gram)):
            if a < first or a >= width:
                overlap = 0.0
                for b in range(first):
                    overlap += gram[a, b] * combination[i, offset + b]
                gram[a, first + i] = overlap
        for a in range(first):
            gram[first + i, a] = gram[a, first + i]
        for j in range(i + 1):
            overlap = scale * fresh[i, j]
            for b in range(first):
                overlap += gram[first + j, b] * combination[i, offset + b]
            gram[first + i, first + j] = gram[first + j, first + i] = overlap


@subroutine
def _add(gram: Array, target: int, source: int, factor: float) -> None:
    """Add a multiple of one vector to another."""
    for b in range(gram.shape[1] if factor else 0):
        gram[target, b] += factor * gram[source, b]
    for b in range(len(gram) if factor else 0):
        gram[b, target] += factor * gram[b, source]


@subroutine
def _absorb(
    gram: Array, start: int, stop: int, source: int, keep: Array, take: Array, unit_of: Indices
) -> None:
    """Vector a, from `start` to `stop`, becomes keep[a] × itself + take[a] × vector source + unit_of[a]."""
    for a in range(start, stop):
        other = source + unit_of[a]
        for b in range(gram.shape[1]):
            gram[a, b] = keep[a] * gram[a, b] + take[a] * gram[other, b]
    for b in range(len(gram)):
        for a in range(start, stop):
            gram[b, a] = keep[a] * gram[b, a] + take[a] * gram[b, source + unit_of[a]]


@subroutine
def _factorise(matrix: Array, size: int, factor: Array) -> None:
    """Cholesky's factor, from the lower triangle. A pivot lost in rounding gives a column of zeros.

    Sampling may leave the matrix slightly indefinite. No row then exceeds its diagonal entry.
    """
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b] - _product(factor, a, factor, b, 0, b)
            if a == b:
                factor[a, a] = np.sqrt(rest) if rest > _ROUNDING * matrix[a, a] / 2 else 0.0
                if rest < 0 and rest < matrix[a, a]:
                    shrink = np.sqrt(max(matrix[a, a], 0.0) / (matrix[a, a] - rest))
                    for column in range(a):
                        factor[a, column] *= shrink
            else:
                factor[a, b] = rest / factor[b, b] if factor[b, b] else 0.0


@subroutine
def _solve(factor: Array, size: int, vectors: Array, row: int, first: int) -> None:
    """Apply the inverse of factor·factorᵀ to `size` entries of one row of `vectors`, in place."""
    for a in range(size):
        rest = vectors[row, first + a]
        for b in range(a):
            rest -= factor[a, b] * vectors[row, first + b]
        vectors[row, first + a] = rest / factor[a, a] if factor[a, a] else 0.0
    for a in range(size - 1, -1, -1):
        solved = vectors[row, first + a] / factor[a, a] if factor[a, a] else 0.0
        vectors[row, first + a] = solved
        for b in range(a):
            vectors[row, first + b] -= factor[a, b] * solved


@subroutine
def _raise_to(covariance: Array, share: float, least: Array, factor: Array) -> None:
    """Make a small covariance at least a share of another, in every direction. Both are lower triangles."""
    for i in range(len(covariance)):
        for j in range(i + 1):
            covariance[i, j] -= share * least[i, j]
    _factorise(covariance, len(covariance), factor)
    for i in range(len(covariance)):
        for j in range(i + 1):
            covariance[i, j] = share * least[i, j] + _product(factor, i, factor, j, 0, j + 1)


@subroutine
def clear(matrix: Array) -> None:
    for a in range(len(matrix)):
        for b in range(matrix.shape[1]):
            matrix[a, b] = 0.0
