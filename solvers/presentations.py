"""The law of w: the sum of one example's own Hebbian kicks, each decayed since it was given."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Model, panels

_NEGLIGIBLE = 1e-10
_BLOCK = 2**20


class KickSum(NamedTuple):
    """w less its mean, which is the same in every order."""

    jitter: float
    """α·Var(w), which is what on-line learning adds to Q."""
    characteristic: Callable[[Array], Array]
    """k → E exp(ik(w − Ew)), which is complex."""


def kick_sum(model: Model, t: float, parts: int) -> KickSum:
    """The law at time t, with each panel of its quadrature split into `parts`."""
    if model.batch or t == 0:
        return KickSum(0.0, np.ones_like)
    if model.order == "random" or np.isinf(model.alpha):
        times, weights = _split_panels(_cuts(model, t), parts)
        return _poisson(_kicks(model, times, t), weights, model.alpha)
    phases, weights = _split_panels(np.union1d(_cuts(model, t, model.alpha) / model.alpha % 1, [0, 1]), parts)
    times = model.alpha * (np.arange(np.ceil(t / model.alpha))[:, None] + phases)
    kicks = _kicks(model, np.minimum(times, t), t) * (times < t)
    # A cyclic order repeats one phase in every epoch. A shuffled one draws a phase for each.
    return _independent(
        kicks.sum(0, keepdims=True) if model.order == "cyclic" else kicks, weights, model.alpha
    )


def _kicks(model: Model, times: Array, t: float) -> Array:
    """What is left at t of a kick given at each of `times`."""
    kicks = (model.rule.hebbian_gain or 0.0) * model.schedule(times)
    if model.gamma:
        elapsed = model.schedule.integral(np.append(times, t))
        kicks *= np.exp(model.gamma * (elapsed[:-1] - elapsed[-1])).reshape(times.shape)
    return kicks


def _cuts(model: Model, t: float, horizon: float = np.inf) -> Array:
    """Times between which the kicks vary gently: they fade going back from t, and a schedule falls from 0."""
    doublings = 2.0 ** np.arange(60)
    cuts = [0.0, t, *model.schedule.breakpoints(t)]
    if model.schedule.constant is None:
        early = doublings / (8 * model.schedule.clock)
        cuts += list(early[early < horizon])
    rate = model.gamma * float(model.schedule(t * np.linspace(0.9, 1, 8)).max())
    if rate > 0:
        ages = doublings[:6] / rate
        cuts += list(t - ages[ages < horizon])
    return np.unique(np.clip(cuts, 0, t))


def _split_panels(cuts: Array, parts: int) -> tuple[Array, Array]:
    return panels(np.interp(np.arange(parts * (len(cuts) - 1) + 1) / parts, np.arange(len(cuts)), cuts), 8)


def _poisson(kicks: Array, durations: Array, alpha: float) -> KickSum:
    """Presentations at rate 1/α."""

    def characteristic(k: Array) -> Array:
        phase = 1j * np.outer(k, kicks)
        return np.asarray(np.exp((np.expm1(phase) - phase) @ durations / alpha))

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
        for rows in np.array_split(rest, 1 + len(rest) * len(k) * len(weights) // _BLOCK):
            result *= (np.exp(1j * k[:, None, None] * kicks[rows]) @ weights).prod(axis=1)
        return np.asarray(result)

    return KickSum(alpha * float(variances.sum()), characteristic)
