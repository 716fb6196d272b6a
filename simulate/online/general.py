"""On-line learning with every option: a threshold, clusters, t, Q and R in the rule or the rate, momentum,
temperature and the sphere.

It makes one update at a time, in float64, and finds Q and R after each. `plain` is several times faster.
"""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import (
    Q_LIMIT,
    Array,
    ComputationError,
    Indices,
    feedback_at,
    kernel,
    rate_at,
    rule_at,
    subroutine,
)

from ..data import Task, inner
from ..learner import OutOfRange, StudentState, Tick, hide_underflow
from ..packed.bits import Bits, random_bits
from ..packed.planes import add_input, dot_input, from_planes, to_planes
from .orders import Stream, updates_per_stretch

_T, _Q, _R, _B, _B_VELOCITY, _HIDDEN = range(6)
"""Places in the array of scalars. The first three are the state that a rule or a rate may use."""
_NOISE_BYTES = 2**20


class Dynamics(NamedTuple):
    rule: int
    schedule: tuple[int, float, float]
    feedback: int
    """The address of the factor on the rate, or 0."""
    gain: float
    gamma: float
    momentum: float
    temperature: float
    bias_eta: float
    sphere: float
    """The Q that J is scaled back to, or 0."""
    n: int
    batch_size: int


class Data(NamedTuple):
    bits: Bits
    shifts: Array
    z: Array
    noise: Bits
    """With a temperature, a row of random signs for each update."""


class Vectors(NamedTuple):
    """In the layout of `packed.planes`."""

    J: Array
    velocity: Array
    teacher: Array


class GeneralOnline:
    def __init__(self, task: Task, stream: Stream) -> None:
        update, student, n = task.model.update, task.model.student, len(task.start)
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self._dynamics = Dynamics(
            rule=task.model.rule.scalar_address,
            schedule=update.schedule.native,
            feedback=update.feedback_address,
            gain=self.gain,
            gamma=float(update.gamma),
            momentum=float(update.momentum),
            temperature=float(update.temperature),
            bias_eta=float(student.bias_eta),
            sphere=inner(task.start, task.start) if update.spherical else 0.0,
            n=n,
            batch_size=update.batch_size,
        )
        self._vectors = Vectors(*map(to_planes, (task.start, np.zeros(n), task.teacher[0])))
        self._scalars = np.array([*task.state(0.0, task.start), student.b0, 0.0, 0.0])
        self._task, self._stream, self._update = task, stream, 0
        self._noise = task.examples.bits[:0]

    def advance(self, t: float, tick: Tick) -> None:
        dynamics = self._dynamics._replace(gain=self.gain)
        while (left := round(t * dynamics.n) - self._update) > 0:
            most = self._noise_left() if dynamics.temperature else left
            count = min(left, most, updates_per_stretch(dynamics.n, dynamics.batch_size))
            examples, rows = self._stream.take(count * dynamics.batch_size)
            data = Data(examples.bits, examples.shifts, examples.z, self._noise)
            done = _learn(dynamics, data, rows, self._vectors, self._scalars, self._update)
            self._update, self._noise = self._update + done, self._noise[done:]
            if not self._scalars[_Q] + self._scalars[_B] * self._scalars[_B] <= Q_LIMIT:
                raise OutOfRange(self._update / dynamics.n)
            if done * dynamics.batch_size < len(rows):
                self._task.model.update.rate(*self._scalars[:_B])  # raises, and says what is wrong with it
                raise ComputationError(f"the rate is negative by rounding at t = {self._scalars[_T]:.4g}")
            tick(self._update / dynamics.n)

    def student(self) -> StudentState:
        J = from_planes(self._vectors.J, self._dynamics.n)
        return StudentState(J, hidden=int(self._scalars[_HIDDEN]), bias=float(self._scalars[_B]))

    def _noise_left(self) -> int:
        """The noise is drawn in pools of one size, so that the output times have no effect on it."""
        if not len(self._noise):
            rows = 1 + 8 * _NOISE_BYTES // len(self._vectors.J)
            self._noise = random_bits(rows, self._dynamics.n, self._task.noise_rng)
        return len(self._noise)


@kernel
def _learn(
    dynamics: Dynamics, data: Data, rows: Indices, vectors: Vectors, scalars: Array, first: int
) -> int:
    """Present `rows`, from update number `first`. Returns the number of updates made.

    It stops early if Q leaves the range, or the rate is not valid.
    """
    J, velocity, teacher = vectors
    n, size = dynamics.n, dynamics.batch_size
    for update in range(len(rows) // size):
        scalars[_T] = (first + update) / n
        feedback = feedback_at(dynamics.feedback, scalars)
        if not 0 <= feedback < math.inf:
            return update
        eta = dynamics.gain * rate_at(dynamics.schedule, scalars[_T]) * feedback

        mean_G = along_teacher = 0.0
        for row in rows[update * size : (update + 1) * size]:
            x = dot_input(data.bits[row], J) + data.shifts[row] * scalars[_R] + scalars[_B]
            G = rule_at(dynamics.rule, x, data.z[row], scalars) / size
            if G != 0:
                add_input(data.bits[row], G, n, velocity)
            mean_G += G
            along_teacher += G * data.shifts[row]
        if dynamics.temperature and eta:
            # Random signs serve as white noise, since N updates pass in a unit of time.
            add_input(data.noise[update], math.sqrt(2 * dynamics.temperature / eta), n, velocity)

        Q, R = _move(J, velocity, teacher, along_teacher, dynamics.gamma, eta / n, dynamics.momentum)
        scalars[_B_VELOCITY] = dynamics.momentum * scalars[_B_VELOCITY] + mean_G
        scalars[_B] += eta / n * dynamics.bias_eta * scalars[_B_VELOCITY]
        if dynamics.sphere and 0 < Q <= Q_LIMIT:
            factor = math.sqrt(dynamics.sphere / Q)
            _multiply(J, factor)
            Q, R = dynamics.sphere, factor * R
        scalars[_Q], scalars[_R] = Q, R

        squares = Q + scalars[_B] ** 2
        if not squares <= Q_LIMIT:
            return update + 1
        factor, hidden = hide_underflow(math.sqrt(squares), int(scalars[_HIDDEN]))
        if hidden != scalars[_HIDDEN] and not dynamics.sphere:
            scalars[_HIDDEN] = hidden
            _multiply(J, factor)
            _multiply(velocity, factor)
            scalars[_Q] *= factor * factor
            scalars[_R:_HIDDEN] *= factor
    return len(rows) // size


@subroutine
def _move(
    J: Array,
    velocity: Array,
    teacher: Array,
    along_teacher: float,
    gamma: float,
    rate: float,
    momentum: float,
) -> tuple[float, float]:
    """Complete the velocity, take the step, and leave in `velocity` what carries over. Returns Q and R."""
    Q = R = 0.0
    for index in range(len(J)):
        speed = velocity[index] + along_teacher * teacher[index] - gamma * J[index]
        weight = J[index] + rate * speed
        J[index], velocity[index] = weight, momentum * speed
        Q += weight * weight
        R += weight * teacher[index]
    return Q, R


@subroutine
def _multiply(vector: Array, factor: float) -> None:
    for index in range(len(vector)):
        vector[index] *= factor
