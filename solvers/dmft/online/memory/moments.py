"""What a step needs to know of the examples, and how the start's symmetries are kept in it."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Indices, Model, subroutine


class Moments(NamedTuple):
    """Means over the examples."""

    cross: Array  # [unit, row]: of f × row, before the rows take in f
    correction: Array  # [unit, teacher or unit]: to those, from `cavity`
    square: Array  # [unit, unit]: of f fᵀ, as a lower triangle
    single: Array  # the same, summed over single presentations; only where the steps have an inertia
    unforeseen: Array  # the same: the covariance of f that is due to the chance of presentation, if averaged
    mean: Array  # [force]: of f, and of the kicks on the output weights
    symmetric: Array  # all of the above, which are views of it
    normal_cross: Array  # [unit, row]: of the next move's normal × row
    normal_square: Array  # [unit]
    errors: Array  # [2]: before and after the provisional kicks are redone


class Orbits(NamedTuple):
    """For each entry of `Moments.symmetric`, or none. Those of one orbit are equal up to their signs."""

    orbit: Indices
    sign: Array
    share: Array  # 1 over the orbit's size
    means: Array  # [orbit]: room


def no_moments(teachers: int, units: int, rows: int) -> Moments:
    sizes = [units * rows, units * (teachers + units), units**2, units**2, units**2, 2 * units]
    whole = np.zeros(sum(sizes))
    *matrices, mean = np.split(whole, np.cumsum(sizes[:-1]))
    others = np.zeros((units, rows)), np.zeros(units), np.zeros(2)
    return Moments._make([*(part.reshape(units, -1) for part in matrices), mean, whole, *others])


def orbits_of(model: Model, units: Indices, rows: int) -> Orbits:
    """For these distinct units. A perceptron's symmetries are kept by its population."""
    if model.student.activation is None or model.symmetry.trivial:
        return Orbits(np.zeros(0, np.int64), *np.zeros((3, 0)))
    symmetry, teachers = model.symmetry, model.teacher.fields
    pairs = np.array(symmetry.pairs)[:, units]
    across, own = pairs[..., :teachers], pairs[..., teachers + units]
    # Each kind of row has orbits of its own, which a multiple of `span` sets apart.
    span, kinds = pairs[0].max() + model.student.units + 1, (rows - teachers) // len(units)
    square = np.where(own[0] <= own[0].T, own, own.swapaxes(1, 2))
    square[1] *= (own[0] != own[0].T) | (own[1] == own[1].T)
    square[1] *= np.tri(len(units), dtype=bool)
    singles = [np.array(each)[:, units] for each in (symmetry.biases, symmetry.heads)]
    parts = [across, *[own] * kinds, np.concatenate([across, own], axis=2), *[square] * 3, *singles]
    parts = [np.array([orbit + span * index, sign]) for index, (orbit, sign) in enumerate(parts)]
    parts[: kinds + 1] = [np.concatenate(parts[: kinds + 1], axis=2)]
    labels, sign = np.hstack([part.reshape(2, -1) for part in parts])
    orbit = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(orbit, sign**2)
    return Orbits(orbit, sign.astype(float), 1 / np.maximum(sizes, 1)[orbit], np.zeros(len(sizes)))


@subroutine
def symmetrise(orbits: Orbits, values: Array) -> None:
    """Otherwise their noise would grow where the symmetric state is unstable."""
    orbit, sign, share, means = orbits
    for index in range(len(means)):
        means[index] = 0.0
    for index in range(len(orbit)):
        means[orbit[index]] += sign[index] * share[index] * values[index]
    for index in range(len(orbit)):
        values[index] = sign[index] * means[orbit[index]]
