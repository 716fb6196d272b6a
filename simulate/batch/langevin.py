"""The batch flow with a temperature, by Heun's method, whose means are of second order in the step."""

import math

from dynrep.theory import Array

from ..data import Task
from ..learner import OutOfRange, StudentState
from .flow import Flow
from .learner import decay_of

TOLERANCE = 1e-3
"""On the distance between a step and Euler's, relative to |J|."""

_REFUSAL = 10  # tolerances; refusing more readily would select the noise
_FIRST_STEP = 1e-3
_MAX_GROWTH = 1.5


class Langevin(Flow):
    """Steps end on the output times, since a noisy path cannot be interpolated."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._next_step = _FIRST_STEP

    def step(self) -> None:
        end = self.landing(self._next_step)
        step, (first, first_speed) = end - self.tau, self._velocity(self.point, self.tau)
        if not math.isfinite(self.norm(first)):
            raise OutOfRange(self.t)
        noise = math.sqrt(2 * self.temperature * step) * self.white_noise()
        euler = self.constrained(self.point + step * first + math.sqrt(first_speed) * noise)
        last, last_speed = self._velocity(euler, end)
        size = max(self.norm(self.point), self.norm(euler))
        error = step / 2 * self.norm(last - first) / (TOLERANCE * size or math.inf)
        if not error <= _REFUSAL:
            self._next_step = step / 4
            return
        noise *= math.sqrt((first_speed + last_speed) / 2)
        self.point, self.tau = self.constrained(self.point + step / 2 * (first + last) + noise), end
        self._next_step = min(_MAX_GROWTH * self._next_step, step / math.sqrt(error) if error else math.inf)

    def resume(self, factor: float) -> None:
        """Nothing is kept from the last step."""

    def interpolate(self, tau: float) -> StudentState:
        return self.student_at(self.point)

    def _velocity(self, point: Array, tau: float) -> tuple[Array, float]:
        t = self.time_at(tau)
        force, gamma, speed = self.drive(point, t, self.rule_on(point, t))
        return force - decay_of(point, gamma), speed
