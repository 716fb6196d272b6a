"""Gradient descent in steps of finite size, exactly as an optimiser takes them:

v ← βv + mean ξG − γJ + noise        J ← J + hηv
"""

import math

import numpy as np

from dynrep.theory import Array, UnitModel, fast_kernel, rule_over

from ..scheme import streams
from .space import Sampling, length
from .weights import ROUNDING, Weights, breakpoint_count, variables

_SMOOTH = 1e-4, math.inf
"""A new direction waits until it is the first share of √Δ, or the second of a step. The error is about the
square of the first, which here is that of rounding."""

_BROKEN = 3e-3, 0.2
"""Where G has breakpoints the kicks span far more directions, and fields gather within a step of each."""


class Epochs(Weights):
    def __init__(self, model: UnitModel, sampling: Sampling, detail: float = 1.0) -> None:
        super().__init__(model, sampling, detail)
        self._velocity, self._force = self.space.vector(), np.empty(sampling.samples)
        self._joining = streams((*sampling.seed, 1), 1)[0]
        self._of_spread, self._of_step = _BROKEN if breakpoint_count(model.rule) else _SMOOTH

    def advance(self, time: float) -> None:
        space, J, velocity, update = self.space, self._J, self._velocity, self._model.update
        assert update.step is not None
        state, beta, force = variables(self.state), update.momentum, self._force
        rate, self.time = update.step * update.rate(*state), time
        _evaluate(self._model.rule.vector_address, self.x, self.z, np.array(state), force)
        if update.batch_share < 1:
            force += self._batch_noise(force)

        pull = space.image(force, np.abs(force).max())
        mean_force, kick = pull[space.constant], rate * pull
        pull -= update.gamma * J.coordinates
        pull[space.constant] = self._bias_eta * mean_force
        velocity.coordinates = beta * velocity.coordinates + pull
        J.coordinates += rate * velocity.coordinates
        _kick(force, beta, update.gamma, rate, velocity.kicks, J.kicks)
        if update.temperature and rate:
            noise = math.sqrt(2 * update.temperature / rate)
            space.open_for_noise(time, (J, rate * noise), (velocity, noise))

        weights, stride = self.J, rate * length(space.weights(velocity.coordinates))
        spread = length(weights[self._model.teacher.fields :])
        least = min(self._of_spread * spread, self._of_step * stride or math.inf) if stride else 0.0
        least = least / self._detail + ROUNDING * length(weights)
        opened = space.open_for_kicks(J, space.basis.size_of(J.kicks), least, time, velocity)
        self._remember(kick, opened, velocity)
        self.x = space.fields(J)
        if update.spherical:
            self._rescale(self._model.student.q0**0.5 / self.size)

    def _batch_noise(self, force: Array) -> Array:
        """What it adds to the forces that only some examples join the step.

        Who joins is independent of the past. So, as for a new normal, the sample gets the exact
        overlaps and size. That removes most sampling noise, and a bias that grows with the directions.
        """
        space, share = self.space, self._model.update.batch_share
        joined = self._joining.random(len(force) // space.copies, np.float32) < share
        noise: Array = force * (np.tile(joined, space.copies) / share - 1)
        size = space.basis.size_of(force) * math.sqrt(1 / share - 1)
        space.basis.remove_from(noise, size)
        return noise * (size / (space.basis.size_of(noise) or 1.0))


@fast_kernel
def _evaluate(rule: int, x: Array, z: Array, state: Array, out: Array) -> None:
    rule_over(rule, x, z, out, state)


@fast_kernel
def _kick(force: Array, beta: float, gamma: float, rate: float, velocity: Array, kicks: Array) -> None:
    for i in range(len(force)):
        velocity[i] = beta * velocity[i] + force[i] - gamma * kicks[i]
        kicks[i] += rate * velocity[i]
