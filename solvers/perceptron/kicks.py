"""The law of w: the sum of one example's own Hebbian kicks, each decayed since it was given."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, PerceptronModel, panels

_NEGLIGIBLE = 1e-10
_BLOCK = 2**20
_TERMS = np.arange(14)
"""Of the series of exp(iε) for |ε| ≤ ½, which leaves 1e-15."""
_FACTORIALS = np.cumprod(np.maximum(_TERMS, 1.0))
_FEW = 64
"""So few kicks are quicker to sum one by one."""
_AGES = 2.0 ** np.arange(6)
"""In e-folds of the decay. An older kick has faded to 1e-14."""


class KickSum(NamedTuple):
    """w less its mean, which is the same in every order."""

    jitter: float
    """α·Var(w), which is what on-line learning adds to Q."""
    characteristic: Callable[[Array], Array]
    """k → E exp(ik(w − Ew)), which is complex."""


def in_epochs(model: PerceptronModel) -> bool:
    return model.update.order in ("shuffled", "cyclic") and bool(np.isfinite(model.alpha))


def panel_count(model: PerceptronModel, times: Array) -> float:
    """About how many panels `kick_sum` integrates over, for all the times together."""
    if model.update.batch:
        return 0.0
    if in_epochs(model):
        return float(np.ceil(times / model.alpha).sum() * (len(_phases(model, times[-1])) - 1))
    return float(np.searchsorted(model.update.schedule.knots(times[-1]), times).sum())


def kick_sum(model: PerceptronModel, t: float, parts: int) -> KickSum:
    """The law at time t, with each panel of its quadrature split into `parts`."""
    if model.update.batch or t == 0:
        return KickSum(0.0, np.ones_like)
    if not in_epochs(model):
        times, weights = _split_panels(_cuts(model, t), parts)
        return _poisson(_kicks(model, times, t), weights, model.alpha)
    phases, weights = _split_panels(_phases(model, t), parts)
    times = model.alpha * (np.arange(np.ceil(t / model.alpha))[:, None] + phases)
    kicks = _kicks(model, np.minimum(times, t), t) * (times < t)
    # A cyclic order repeats one phase in every epoch. A shuffled one draws a phase for each.
    terms = kicks.sum(0, keepdims=True) if model.update.order == "cyclic" else kicks
    return _independent(terms, weights, model.alpha)


def _kicks(model: PerceptronModel, times: Array, t: float) -> Array:
    """What is left at t of a kick given at each of `times`."""
    kicks = (model.rule.hebbian_gain or 0.0) * model.update.schedule(times)
    if model.update.gamma:
        elapsed = model.update.schedule.integral(np.append(times, t))
        kicks *= np.exp(model.update.gamma * (elapsed[:-1] - elapsed[-1])).reshape(times.shape)
    return kicks


def _cuts(model: PerceptronModel, t: float) -> Array:
    """Times between which the kicks vary gently: they follow the schedule, and fade going back from t."""
    schedule = model.update.schedule
    if not model.update.gamma:
        return schedule.knots(t)
    faded = schedule.integral(t) - _AGES / model.update.gamma
    return np.union1d(schedule.knots(t), schedule.time_at(faded[faded > 0], t))


def _phases(model: PerceptronModel, t: float) -> Array:
    """The same for all epochs at once, as shares of an epoch."""
    cuts = _cuts(model, t) / model.alpha
    # Only a jump needs its exact place. On a binary grid as fine as their panels, other cuts coincide.
    widths = np.diff(cuts)
    grid = 2.0 ** np.floor(np.log2(np.minimum(widths[1:], widths[:-1]).clip(1e-16, 1)))
    jumps = np.append(model.update.schedule.breakpoints(t), t) / model.alpha % 1
    return np.unique(np.concatenate([np.round(cuts[1:-1] % 1 / grid) * grid, jumps, [0, 1]]))


def _split_panels(cuts: Array, parts: int) -> tuple[Array, Array]:
    return panels(np.interp(np.arange(parts * (len(cuts) - 1) + 1) / parts, np.arange(len(cuts)), cuts), 8)


def _poisson(kicks: Array, durations: Array, alpha: float) -> KickSum:
    """Presentations at rate 1/α."""

    def characteristic(k: Array) -> Array:
        return np.asarray(np.exp(_waves(kicks[None], durations, k)[0] / alpha))

    return KickSum(float(durations @ kicks**2), characteristic)


def _independent(kicks: Array, weights: Array, alpha: float) -> KickSum:
    """A sum of independent terms. Each row holds one term's values, which have probabilities `weights`."""
    kicks = kicks - (kicks @ weights)[:, None]
    variances, ranges = kicks**2 @ weights, np.abs(kicks).max(axis=1)

    def characteristic(k: Array) -> Array:
        # Terms whose third cumulants are negligible all together are Gaussian. Most old epochs are.
        order = np.argsort(ranges)
        gaussian = np.cumsum(ranges[order] * variances[order]) * k.max() ** 3 < _NEGLIGIBLE
        result = np.exp(-0.5 * k**2 * variances[order[gaussian]].sum()) + 0j
        rest = order[~gaussian]
        for rows in np.array_split(rest, 1 + len(rest) * (len(k) * len(_TERMS) + len(weights)) // _BLOCK):
            result *= (1 + _waves(kicks[rows], weights, k)).prod(axis=0)
        return np.asarray(result)

    return KickSum(alpha * float(variances.sum()), characteristic)


def _waves(kicks: Array, weights: Array, k: Array) -> Array:
    """Σ weight · (exp(ik·kick) − 1 − ik·kick), for each row of kicks and each k.

    Many kicks are gathered about a few centres and expanded there, which spares a sum for each k.
    """
    if kicks.size <= _FEW:
        phase = 1j * kicks[:, None] * k[:, None]
        return np.asarray((np.expm1(phase) - phase) @ weights)
    spacing = 1 / k.max()
    nearest = np.round(kicks / spacing)
    centres, place = np.unique(nearest, return_inverse=True)
    cell = (place.reshape(kicks.shape) + len(centres) * np.arange(len(kicks))[:, None]).ravel()
    offset, term = (kicks / spacing - nearest).ravel(), np.tile(weights, len(kicks))
    moments = np.empty((len(_TERMS), len(kicks), len(centres)))
    for moment in moments:
        moment[:] = np.bincount(cell, term, moment.size).reshape(moment.shape)
        term *= offset
    phase = 1j * np.outer(centres, k * spacing)
    series = np.vander(k * spacing, len(_TERMS), increasing=True).T * (1j**_TERMS / _FACTORIALS)[:, None]
    wave = np.expm1(phase)
    rest = np.einsum("nrk,nk->rk", moments[2:] @ (1 + wave), series[2:])
    return np.asarray(moments[0] @ (wave - phase) + moments[1] @ wave * series[1] + rest)
