"""Averages over a unit's field x_i and one other field, which give the mean gradient of the square loss.

Each function fills `pairs` [4, K, field] with ⟨g_i g_c⟩, ⟨g′_i g′_c⟩, ⟨g″_i g_c⟩ and ⟨g′_i g_c⟩, for fields
with the covariance C. The units' come first.
"""

import numpy as np

from dynrep.theory import Activation, Array, hermite_table, normal_density, panels

_TERMS = (32, 128, 512)
"""Lengths of Mehler's series, which are tried in turn."""
_CUTS = np.array([-7.5, -4.5, -2.5, -1.0, 1.0, 2.5, 4.5, 7.5])
"""Of the panels in a standard normal."""
_BLUR = np.array([-4.0, -1.5, 0.0, 1.5, 4.0])
"""Given x_i, a kink of g(x_c) is smoothed over so many of the deviations that x_c has left."""
_LEAST_SD = 1e-8
"""Relative to 1 + |mean|. Stein's lemma divides by it, and x = mean + sd·u must not be lost to rounding."""


def line_pairs(C: Array, slopes: tuple[float, float], pairs: Array) -> None:
    """For g = mx + h|x| and fields without means, in closed form. Only a bias would need the fourth."""
    m, h = (slopes[1] + slopes[0]) / 2, (slopes[1] - slopes[0]) / 2
    sd, rho = _standardised(C, pairs.shape[1], 1e-100)
    own, angle, across = sd[: len(rho), None], np.arcsin(rho), np.sqrt((1 - rho) * (1 + rho))
    pairs[1] = m * m + 2 / np.pi * h * h * angle
    pairs[2] = 2 / np.pi * h * h * across * sd / own
    pairs[0] = own * sd * rho * pairs[1] + own**2 * pairs[2]


def series_pairs(C: Array, mean: Array, g: Activation, tail: float, pairs: Array) -> int:
    """For a smooth g, by Mehler's series in the correlation. Returns its length, or 0 if g is too sharp.

    `tail` is the share of ⟨g′²⟩ that the last quarter of the terms may hold.
    """
    units = pairs.shape[1]
    sd, rho = _standardised(C, units, _LEAST_SD * (1 + np.abs(mean)))
    for count in _TERMS:
        u, polynomials = hermite_table(count)
        x = mean[:, None] + sd[:, None] * u
        slopes = g.slope(x) @ polynomials
        if np.sum(slopes[:, 3 * count // 4 :] ** 2) <= tail * np.sum(slopes**2):
            values = g(x) @ polynomials
            bends = np.zeros((units, count))
            bends[:, :-1] = slopes[:units, 1:] * np.sqrt(np.arange(1, count)) / sd[:units, None]
            powers = np.vander(rho.ravel(), count, increasing=True).reshape(*rho.shape, count)
            own = np.array([values[:units], slopes[:units], bends, slopes[:units]])
            np.einsum("pin,icn,pcn->pic", own, powers, np.array([values, slopes, values, values]), out=pairs)
            return count
    return 0


def integrated_pairs(C: Array, mean: Array, g: Activation, order: int, pairs: Array) -> int:
    """For any continuous g, by panels in x_i and Gaussian averages given it. Returns the number of nodes."""
    units = pairs.shape[1]
    sd, rho = _standardised(C, units, _LEAST_SD * (1 + np.abs(mean)))
    along, across = sd * rho, sd * np.sqrt((1 - rho) * (1 + rho)).clip(_LEAST_SD)
    kinks = np.add.outer(-mean, g.breakpoints)[:, :, None] + across[..., None, None] * _BLUR
    cuts = [
        _CUTS,
        (g.function.cuts(1.0) - mean[:units, None, None]) / sd[:units, None, None],
        kinks.reshape(*rho.shape, -1) / np.where(along == 0, 1e-300, along)[..., None],
    ]
    joined = np.concatenate([np.broadcast_to(part, (*rho.shape, part.shape[-1])) for part in cuts], axis=-1)
    joined = np.sort(np.where(np.abs(joined) <= _CUTS[-1], joined, _CUTS[-1]))
    u, weight = panels(joined[..., : (joined < _CUTS[-1]).sum(axis=-1).max() + 1], order)
    weight *= normal_density(u)
    x, centre = mean[:units, None, None] + sd[:units, None, None] * u, mean[:, None] + along[..., None] * u
    value, slope = (
        part.gaussian_averages(centre, across[..., None], np.ones(()), order)[0]
        for part in (g.function, g.derivative)
    )
    own_slope = weight * g.slope(x)
    pairs[0], pairs[1] = np.vecdot(weight * g(x), value), np.vecdot(own_slope, slope)
    pairs[2] = (np.vecdot(own_slope * u, value) - along * pairs[1]) / sd[:units, None]  # by Stein's lemma
    pairs[3] = np.vecdot(own_slope, value)
    return u.size


def _standardised(C: Array, units: int, least_sd: Array | float) -> tuple[Array, Array]:
    """The fields' standard deviations, and the units' correlations with them."""
    sd = np.maximum(np.sqrt(np.abs(C.diagonal())), least_sd)
    rho = np.clip(C[:units] / sd[:units, None] / sd, -1, 1)
    np.fill_diagonal(rho, 1.0)
    return sd, rho
