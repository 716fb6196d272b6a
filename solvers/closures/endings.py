"""Telling when there is no need, or no way, to step further."""

import math

import numpy as np

from dynrep.theory import Q_LIMIT, Array, Model

from .track import Track

_LOG_LIMIT = math.log(Q_LIMIT) / 2


def divergence_time(track: Track, growth: float) -> float | None:
    """When Q passed its limit, or blows up, given `growth` = d ln√Q/dt at the end of the track."""
    t, log_norm = track.times[-1], track.rows[-1].log_norm
    if log_norm > _LOG_LIMIT and growth > 0:
        return t - (log_norm - _LOG_LIMIT) / growth
    return t if growth * t > 1e11 else None


def collapse_time(model: Model, track: Track, slope: Array) -> float | None:
    """When J reaches 0, if it is sure to. That takes batch mode and a G that jumps at x = 0."""
    if not (model.batch and model.rule.jumps and (model.rule.breakpoints(np.array([-1.0, 1.0])) == 0).any()):
        return None
    t, log_norm, growth = track.times[-1], track.rows[-1].log_norm, float(slope[0])
    if model.q0 == 0:  # √Q either grows in proportion to ∫η from the first, or never leaves 0
        had_time = model.schedule.integral(t) > 30 * math.exp(track.rows[0].log_norm)
        if had_time and log_norm < track.rows[0].log_norm + 1 and growth * t < 0.01:
            return 0.0
    # Otherwise √Q has to be falling at a steady speed, in a steady direction.
    if growth >= 0 or abs(slope[1]) > -0.05 * growth:
        return None
    earlier = next((k for k in range(len(track.rows))[::-1] if track.rows[k].log_norm > log_norm + 1.5), None)
    if earlier is None:
        return None
    mean_speed = (math.exp(track.rows[earlier].log_norm - log_norm) - 1) / (t - track.times[earlier])
    return t - 1 / growth if -growth > 0.9 * mean_speed else None


def pace(model: Model, track: Track, slope: Array, field_pace: float) -> float:
    """How fast anything changes that would bend the curve away from a straight line in ln Q."""
    rows, times, eta = track.rows, track.times, model.schedule.constant
    if eta is None or len(rows) < 2 or slope[0] > 1e-6:
        return math.inf
    # Fields that barely move can still change sign.
    shape = field_pace + abs(slope[1]) + abs(rows[-1].Et - rows[-2].Et) / (times[-1] - times[-2])
    if model.rule.degree == 1:  # the scale does not act back on the fields
        return float(shape + max(slope[0], 0.0))
    stationary = shape + abs(slope[0])
    if model.rule.degree != 0:
        return float(stationary)
    only_decaying = (shape + abs(slope[0] + eta * model.gamma)) * max(math.exp(rows[-1].log_norm), 1.0)
    return float(min(stationary, only_decaying))
