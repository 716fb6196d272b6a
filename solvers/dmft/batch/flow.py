"""Gradient flow. Its paths are smooth, so the kicks span few directions. Steps are measured in τ = ∫η dt."""

import math

import numpy as np

from dynrep.theory import Array, UnitModel, fast_kernel

from ..scheme import State
from .forces import Forces
from .space import Sampling, Vector, length
from .weights import ROUNDING, Weights, variables

_TRUNCATION = {False: 0.4, True: 0.2}
"""A new direction waits until it is this share of a step, for a continuous rule and one with jumps. Opening
it knocks stuck fields off their jump, an error of first order that must stay below the others."""

_CANCELLATION = 100
"""The fields are updated by their changes, in float32. That is good enough until a result is so many times
smaller than its terms: a step than its kicks, as near rest, or √Δ than the distance that J has travelled."""


class Flow(Weights):
    """A temperature adds half of a step's noise before the step and half after it (Strang's splitting).

    The second half waits for the next step, so that the two share one direction.
    """

    def __init__(self, model: UnitModel, sampling: Sampling, detail: float = 1.0) -> None:
        super().__init__(model, sampling, detail)
        self.clock = 0.0
        """τ."""
        self.drift = np.zeros(0)
        """The change of J in the last step, without the noise."""
        self.decay = model.update.gamma
        """Its rate in the last step. On a sphere it is whatever holds J there."""
        self._fields, self._move = model.teacher.fields, np.zeros(sampling.samples)
        self._stride = self._travel = self._noise = 0.0
        self._last_step = math.inf
        self.forces = Forces(model, self.state, self.x, self.z, self.mass)

    @property
    def size(self) -> float:
        return math.hypot(length(self.J), self._noise**0.5)

    def open(self, step: float) -> None:
        """Leave J = 0 by one Euler step, with the rule's own value at x = 0."""
        force = self.state.rule(self._model)(self.x, self.z)
        self._apply(force, np.abs(force).max(), step, 0.0)
        self._move[:] = 0
        self.forces = Forces(self._model, self.state, self.x, self.z, self.mass)

    def advance(self, time: float) -> None:
        update, middle = self._model.update, (self.time + time) / 2
        if (rate := update.schedule.constant) is None:
            step = max(float(np.diff(update.schedule.integral(np.array([self.time, time])))[0]), 0.0)
        else:
            step = rate * (time - self.time)
        if update.feedback:
            guess = step * update.feedback(*variables(self._ahead(middle, 0.0)))
            step *= update.feedback(*variables(self._ahead(middle, guess / self._last_step / 2)))
        self.time = time
        if step:
            self._heat(step / 2)
            self.observe()
            size = self._find_forces(step, middle)
            self._apply(self.forces.g, size, step, _TRUNCATION[self._model.rule.jumps] / self._detail)
            self._heat(step / 2)
            self.clock, self._last_step = self.clock + step, step

    def look_ahead(self) -> None:
        """Find the forces of one more step like the last, without taking it."""
        if self._last_step < math.inf:
            self._heat(self._last_step / 2)
            self.observe()
            self._find_forces(self._last_step, self.time)
            self.clock += self._last_step

    def observe(self) -> None:
        if self._noise:
            self.space.open_for_noise(self.time, (self._J, self._noise**0.5))
            self.space.basis.add_last_to(self.x, self._noise**0.5)
            self._noise = 0.0

    def fields(self) -> Array:
        return self.forces.pinned(self.x)

    def _ahead(self, time: float, stretch: float) -> State:
        """The state at a time, with J moved on by `stretch` times the last step."""
        J = self.J
        J[: len(self.drift)] += stretch * self.drift
        return State.of_unit(time, J[: self._fields], length(J[self._fields :]) ** 2 + self._noise, self.b)

    def _find_forces(self, step: float, middle: float) -> float:
        stretch, decay = step / self._last_step, self.decay
        if self._model.rule.stateful:
            self.forces.follow(self._ahead(middle, stretch / 2), 2 * stretch / (1 + stretch))
        # Decay limits how far a force can move a field, however long the step.
        reach = 2 * math.tanh(decay * step / 2) / decay if decay * step > 1e-9 else step
        return self.forces.update(self.x, self._move, stretch, reach, step * self._bias_eta, len(self.drift))

    def _heat(self, step: float) -> None:
        update, q0 = self._model.update, self._model.student.q0
        if update.temperature and update.spherical:
            lost = -math.expm1(-2 * update.temperature * step / q0)
            self._rescale(math.sqrt(1 - lost))
            self._noise += lost * (q0 - self._noise)
        else:
            self._noise += 2 * update.temperature * step

    def _apply(self, force: Array, size: float, step: float, truncation: float) -> None:
        """A constant force on each example, with the decay integrated exactly."""
        space, J, model = self.space, self._J, self._model
        quick = space.basis.quick = step * size < _CANCELLATION * self._stride or not self._stride
        image = space.image(force, size)
        shrink, duration = self._response(space.weights(image), step)
        gain = duration * image
        gain[space.constant] = step * self._bias_eta * image[space.constant] - shrink * self.b
        change = gain + shrink * J.coordinates
        J.coordinates += change
        self.drift, weights = space.weights(change), self.J
        self._stride = max(length(self.drift), self._stride / 2)
        last = self.x if quick else self.x.copy()
        if quick:
            space.basis.combine(space.shares(gain), self._move)
        waiting = _kick(force, duration, shrink, model.alpha, self.mass, self.x, J.kicks, self._move)
        least, velocity = truncation * self._stride + ROUNDING * length(weights), Vector(image, force)
        opened = space.open_for_kicks(J, waiting, least, self.time, velocity)

        # The fields catch up with all the kicks that waited, but only the last counts in their speed.
        lately = duration * velocity.coordinates[-1] if opened else 0.0
        self._travel = (1 + shrink) * self._travel + length(gain)
        if quick and self._travel <= _CANCELLATION * math.hypot(length(weights[self._fields :]), opened):
            space.basis.add_last_to(self.x, opened)
        else:
            self.x, self._travel = space.fields(J), 0.0
        if not quick:
            self._move, lately = self.x - last, lately - opened
        space.basis.add_last_to(self._move, lately)
        if self._memory:
            drift = Vector(np.pad(change, (0, len(J.coordinates) - len(change))), np.zeros(len(force)))
            self._remember(gain, opened, drift)
            self.drift = space.weights(drift.coordinates)
        if opened and model.update.spherical:
            self._rescale(model.student.q0**0.5 / self.size)

    def _response(self, force: Array, step: float) -> tuple[float, float]:
        """(s, d), such that a constant force changes J by sJ + d·force."""
        if not self._model.update.spherical:
            shrink = math.expm1(-self.decay * step)
            return shrink, -shrink / self.decay if shrink else step
        radius, size = self.size, length(force)
        if not (turn := step * size / radius) > 0:
            return 0.0, step
        # J turns toward the force along a great circle, with d(cosine)/d(turn) = 1 − cosine².
        cosine, lost = min(max(float(self.J @ force) / radius / size, -1.0), 1.0), -math.expm1(-turn)
        norm = 1 + cosine + (1 - cosine) * (1 - lost) ** 2
        self.decay = cosine * size / radius
        return 2 * (1 - lost) / norm - 1, lost * (2 - (1 - cosine) * lost) / norm * radius / size


@fast_kernel
def _kick(
    force: Array,
    duration: float,
    shrink: float,
    alpha: float,
    mass: Array,
    x: Array,
    kicks: Array,
    move: Array,
) -> float:
    """Add to `move` what needs no other example, and make it. Adds to the kicks, and returns their size."""
    for i in range(len(x)):
        move[i] += shrink * x[i] + duration / alpha * force[i]
        x[i] += move[i]
    square = 0.0
    for i in range(len(x)):
        kicks[i] = (1 + shrink) * kicks[i] + duration * force[i]
        square += mass[i] * kicks[i] * kicks[i]
    return math.sqrt(square / len(x))
