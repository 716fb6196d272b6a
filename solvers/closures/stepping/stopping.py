"""Telling when there is no need, or no way, to step further."""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import Q_LIMIT, Model

from ...shared.coverage import can_collapse
from ...shared.order_parameters import SUDDEN, is_collapsing
from .history import Coast, Track

_LOG_LIMIT = math.log(Q_LIMIT) / 2


class Motion(NamedTuple):
    """How the end of a track is moving."""

    growth: float
    """d ln√Q/dt."""
    turn: float
    """d|tilt|/dt: positive toward the teacher's axis."""
    fields: float
    """The size of the fields' rates."""
    activity: float
    """√(Z/Δ)."""
    tail_growth: float


def divergence_time(track: Track, motion: Motion, elapsed: float) -> float | None:
    """When Q passed its limit, or blows up. `elapsed` is the time since η last jumped."""
    t, log_norm = track.times[-1], track.rows[-1].log_norm
    if log_norm > _LOG_LIMIT and motion.growth > 0:
        return t - (log_norm - _LOG_LIMIT) / motion.growth
    # A rule that grows faster than x can kick rare fields ever further out, until ⟨G²⟩ is infinite.
    return t if motion.growth * elapsed > SUDDEN or motion.tail_growth * elapsed > 1 else None


def collapse_time(model: Model, track: Track, motion: Motion) -> float | None:
    """When J reaches 0, if it is sure to."""
    if not can_collapse(model):
        return None
    t, rows, growth = track.times[-1], track.rows, motion.growth
    last = rows[-1].log_norm
    # √Q has to be falling at a steady speed.
    if not is_collapsing(model, growth, motion.turn):
        return None
    earlier = next((k for k in reversed(range(len(rows))) if rows[k].log_norm > last + 1.5), None)
    if earlier is None:
        return None
    mean_speed = (math.exp(rows[earlier].log_norm - last) - 1) / (t - track.times[earlier])
    return t - 1 / growth if -growth > 0.9 * mean_speed else None


class Rest:
    """Watches a track for the moment from which the curve up to `end` is known within `allowed`."""

    def __init__(self, model: Model, track: Track, end: float, allowed: float) -> None:
        self._model, self._track, self._end, self._allowed = model, track, end, allowed
        self._pace = 0.0

    def __call__(self, motion: Motion) -> Coast | None:
        eta = self._model.schedule.constant
        if eta is None or len(self._track.rows) < 2:
            return self._locked_on(motion)
        return self._locked_on(motion) or self._died_out(motion, eta) or self._settled(motion, eta)

    def _locked_on(self, motion: Motion) -> Coast | None:
        """J reaches the teacher's axis in a finite time, as the loss |z − x| makes it in batch mode."""
        model, track = self._model, self._track
        near = model.batch and model.rule.jumps and math.cosh(track.rows[-1].tilt) * self._allowed > 1
        arriving = motion.turn * track.times[-1] > 100 and abs(motion.growth) < 0.01 * motion.turn
        return Coast(0.0) if near and arriving else None

    def _died_out(self, motion: Motion, eta: float) -> Coast | None:
        """G has all but vanished, and stays so.

        Fields that creep up to x = 0 still change sign, in a self-similar way that makes Et fall
        exponentially. They are followed until its rate is steady, or the mesh can go no finer.
        """
        model, t = self._model, self._track.times[-1]
        left = self._end - t
        if (model.gamma > 0 and model.rule.degree != 1) or motion.activity * max(eta * left, 1e3) > 1e-4:
            return None
        errors = np.maximum(self._track.at(t * np.array([0.5, 0.75, 1.0])).Et, 1e-12)
        earlier, fade = np.maximum(-np.diff(np.log(errors)) * 4 / t, 0.0).tolist()
        doubt = errors[-1] * min(abs(earlier - fade) * min(left, 1 / (fade + 1e-300)), 1.0)
        sure = doubt < self._allowed or motion.activity < 1e-27
        return Coast(-eta * model.gamma, fade, doubt) if sure else None

    def _settled(self, motion: Motion, eta: float) -> Coast | None:
        """All that would bend ln Q or move the errors is slowing, and too slow to matter."""
        rows, times, degree = self._track.rows, self._track.times, self._model.rule.degree
        # Fields that barely move can still change sign.
        shape = motion.fields + abs(motion.turn) + abs(rows[-1].Et - rows[-2].Et) / (times[-1] - times[-2])
        pace = shape + abs(motion.growth)
        if degree == 1:  # the scale does not act back on the fields
            pace = shape + max(motion.growth, 0.0)
        elif degree == 0:  # nor does it once G has stopped, and only the decay is left
            beyond_decay = shape + abs(motion.growth + eta * self._model.gamma)
            pace = min(pace, beyond_decay * max(math.exp(rows[-1].log_norm), 1.0))
        slowing, self._pace = pace <= self._pace, pace
        return (
            Coast(motion.growth) if slowing and pace * (self._end - times[-1]) < 0.1 * self._allowed else None
        )
