"""The joint law of the teacher's field y and the label z, from held-out predictions of the labels.

A prediction is ρy plus the fit's own error, which is normal and independent of z. Its correlation with z is
therefore too small by the factor ρ, and its law within a class is blurred. Both are undone here.
"""

import numpy as np

from ..model.teachers.empirical import EmpiricalTeacher
from ..numerics.arrays import Array, Indices

_CLASS_CELL = 1 / 16
_NUMBER_CELL = 1 / 4
"""The width in y of the law's cells, in standard deviations of y given z. They are half as wide in z."""
_GRID = 1 / 32
"""The spacing of the y at which a class's law is estimated."""
_LEAST_GAIN = 0.01
"""Deblurring stops when a step adds less to the log-likelihood. Further steps would fit sampling noise."""


def teacher_from(predictions: Array, labels: Array, explained: float, classes: bool) -> EmpiricalTeacher:
    """`explained` is the share of the labels' variance that y accounts for."""
    correlation, weight = explained**0.5, np.full(len(labels), 1 / len(labels))
    y, z = _standard(predictions, weight), labels
    if classes:
        y, z, weight = _deblurred(y, z, correlation)
    width = _CLASS_CELL if classes else _NUMBER_CELL
    rest, z, weight = _cells(_across(y, z, weight), z, weight, width)
    if not classes:  # the cells' means vary a little less than the labels
        z = labels.mean() + labels.std() * _standard(z, weight)
    # Each cell is a normal law of its own width, and the whole has exactly the moments that the theory needs.
    rest = _across(rest, z, weight)
    scatter = width**2 if rest.any() else 1.0
    y = correlation * _standard(z, weight) + np.sqrt((1 - explained) * (1 - scatter)) * rest
    return EmpiricalTeacher(y, (1 - explained) * scatter, z, weight, classes)


def _standard(values: Array, weight: Array) -> Array:
    """With mean 0 and variance 1, or all 0 if they are equal up to rounding."""
    centred = values - weight @ values
    size = np.sqrt(weight @ centred**2)
    return np.asarray(centred / size if size > 1e-12 * np.abs(values).max() else 0 * centred)


def _across(y: Array, z: Array, weight: Array) -> Array:
    """The standardised part of y that is uncorrelated with z."""
    along = _standard(z, weight)
    return _standard(1 + y - (weight @ (y * along)) * along, weight)


def _cells(y: Array, z: Array, weight: Array, width: float) -> tuple[Array, Array, Array]:
    """The means and weights of the occupied cells of a grid, ordered by z. No cell mixes signs of z."""
    z_width = width / 2 * np.sqrt(weight @ (z - weight @ z) ** 2)
    places = np.column_stack([np.sign(z), np.floor(z / z_width), np.floor(y / width)])
    cell = np.unique(places, axis=0, return_inverse=True)[1]
    total = np.bincount(cell, weight).astype(float)
    return np.bincount(cell, weight * y) / total, np.bincount(cell, weight * z) / total, total


def _deblurred(predictions: Array, labels: Array, correlation: float) -> tuple[Array, Array, Array]:
    """(y, z, weight): in each class, the law of y on a grid under which its predictions are likeliest."""
    seen = float(np.mean(predictions * labels) / labels.std())
    rho = 0.0 if seen <= 0 else seen / max(correlation, seen)
    blur = max(1 - rho**2, _GRID**2)
    grid = np.arange(predictions.min() - 3, predictions.max() + 3, _GRID)
    weights = []
    for label in (-1.0, 1.0):
        bins, counts = np.unique(np.round(predictions[labels == label] / _GRID), return_counts=True)
        misfit = (_GRID * bins[:, None] - rho * grid) ** 2 / (2 * blur)
        likelihood = np.exp(misfit.min(axis=1, keepdims=True) - misfit)
        mean = correlation * (label - labels.mean()) / labels.std()
        start = np.exp(-((grid - mean) ** 2) / (2 * max(1 - correlation**2, _GRID**2))) + 1e-100
        weights.append(_mixing_weights(likelihood, counts, start / start.sum()) * counts.sum() / len(labels))
    weight = np.concatenate(weights)
    kept = weight > 1e-4 / len(labels)  # far less than one row
    return np.tile(grid, 2)[kept], np.repeat([-1.0, 1.0], len(grid))[kept], weight[kept] / weight[kept].sum()


def _mixing_weights(likelihood: Array, counts: Indices, weight: Array) -> Array:
    """By expectation-maximisation, from the start `weight`. `likelihood` is [observation, component]."""
    reached = -np.inf
    while True:
        chance = likelihood @ weight
        before, reached = reached, float(counts @ np.log(chance))
        if reached - before < _LEAST_GAIN:
            return weight
        weight = weight * ((counts / chance) @ likelihood) / counts.sum()
