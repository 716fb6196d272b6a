"""Stopping early: when J is about to reach 0, or the rest of the curve is known without steps."""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import PerceptronModel

from ...shared.coverage import can_collapse
from ...shared.order_parameters import is_collapsing
from .history import Extrapolation, History

# √Q falls linearly into a collapse, whereas a decay slows down. A fall counts as linear if its speed is
# at least _STEADY of its mean over the last _FALL e-folds; a decay's is 0.43 of it.
_FALL, _STEADY = 1.5, 0.9
_DOMINANT = 100  # J arrives on the teacher's axis if its turn is so many times faster than 1/t and its growth
_IDLE = 1e-4  # G has died out if it would move u by no more than this in the rest of the time,
_LEAST_CLOCK = 1e3  # or in this much of ∫η dt, so that a short job is not cut off sooner than a long one
_FINEST_ACTIVITY = 1e-27  # the fields' pile at x = 0 is then near the narrowest cell that a mesh can have
_SHARE_OF_ERROR = 0.1  # of one step's error, which the motion that is left may add up to


class Motion(NamedTuple):
    """The rates at the end of a history."""

    growth: float
    """d ln√Q/dt."""
    turn: float
    """d|tilt|/dt: positive toward the teacher's axis."""
    fields: float
    """The size of the fields' rates."""
    activity: float
    """√(Z/Δ)."""


def collapse_time(model: PerceptronModel, history: History, motion: Motion) -> float | None:
    """When J reaches 0, if it is sure to."""
    t, rows, growth = history.times[-1], history.rows, motion.growth
    if not (can_collapse(model) and is_collapsing(model, growth, motion.turn)):
        return None
    last = rows[-1].log_norm
    earlier = next((k for k in reversed(range(len(rows))) if rows[k].log_norm > last + _FALL), None)
    if earlier is None:
        return None
    mean_speed = (math.exp(rows[earlier].log_norm - last) - 1) / (t - history.times[earlier])
    return t - 1 / growth if -growth > _STEADY * mean_speed else None


class RestDetector:
    """Watches a history for the moment from which the curve up to `end` is known within `allowed`."""

    def __init__(self, model: PerceptronModel, history: History, end: float, allowed: float) -> None:
        self._model, self._history, self._end, self._allowed = model, history, end, allowed
        self._speed = 0.0

    def __call__(self, motion: Motion) -> Extrapolation | None:
        eta = self._model.update.schedule.constant
        if eta is None or len(self._history.rows) < 2:
            return self._on_the_teacher(motion)
        return self._on_the_teacher(motion) or self._died_out(motion, eta) or self._settled(motion, eta)

    def _on_the_teacher(self, motion: Motion) -> Extrapolation | None:
        """J reaches the teacher's axis in a finite time, as the loss |z − x| makes it in batch mode."""
        model, t, tilt = self._model, self._history.times[-1], self._history.rows[-1].tilt
        near = model.update.batch and model.rule.jumps and math.cosh(tilt) * self._allowed > 1
        arriving = motion.turn * t > _DOMINANT and motion.turn > _DOMINANT * abs(motion.growth)
        return Extrapolation() if near and arriving else None

    def _died_out(self, motion: Motion, eta: float) -> Extrapolation | None:
        """G has all but vanished, and stays so.

        Fields that creep up to x = 0 still change sign, in a self-similar way that makes Et fall
        exponentially. They are followed until its rate is steady, or the mesh can go no finer.
        """
        model, t = self._model, self._history.times[-1]
        left = self._end - t
        revived_by_decay = model.update.gamma > 0 and model.rule.degree != 1
        if revived_by_decay or motion.activity * max(eta * left, _LEAST_CLOCK) > _IDLE:
            return None
        errors = np.maximum(self._history.at(t * np.array([0.5, 0.75, 1.0])).Et, 1e-12)
        earlier, fade = np.maximum(-np.diff(np.log(errors)) * 4 / t, 0.0).tolist()
        uncertainty = errors[-1] * min(abs(earlier - fade) * min(left, 1 / (fade + 1e-300)), 1.0)
        sure = uncertainty < self._allowed or motion.activity < _FINEST_ACTIVITY
        return Extrapolation(-eta * model.update.gamma, fade, uncertainty) if sure else None

    def _settled(self, motion: Motion, eta: float) -> Extrapolation | None:
        """All that would bend ln Q or move the errors is slowing, and too slow to matter."""
        rows, times, degree = self._history.rows, self._history.times, self._model.rule.degree
        # Fields that barely move can still change sign.
        shape = motion.fields + abs(motion.turn) + abs(rows[-1].Et - rows[-2].Et) / (times[-1] - times[-2])
        speed = shape + abs(motion.growth)
        if degree == 1:  # the scale does not act back on the fields
            speed = shape + max(motion.growth, 0.0)
        elif degree == 0:  # nor does it once G has stopped, and only the decay is left
            beyond_decay = shape + abs(motion.growth + eta * self._model.update.gamma)
            speed = min(speed, beyond_decay * max(math.exp(rows[-1].log_norm), 1.0))
        slowing, self._speed = speed <= self._speed, speed
        negligible = speed * (self._end - times[-1]) < _SHARE_OF_ERROR * self._allowed
        return Extrapolation(motion.growth) if slowing and negligible else None
