"""⟨g(u_i) g(u_j)⟩ for jointly normal fields, from which the square error of a network follows."""

from functools import cache

import numpy as np
import scipy  # its submodules load on first use

from ...numerics.arrays import Array
from ...numerics.quadrature import normal_density
from ..teachers.committee import Committee
from ..teachers.sign import SignTeacher
from .activation import Activation
from .base import OrderParameters

_TINY = 1e-100
"""Stands for a mean or a deviation of 0, where the closed forms divide by one."""
_TERMS = (32, 128, 512)
"""Lengths of Mehler's series, which are tried in turn."""
_TAIL = 1e-12
"""The share of ⟨g²⟩ that the last quarter of its terms may hold."""
_REACH = 14.0
"""Standard deviations. A Hermite polynomial times the density falls as exp(−u²/4), to 5e-22 here."""


def has_closed_pairs(activation: Activation) -> bool:
    return bool(activation.erf or activation.slopes or activation.coefficients)


def has_pair_averages(activation: Activation) -> bool:
    return has_closed_pairs(activation) or not activation.breakpoints


def square_error(g: Activation, teacher: Committee | SignTeacher, states: OrderParameters) -> Array:
    """½⟨x²⟩ − ⟨xz⟩ + ½⟨z²⟩, for states along one axis. It is NaN where `pair_averages` are."""
    (R, _, a, b), Q = states, states.Q
    count, units, fields = R.shape
    if isinstance(teacher, Committee):
        own = np.broadcast_to(teacher.spread**2 * np.eye(fields), (count, fields, fields))
        pairs = pair_averages(g, np.hstack([b, np.zeros((count, fields))]), np.block([[Q, R], [R.mT, own]]))
        with_label = pairs[:, :units, units:].sum(axis=2)
        label = pairs[:, units:, units:].sum(axis=(1, 2)) + teacher.label_noise**2
    else:
        pairs, sd = pair_averages(g, b, Q), _deviations(Q)
        with_label, label = R[..., 0] / sd * g.moments(b, sd)[1], teacher.spread**2
    output = np.einsum("si,sij,sj->s", a, pairs[:, :units, :units], a)
    errors = (output + label) / 2 - (1 - 2 * teacher.output_noise) * np.vecdot(a, with_label)
    return np.asarray(np.maximum(errors, 0.0))


def pair_averages(activation: Activation, mean: Array, covariance: Array) -> Array:
    """[..., n, n]. It is NaN where a smooth g is too sharp for its series, on the scale of its fields."""
    if activation.erf:
        factor, scale = activation.erf
        return factor**2 * _of_erf(scale * mean, scale**2 * covariance)
    sd = _deviations(covariance)
    correlation = np.clip(covariance / sd[..., None] / sd[..., None, :], -1, 1)
    if activation.slopes:
        return np.asarray(_of_lines(*activation.slopes, mean / sd, correlation) * _outer(sd))
    return _by_series(activation, mean, sd, correlation)


def _of_erf(mean: Array, covariance: Array) -> Array:
    """erf(u/√2) is the mean of sgn(u + n) over a standard normal n."""
    sd = np.sqrt(1 + np.diagonal(covariance, 0, -2, -1))
    correlation = np.clip(covariance / _outer(sd), -1, 1)
    if not mean.any():
        return np.asarray(2 / np.pi * np.arcsin(correlation))
    positive = scipy.special.ndtr(mean / sd)
    return np.asarray(4 * _both_positive(mean / sd, correlation) - 2 * _sums(positive) + 1)


def _of_lines(left: float, right: float, mean: Array, correlation: Array) -> Array:
    """For g(u) = left·u + (right − left)·max(u, 0), and fields of unit variance."""
    h, k, ndtr = mean[..., None], mean[..., None, :], scipy.special.ndtr
    across = _across(correlation)
    if mean.any():
        gap = (k - correlation * h) / across
        edge = k * normal_density(h) * ndtr(gap)
        bent = (h * k + correlation) * _both_positive(mean, correlation) + edge + edge.mT
        bent += across * normal_density(h) * normal_density(gap)
    else:
        bent = (across + correlation * np.arctan2(across, -correlation)) / (2 * np.pi)
    if not left:
        return np.asarray(right**2 * bent)
    mixed = h * (k * ndtr(k) + normal_density(k)) + correlation * ndtr(k)
    kink = right - left
    return np.asarray(left**2 * (h * k + correlation) + left * kink * (mixed + mixed.mT) + kink**2 * bent)


def _both_positive(mean: Array, correlation: Array) -> Array:
    """The chance of that, for each pair of fields of unit variance, by Owen's T function."""
    mean = np.where(np.abs(mean) < _TINY, _TINY, mean)
    h, k = mean[..., None], mean[..., None, :]
    owen = scipy.special.owens_t(h, (k - correlation * h) / h / _across(correlation))
    return np.asarray((_sums(scipy.special.ndtr(mean)) - ((h < 0) != (k < 0))) / 2 - owen - owen.mT)


def _by_series(activation: Activation, mean: Array, sd: Array, correlation: Array) -> Array:
    """Mehler's Σ c_n(i) c_n(j) ρⁿ, with g's Hermite coefficients c. For a polynomial it ends.

    A truncated series is still a covariance, so a small square error keeps its relative accuracy.
    """
    averages, waiting = np.full(correlation.shape, np.nan), np.ones(mean.shape[:-1], bool)
    for count in _TERMS:
        u, polynomials = hermite_table(count)
        terms = activation(mean[waiting, :, None] + sd[waiting, :, None] * u) @ polynomials
        tails = (np.cumsum(terms[..., ::-1] ** 2, axis=-1)[..., ::-1]).max(axis=1)
        short = tails[:, 3 * count // 4] <= _TAIL * tails[:, 0]
        done = np.zeros_like(waiting)
        done[waiting] = short
        needed = (tails[short] > _TAIL**2 * tails[short, :1]).sum(axis=1).max(initial=1)
        rho, total = correlation[done], np.zeros(())
        for term in np.moveaxis(terms[short, :, :needed], -1, 0)[::-1]:
            total = total * rho + _outer(term)
        averages[done] = total
        if not (waiting := waiting & ~done).any():
            break
    return averages


@cache
def hermite_table(count: int) -> tuple[Array, Array]:
    """Evenly spaced nodes, and [node, n] the weights that give a function's nth Hermite coefficient."""
    spacing = np.pi / (count**0.5 + 4)  # the nth polynomial has the wave number √n
    u = spacing * np.arange(-round(_REACH / spacing), round(_REACH / spacing) + 1)
    rows = [np.zeros_like(u), spacing * normal_density(u)]
    for n in range(count - 1):
        rows.append((u * rows[-1] - n**0.5 * rows[-2]) / (n + 1) ** 0.5)
    return u, np.transpose(rows[1:])


def _deviations(covariance: Array) -> Array:
    return np.asarray(np.maximum(np.sqrt(np.abs(np.diagonal(covariance, 0, -2, -1))), _TINY))


def _across(correlation: Array) -> Array:
    """√(1 − ρ²), which rounding leaves uncertain by more than this floor."""
    return np.asarray(np.maximum(np.sqrt((1 - correlation) * (1 + correlation)), 1e-17))


def _outer(values: Array) -> Array:
    return values[..., None] * values[..., None, :]


def _sums(values: Array) -> Array:
    return values[..., None] + values[..., None, :]
