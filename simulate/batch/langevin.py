"""The batch flow with a temperature, by the Adams–Bashforth method, whose means are of second order.

It takes G only at points of the path. So a field that hops about a jump of G is on each side for the right
share of the steps, which a method with trial points would not give.
"""

import math

import numpy as np

from dynrep.theory import Array

from ..data import Task
from ..learner import OutOfRange, StudentState
from .flow import Flow
from .points import decay_of
from .stiffness import phi_functions

NOISE_TOLERANCE, TOLERANCE = 0.03, 1e-4
"""A step may differ from Euler's by these shares of its noise and of |J| together. The first keeps the error
in a variance near 10⁻³. The second is for a noise too weak to carry the fields off a jump."""

_REFUSAL = 10  # tolerances; refusing more readily would select the noise
_FIRST_STEP = 1e-3
_MAX_GROWTH = 2.0


class Langevin(Flow):
    """Steps end on the output times, since a noisy path cannot be interpolated."""

    _velocity: Array
    _speed: float
    _slope: Array
    """Of the velocity over the last step, apart from its stiff part. Both are bare."""
    _speed_slope: float

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._next_step = _FIRST_STEP
        self.resume(1.0)

    def step(self) -> None:
        if not math.isfinite(self.norm(self._velocity)):
            raise OutOfRange(self.t)
        end = self.landing(self._next_step)
        step = end - self.tau
        speed = max(0.0, self._speed + step / 2 * self._speed_slope)
        noise = math.sqrt(2 * self.temperature * speed * step) * self.white_noise()
        stiffness, slope = self.rough_stiffness(), self._slope
        if stiffness is None:
            move = step * (self._velocity + step / 2 * slope) + noise
        else:  # the stiff part is an Ornstein–Uhlenbeck process
            decays, times = step * speed * stiffness.rates, stiffness.times
            first, second = phi_functions(decays)
            move = times(step * first, self._velocity) + times(step**2 * second, slope)
            move += times(np.sqrt(phi_functions(2 * decays)[0]), noise)
        point = self.constrained(self.point + self.with_fields(move))
        velocity, speed = self._velocity_at(point, self.time_at(end))
        change = velocity - self._velocity
        if stiffness is not None:
            change += times(decays / step, self.bare(point - self.point))
        allowed = NOISE_TOLERANCE * self.norm(noise) + TOLERANCE * self.norm(point)
        error = step / 2 * self.lasting_norm(change) / (allowed or math.inf)
        if not error <= _REFUSAL:
            self._next_step = step / 4
            return
        self._slope, self._speed_slope = change / step, (speed - self._speed) / step
        self.point, self.tau, self._velocity, self._speed = point, end, velocity, speed
        self._next_step = step * min(_MAX_GROWTH, error**-0.5 if error else math.inf)

    def resume(self, factor: float) -> None:
        """Start again with Euler's step."""
        with np.errstate(all="ignore"):
            self._velocity, self._speed = self._velocity_at(self.point, self.t)
        self._slope, self._speed_slope = np.zeros_like(self._velocity), 0.0

    def interpolate(self, tau: float) -> StudentState:
        return self.student_at(self.point)

    def _velocity_at(self, point: Array, t: float) -> tuple[Array, float]:
        force, gamma, speed = self.drive(point, t, self.forces_on(point, t))
        return force - decay_of(self.bare(point), gamma), speed
