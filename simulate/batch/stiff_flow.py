"""The smooth batch flow for inputs with a spectrum, by an exponential form of the Bogacki–Shampine pair.

The velocity is split into the linear relaxation of `Stiffness`, which is integrated exactly, and a remainder.
Without stiffness the steps are those of `SmoothFlow`.
"""

from dataclasses import replace

import numpy as np

from dynrep.theory import Array

from ..learner import StudentState
from .points import BIAS
from .smooth_flow import SmoothFlow
from .stiffness import phi_functions

_WIDTH = 1e-4  # of the differences for the curvature, relative to the fields


class StiffFlow(SmoothFlow):
    """A velocity is a row of J_i, b_i and a_i for each unit. It has no fields: each move finds its own."""

    def _trial(self, step: float) -> tuple[Array, Array, float, float]:
        start, first = self.point, self._velocity
        self._stiffness = self.stiffness(start, self.t, _WIDTH)
        self._rates = np.pad(self._stiffness.rates + self._gamma, ((0, 0), (0, 2)))
        times = self._stiffness.times
        half, most, whole = (phi_functions(share * step * self._rates) for share in (1 / 2, 3 / 4, 1))

        def stage(slope: Array) -> tuple[Array, Array, Array]:
            """The point at the end of a move, its velocity, and how much the remainder has changed."""
            point = start + self.with_fields(step * self.weights(slope), step * slope[:, BIAS:])
            velocity = self._velocity_of(point)
            return point, velocity, velocity - first + times(step * self._rates, slope)

        *_, second = stage(times(half[0] / 2, first))
        *_, third = stage(times(3 / 4 * most[0], first) + times(9 / 8 * most[1] + 3 / 8 * half[1], second))
        change = 2 / 3 * second + 8 / 9 * third
        slope = times(whole[0], first) + times(whole[1], change)
        end, last, final = stage(slope)
        self._changes = change, final
        return end, last, self.norm(times(whole[1] / 4, change - final)), self.norm(slope)

    def interpolate(self, tau: float) -> StudentState:
        """As a step to τ, with the remainder's change so far taken from the whole step."""
        (start, first), (change, final) = self._before, self._changes
        span = self._last_step - (self.tau - tau)
        share, phi = span / self._last_step, phi_functions(span * self._rates)
        so_far = share * (change + 2 * (share - 1) * (final - change))
        move = span * (self._stiffness.times(phi[0], first) + self._stiffness.times(phi[1], so_far))
        point = start.copy()
        point[:, : self.n] += self.weights(move)
        point[:, BIAS:] += move[:, BIAS:]
        return self._decayed(replace(self.student_at(point), recent=self.weights(move)), tau)

    def _velocity_of(self, point: Array) -> Array:
        pull, outer = self.pull(self._forces_and_rounding(point))
        return np.hstack([pull - self._gamma * self.weights(point), outer])
