"""On-line learning with every option: clusters, a data set, t, Q and R in the rule or the rate, momentum,
temperature and the sphere.

It makes one update at a time, in float64. `plain` is several times faster.
"""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import (
    Q_LIMIT,
    Array,
    ComputationError,
    Indices,
    aligned,
    feedback_at,
    kernel,
    rate_at,
    subroutine,
)

from ..data import Source, Task, add_multiple, dot, read_row, squares
from ..learner import OutOfRange, StudentState, Tick, hide_underflow
from ..packed.bits import Bits, padded, random_bits, unpack_row
from .layer import BIASES, HEADS, Layer, back_propagate, move_outer, outer_weights
from .orders import Stream, updates_per_stretch

_T, _Q, _R, _SQUARES, _HIDDEN = range(5)
"""Places in the array of scalars. The first three are the state that a rule or a rate may use."""
_NOISE_BYTES = 2**20


class Dynamics(NamedTuple):
    schedule: tuple[int, float, float]
    feedback: int
    """The address of the factor on the rate, or 0."""
    gain: float
    gamma: float
    momentum: float
    temperature: float
    spheres: Array
    """Each J_i·J_i that the unit is scaled back to. Empty without the sphere."""
    eigenvalues: Array
    """If Q is used and is not J·J. Otherwise empty."""
    teacher: Array
    """λB, if R is used. Otherwise empty."""
    batch_size: int


class Data(NamedTuple):
    source: Source
    z: Array
    noise: Bits
    """With a temperature, a row of random signs for each update and unit."""
    room: Array
    """For an input, and for its noise."""


class Weights(NamedTuple):
    J: Array
    velocity: Array
    outer: Array
    outer_velocity: Array
    squares: Array
    """Each J_i·J_i."""


class GeneralOnline:
    def __init__(self, task: Task, stream: Stream) -> None:
        update, student = task.model.update, task.model.student
        self.gain = 1.0
        self.events: dict[str, float] = {}
        uses = student.rule.uses.union(update.feedback.uses if update.feedback else ())
        self._dynamics = Dynamics(
            schedule=update.schedule.native,
            feedback=update.feedback_address,
            gain=self.gain,
            gamma=float(update.gamma),
            momentum=float(update.momentum),
            temperature=float(update.temperature),
            spheres=squares(task.start) if update.spherical else np.empty(0),
            eigenvalues=task.eigenvalues if "Q" in uses and not task.isotropic else np.empty(0),
            teacher=task.covariance_times(task.teacher[0]) if "R" in uses else np.empty(0),
            batch_size=update.batch_size,
        )
        J, velocity = (aligned(task.start.shape, np.float64) for _ in range(2))
        J[:], velocity[:], outer = task.start, 0.0, outer_weights(student)
        self._weights = Weights(J, velocity, outer, np.zeros_like(outer), squares(J))
        self._layer = Layer.of(student)
        self._scalars = np.array([*task.state(0.0, task.start), 0.0, 0.0])
        self._task, self._stream, self._update = task, stream, 0
        self._noise, self._room = np.empty((0, 0), np.uint32), aligned((2, padded(task.n)), np.float64)

    def advance(self, t: float, tick: Tick) -> None:
        dynamics, (units, n) = self._dynamics._replace(gain=self.gain), self._weights.J.shape
        while (left := round(t * n) - self._update) > 0:
            most = self._noise_left() if dynamics.temperature else left
            count = min(left, most, updates_per_stretch(units * padded(n), dynamics.batch_size))
            examples, rows = self._stream.take(count * dynamics.batch_size)
            data = Data(examples.source, examples.z, self._noise, self._room)
            done = _learn(dynamics, self._layer, data, rows, self._weights, self._scalars, self._update)
            self._update, self._noise = self._update + done, self._noise[done * units :]
            if not self._scalars[_SQUARES] <= Q_LIMIT:
                raise OutOfRange(self._update / n)
            if done * dynamics.batch_size < len(rows):
                self._task.feedback(self._scalars[_T], self._weights.J)  # raises, and says what is wrong
                raise ComputationError(f"the rate is negative by rounding at t = {self._scalars[_T]:.4g}")
            tick(self._update / n)

    def student(self) -> StudentState:
        outer = self._weights.outer.copy()
        return StudentState(
            self._weights.J.copy(), outer[BIASES], outer[HEADS], hidden=int(self._scalars[_HIDDEN])
        )

    def _noise_left(self) -> int:
        """In updates. It is drawn in pools of one size, so that the output times have no effect on it."""
        units, n = self._weights.J.shape
        if not len(self._noise):
            updates = 1 + 8 * _NOISE_BYTES // (units * padded(n))
            self._noise = random_bits(units * updates, n, self._task.noise_rng)
        return int(len(self._noise) // units)


@kernel
def _learn(
    dynamics: Dynamics, layer: Layer, data: Data, rows: Indices, weights: Weights, scalars: Array, first: int
) -> int:
    """Present `rows`, from update number `first`. Returns the number of updates made.

    It stops early if the weights leave the range, or the rate is not valid.
    """
    return _updates(dynamics, layer, data, rows, weights, scalars, first)


@subroutine
def _updates(
    dynamics: Dynamics, layer: Layer, data: Data, rows: Indices, weights: Weights, scalars: Array, first: int
) -> int:
    J, velocity, outer, outer_velocity, lengths = weights
    (units, n), size, example = J.shape, dynamics.batch_size, data.room[0]
    for update in range(len(rows) // size):
        scalars[_T] = (first + update) / n
        scalars[_Q] = (
            _weighted_square(J[0], dynamics.eigenvalues) if len(dynamics.eigenvalues) else lengths[0]
        )
        scalars[_R] = dot(dynamics.teacher, J[0])
        feedback = feedback_at(dynamics.feedback, scalars)
        if not 0 <= feedback < math.inf:
            return update
        eta = dynamics.gain * rate_at(dynamics.schedule, scalars[_T]) * feedback

        for member in range(size):
            row = rows[update * size + member]
            read_row(data.source, row, example)
            for unit in range(units):
                layer.x[unit, 0] = dot(J[unit], example) + outer[BIASES, unit]
            back_propagate(layer, outer, data.z[row], scalars, 1 / size, outer_velocity)
            for unit in range(units if member + 1 < size else 0):  # the last is added while J moves
                add_multiple(velocity[unit], layer.forces[unit, 0], example)

        total = 0.0
        for unit in range(units):
            if dynamics.temperature and eta:
                # Random signs serve as white noise, since N updates pass in a unit of time.
                unpack_row(data.noise[update * units + unit], data.room[1])
                add_multiple(velocity[unit], math.sqrt(2 * dynamics.temperature / eta), data.room[1])
            force = layer.forces[unit, 0]
            if force or dynamics.gamma or _has_velocity(dynamics):
                lengths[unit] = _move(J[unit], velocity[unit], force, example, eta / n, dynamics)
                if len(dynamics.spheres) and 0 < lengths[unit] <= Q_LIMIT:
                    _multiply(J[unit], math.sqrt(dynamics.spheres[unit] / lengths[unit]))
                    lengths[unit] = dynamics.spheres[unit]
            total += lengths[unit]
        scalars[_SQUARES] = total + move_outer(layer, outer, outer_velocity, eta / n, dynamics.momentum)
        if not scalars[_SQUARES] <= Q_LIMIT:
            return update + 1

        total += dot(outer[BIASES], outer[BIASES])
        factor, hidden = hide_underflow(math.sqrt(total), int(scalars[_HIDDEN]))
        if hidden != scalars[_HIDDEN] and not len(dynamics.spheres):
            scalars[_HIDDEN] = hidden
            for unit in range(units):
                _multiply(J[unit], factor)
                _multiply(velocity[unit], factor)
                lengths[unit] = dot(J[unit], J[unit])
            _multiply(outer[BIASES], factor)
            _multiply(outer_velocity[BIASES], factor)
    return len(rows) // size


@subroutine
def _move(J: Array, velocity: Array, force: float, example: Array, rate: float, dynamics: Dynamics) -> float:
    """Complete the velocity, take the step, and leave in `velocity` what carries over. Returns J·J."""
    gamma, momentum, total = dynamics.gamma, dynamics.momentum, 0.0
    if _has_velocity(dynamics):
        for index in range(len(J)):
            speed = velocity[index] + force * example[index] - gamma * J[index]
            weight = J[index] + rate * speed
            J[index], velocity[index] = weight, momentum * speed
            total += weight * weight
    else:
        for index in range(len(J)):
            J[index] += rate * (force * example[index] - gamma * J[index])
            total += J[index] * J[index]
    return total


@subroutine
def _has_velocity(dynamics: Dynamics) -> bool:
    """Otherwise it is 0 throughout, and need not be read."""
    return dynamics.momentum != 0 or dynamics.temperature != 0 or dynamics.batch_size > 1


@subroutine
def _weighted_square(J: Array, eigenvalues: Array) -> float:
    total = 0.0
    for index in range(len(J)):
        total += eigenvalues[index] * J[index] * J[index]
    return total


@subroutine
def _multiply(vector: Array, factor: float) -> None:
    for index in range(len(vector)):
        vector[index] *= factor
