"""How strongly the forces react to a change of the fields, measured on a pilot's examples."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Model

from .scheme import State

_NARROWEST = 1e-6  # of |J|
_LARGEST = 1e150


class Sensitivity(NamedTuple):
    G: Array  # [unit, example]
    share: Array
    """Each example's share of ⟨G²⟩."""
    force: float
    """√⟨G²⟩, over the units too."""
    slope: float
    """The norm of ⟨|∂G_i/∂x_j|⟩, where a jump counts by the density of the fields around it."""
    own_slope: float
    """The same, weighted by `share`."""
    slopes: Array
    """[unit, unit, example]: −∂G_i/∂x_j."""
    head_rate: float
    """A bound on what trained output weights add to the fastest rate, at η = 1."""


def sensitivity(model: Model, state: State, x: Array, z: Array, mass: Array, size: float) -> Sensitivity:
    """x is [unit, example], `mass` sums to 1, and `size` is that of the fields."""
    widths = np.maximum(np.sqrt(np.diag(state.Delta)) / 2, _NARROWEST * size)
    widths[widths == 0] = 1.0
    G = forces(model, state, x, z)
    slopes = np.array(
        [
            (forces(model, state, x - shift[:, None], z) - forces(model, state, x + shift[:, None], z))
            / 2
            / width
            for shift, width in zip(np.diag(widths), widths, strict=True)
        ]
    )
    largest = np.abs(G).max() or 1.0
    power = mass * ((G / largest) ** 2).mean(axis=0)
    share, sizes = power / (power.sum() or 1.0), np.abs(slopes)
    force, head_rate = largest * float(power.sum()) ** 0.5, _head_rate(model, state, x, z, mass)
    return Sensitivity(G, share, force, _norm(sizes @ mass), _norm(sizes @ share), slopes, head_rate)


def forces(model: Model, state: State, x: Array, z: Array) -> Array:
    """[unit, example]: G_i, kept finite."""
    return _finite(model.student.forces(x, z, state.a, state.variables)[0])


def fastest_rate(shared: float, own: float) -> float:
    """The largest eigenvalue, after Marchenko and Pastur, from the rates that all examples and one cause."""
    return float((shared**0.5 + own**0.5) ** 2)


def leverage(model: Model) -> float:
    """The factor by which a threshold and clusters speed up the fields' common motion."""
    return 1 + model.teacher.mean**2 + model.student.bias_eta


def closest(states: list[State]) -> State:
    """The one nearest to the teacher."""
    return min(states, key=lambda state: np.nan_to_num(state.angle or np.nan, nan=2.0))


def _head_rate(model: Model, state: State, x: Array, z: Array, mass: Array) -> float:
    """The output weights' own relaxation, and their coupling to the J_i, which lasts even where a = 0."""
    activation, head_eta = model.student.activation, model.student.head_eta
    if activation is None or not head_eta:
        return 0.0
    g = _finite(activation(x))
    output = state.a @ g
    width = float(mass @ np.abs(output) + mass @ np.abs(z)) / 4 or 1.0
    low, G, high = _finite(state.rule(model)(output + np.array([[-width], [0.0], [width]]), z))
    own = _norm((g * mass * np.abs(high - low) / (2 * width)) @ g.T)
    coupling = float(((G * _finite(activation.slope(x))) ** 2 @ mass).max())
    return float(head_eta * own + (head_eta * coupling) ** 0.5)


def _norm(matrix: Array) -> float:
    return float(np.linalg.norm(_finite(matrix), 2) if len(matrix) > 1 else matrix[0, 0])


def _finite(values: Array) -> Array:
    return np.asarray(np.nan_to_num(values).clip(-_LARGEST, _LARGEST))
