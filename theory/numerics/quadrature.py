"""Gauss–Legendre panels, and Gaussian averages of functions that have breakpoints."""

import itertools
from collections.abc import Callable
from functools import cache

import numpy as np

from .arrays import Array

GOLDEN = (5**0.5 - 1) / 2
"""Its multiples, modulo 1, spread as evenly as any sequence can."""
INSET = 2e-14
"""A breakpoint is known to this share of its position, so a function is read this far inside it."""

# Beyond 7.5 standard deviations lies 6e-14 of the mass.
_NORMAL_CUTS = np.array([-7.5, -5.0, -3.2, -1.6, 0.0, 1.6, 3.2, 5.0, 7.5])
_EVEN_REACH = 7.0


@cache
def _unit_panel(order: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def panels(cuts: Array, order: int) -> tuple[Array, Array]:
    """Nodes and weights, `order` of each between neighbouring cuts along the last axis."""
    nodes, weights = _unit_panel(order)
    widths = (cuts[..., 1:] - cuts[..., :-1])[..., None]
    shape = (*cuts.shape[:-1], order * (cuts.shape[-1] - 1))
    return (cuts[..., :-1, None] + widths * nodes).reshape(shape), (widths * weights).reshape(shape)


@cache
def hermite(count: int) -> tuple[Array, Array]:
    """Gauss's nodes and weights for a standard normal variable."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, weights / weights.sum()


@cache
def scattered(dimensions: int) -> Array:
    """[dimensions, 4096] points out to ±6, densest near 0, with no symmetry and no round coordinate."""
    primes = (n for n in itertools.count(2) if all(n % d for d in range(2, n)))
    steps = np.sqrt(list(itertools.islice(primes, dimensions)))
    return np.asarray(np.sinh(5 * (np.outer(steps, np.arange(1, 4097)) % 1 - 0.5)))


def normal_density(u: Array) -> Array:
    return np.exp(-0.5 * u * u) / (2 * np.pi) ** 0.5  # type: ignore[no-any-return]


def gaussian_moments(
    function: Callable[[Array, Array], Array], cuts: Array, mean: Array, sd: Array, z: Array, order: int
) -> tuple[Array, Array, Array]:
    """E[G], E[uG] and E[G²] for G = function(mean + sd·u, z), which is smooth between the `cuts` in x."""
    mean, sd, z = (array[..., None] for array in np.broadcast_arrays(mean, sd, z))
    own = (cuts - mean) / sd
    inside = np.abs(own) < _NORMAL_CUTS[-1]
    own = np.sort(np.where(inside, own, _NORMAL_CUTS[-1]))[..., : inside.sum(axis=-1).max(initial=0)]
    fixed = np.broadcast_to(_NORMAL_CUTS, (*own.shape[:-1], len(_NORMAL_CUTS)))
    u, weight = panels(np.sort(np.concatenate([fixed, own], axis=-1)), order)
    return moments(function(mean + sd * u, z), u, weight * normal_density(u))


def even_nodes(spacing: float) -> tuple[Array, Array]:
    """The trapezoidal rule for a standard normal, which converges exponentially for a smooth function."""
    count = int(_EVEN_REACH / spacing)
    u = np.linspace(-count * spacing, count * spacing, 2 * count + 1)
    return u, normal_density(u) / normal_density(u).sum()


def moments(values: Array, u: Array, weight: Array) -> tuple[Array, Array, Array]:
    """E[G], E[uG] and E[G²] from the values of G at nodes along the last axis."""
    average = np.vecdot(weight, values)
    # Centring keeps E[uG] accurate when sd, and with it E[uG], is tiny.
    centred = values - (average / weight.sum(-1))[..., None]
    return average, np.vecdot(weight * u, centred), np.vecdot(weight * values, values)
