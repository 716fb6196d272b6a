"""A scenario interpreted once, so that no engine reads a rule's name or encodes the noise again."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ..compiler.generated import Formula, derived
from ..data.summary import Data
from ..errors import InputError
from ..numerics.arrays import Array
from ..numerics.quadrature import INSET
from .inputs import Inputs
from .metric import Metric, SignError, SquareError
from .rule import Rule
from .scenario import Scenario
from .schedule import Feedback
from .students.base import OrderParameters, Perceptron, Student
from .students.network import Network
from .students.pairs import has_closed_pairs, has_pair_averages, square_error
from .symmetry import Symmetry, symmetry_of
from .teachers.base import Teacher
from .teachers.committee import Committee
from .teachers.sign import Nodes, SignTeacher
from .update import Update

_LEVELS = {1: (0, 0), 2: (1, 3), 3: (0, 1)}
"""By M: the errors' level of quadrature unless a solver refines it, for a costly and a cheap metric."""
_SAMPLED_LEVEL = 2
"""That of sampled errors. Its 65,536 points give a sign error to about 0.001."""


@dataclass(frozen=True)
class Model(ABC):
    """The parts of a learning problem, and the shortcuts that hold only if several parts allow them."""

    scenario: Scenario
    alpha: float
    teacher: Teacher
    student: Student
    metric: Metric
    inputs: Inputs
    update: Update
    extras: tuple[str, ...] = ()
    """What it has that a `PerceptronModel` has not, as a message would name it."""
    data: Data | None = None

    @property
    def rule(self) -> Rule:
        return self.student.rule

    def with_update(self, **changes: Any) -> Self:
        return replace(self, update=replace(self.update, **changes))

    @property
    def mirrored(self) -> bool:
        """Whether the examples with z < 0 mirror those with z > 0, so that only the latter are needed."""
        return self.teacher.odd and self.student.odd and self.metric.even

    @property
    def sign_only(self) -> bool:
        """Whether z may be replaced by its sign."""
        return self.rule.sign_only and self.metric.sign_only

    @property
    def decay_only_rescales(self) -> bool:
        """Whether all that the decay does is to multiply J by exp(−γ∫η dt), which leaves the errors alone."""
        update = self.update
        plain = update.continuous and not (update.temperature or update.spherical or update.feedback)
        return self.student.homogeneous and self.metric.scale_free and plain

    @property
    def _stateful_parts(self) -> list[Rule | Feedback]:
        return [part for part in (self.rule, self.update.feedback) if part and part.uses]

    @property
    def uses_time(self) -> bool:
        """Whether the rule or the rate's feedback depends on t."""
        return any("t" in part.uses for part in self._stateful_parts)

    def time_breakpoints(self, end: float) -> Array:
        """The times in (0, end) at which the rate or the rule, or the slope of either, jumps."""
        own = [t for part in self._stateful_parts for t in part.time_breakpoints if t < end]
        return _merged(self.update.schedule.breakpoints(end), own)

    def time_knots(self, end: float) -> Array:
        """Times from 0 to `end`, with the breakpoints, between which the rate and the rule are resolved."""
        knots = self.update.schedule.knots(end)
        if self.uses_time:
            knots = np.union1d(self.time_breakpoints(end), [0.0, end])
            knots = _merged(knots, self.update.schedule.knots(end))
        for shape in (shape for part in self._stateful_parts for shape in part.time_shapes):
            with suppress(InputError):  # a part may overflow, or be undefined where its branch is not taken
                knots = _merged(knots, shape.knots(end))
        return knots

    @cached_property
    def symmetric_in_R(self) -> bool:
        """Whether the dynamics is symmetric under R → −R, through B → −B or J → −J, whatever the start."""
        teacher, student = self.teacher, self.student
        if any("R" in part.uses for part in self._stateful_parts):
            return False
        g = student.activation
        mirror = (g is not None and g.even) or ((g is None or g.odd) and student.has_symmetry(-1, 1))
        mirror &= not student.has_threshold
        return teacher.even or (teacher.odd and student.has_symmetry(1, -1)) or mirror

    @cached_property
    def symmetry(self) -> Symmetry:
        """What the start and the dynamics keep for ever."""
        # Other noises leave the symmetries alone, so a sweep over them searches only once.
        blurred_signs = self.scenario.label_noise and self.rule.sign_only
        teacher = self.teacher if blurred_signs or self.scenario.output_noise == 0.5 else self.teacher.clean
        return symmetry_of(teacher, self.student, self.update.temperature > 0)

    @cached_property
    def projector(self) -> Array:
        """[M, M]: onto the first unit's overlaps R that the `symmetry` allows."""
        orbit, sign = self.symmetry.overlaps
        tied = orbit[0] == orbit[0, :, None]
        return np.asarray(tied * np.outer(sign[0], sign[0]) / tied.sum(axis=1) + 0.0)

    @cached_property
    def free_directions(self) -> Array:
        """[M, k]: an orthonormal basis of those overlaps, or one column of zeros if there is none."""
        # The projector's columns are 0, or else parallel or orthogonal to each other.
        first = [c for n, c in enumerate(self.projector.T) if c[n] and not c[:n].any()]
        return np.transpose([c / np.linalg.norm(c) for c in first] or [np.zeros(self.teacher.fields)])

    @cached_property
    def stays_orthogonal(self) -> bool:
        """Whether a symmetry keeps R = 0 for ever."""
        return not self.symmetry.overlaps.sign.any()

    @cached_property
    def threshold_stays_zero(self) -> bool:
        """Whether b = 0 for ever, for want of a threshold or by a symmetry."""
        return not self.student.has_threshold or not self.symmetry.biases.sign.any()

    @property
    @abstractmethod
    def has_closed_errors(self) -> bool:
        """Whether Eg and Ev need neither quadrature nor samples."""

    @property
    @abstractmethod
    def has_sampled_errors(self) -> bool:
        """Whether they are means over random points, so that they depend on a seed."""

    def fresh_errors(
        self, state: OrderParameters, level: int | None = None, seed: int = 0
    ) -> tuple[Array, Array]:
        """Eg and Ev, over the leading axes of the state. A higher `level` is more accurate."""
        shape = np.broadcast_shapes(
            state.R.shape[:-2], state.Delta.shape[:-2], state.a.shape[:-1], state.b.shape[:-1]
        )
        parts = [
            np.broadcast_to(part, shape + own.shape).reshape(-1, *own.shape)
            for part, own in zip(state, self.student.start, strict=True)
        ]
        finite = np.all([np.isfinite(part).all(axis=tuple(range(1, part.ndim))) for part in parts], axis=0)
        states = OrderParameters(*(part[finite] for part in parts))
        errors = np.full((2, len(finite)), np.nan)
        errors[:, finite] = self._errors(self.teacher.clean, states, level, seed)
        if self.teacher != self.teacher.clean:
            errors[1, finite] = self._errors(self.teacher, states, level, seed)
        return errors[0].reshape(shape), errors[1].reshape(shape)

    def _errors(self, teacher: Teacher, states: OrderParameters, level: int | None, seed: int) -> Array:
        """For finite states along one axis. Sampling covers every model."""
        from .students.sampled import sampled_error  # Numba loads only if it is needed

        return sampled_error(
            self.student, teacher, self.metric, states, _SAMPLED_LEVEL if level is None else level, seed
        )


@dataclass(frozen=True)
class UnitModel(Model):
    """One unit, with any task and optimiser.

    In its errors R has a last axis of M. For M = 1 that axis is there only if R has more axes than Δ.
    """

    student: Perceptron

    @property
    def has_closed_errors(self) -> bool:
        signs = isinstance(self.metric, SignError) and isinstance(self.teacher, SignTeacher)
        square = isinstance(self.metric, SquareError) and not self.has_sampled_errors
        return square or (signs and not self.student.has_threshold)

    @property
    def has_sampled_errors(self) -> bool:
        regression = isinstance(self.metric, SquareError) and isinstance(self.teacher, Committee)
        return not (self.teacher.has_nodes or regression)

    def _errors(self, teacher: Teacher, states: OrderParameters, level: int | None, seed: int) -> Array:
        if self.has_sampled_errors:
            return super()._errors(teacher, states, level, seed)
        return self._mean_error(teacher, states.R[:, 0], states.Delta[:, 0, 0].clip(0), states.b[:, 0], level)

    def generalisation_error(
        self, R: ArrayLike, Delta: ArrayLike, b: ArrayLike = 0.0, level: int | None = None
    ) -> Array:
        """Eg: the mean error on fresh inputs, against clean labels."""
        return self._mean_error(self.teacher.clean, R, Delta, b, level)

    def fresh_error(
        self, R: ArrayLike, Delta: ArrayLike, b: ArrayLike = 0.0, level: int | None = None
    ) -> Array:
        """Ev: the mean error on fresh inputs, against noisy labels."""
        return self._mean_error(self.teacher, R, Delta, b, level)

    def _mean_error(
        self, teacher: Teacher, R: ArrayLike, Delta: ArrayLike, b: ArrayLike, level: int | None
    ) -> Array:
        R, Delta, b = (np.asarray(part, float) for part in (R, Delta, b))
        if teacher.fields == 1 and not (R.ndim > Delta.ndim and R.shape[-1] == 1):
            R = R[..., None]
        zero = np.zeros(np.broadcast(R[..., 0], Delta, b).shape)
        R, Delta, b = R + zero[..., None], Delta + zero, b + zero
        if not teacher.has_nodes:  # a committee's square error needs none
            return self.metric.average(teacher, R, Delta, b, order=0)
        if level is None:
            cheap = self.metric.function.averages_formula is not None and self.metric.sign_only
            level = _LEVELS[teacher.fields][cheap]
        return self.metric.average(teacher, R, Delta, b, teacher.orders[min(level, len(teacher.orders) - 1)])


@dataclass(frozen=True)
class PerceptronModel(UnitModel):
    """The paper's model: a sign teacher and the sign error, and a rule and a rate that ignore the state."""

    teacher: SignTeacher
    metric: SignError

    def nodes(self, count: int, width: float = 1.0) -> Nodes:
        """The teacher's quadrature nodes, without those that a symmetry makes needless."""
        return self.teacher.nodes(count, self.rule, width, mirrored=self.mirrored, sign_only=self.sign_only)


@dataclass(frozen=True)
class NetworkModel(Model):
    """A hidden layer, with any task and optimiser."""

    student: Network

    @property
    def has_closed_errors(self) -> bool:
        return not self.has_sampled_errors and has_closed_pairs(self.student.activation)

    @property
    def has_sampled_errors(self) -> bool:
        known = isinstance(self.teacher, Committee | SignTeacher) and isinstance(self.metric, SquareError)
        return not (known and has_pair_averages(self.student.activation))

    def _errors(self, teacher: Teacher, states: OrderParameters, level: int | None, seed: int) -> Array:
        if self.has_sampled_errors:
            return super()._errors(teacher, states, level, seed)
        errors = square_error(self.student.activation, cast(Committee | SignTeacher, teacher), states)
        if (left := np.isnan(errors)).any():
            sharp = OrderParameters(*(part[left] for part in states))
            errors[left] = super()._errors(teacher, sharp, level, seed)
        return errors


def _merged(times: Array, more: ArrayLike) -> Array:
    """Sorted `times`, with those of `more` that differ from all of them by more than rounding."""
    more = np.asarray(more, float)
    new = times.searchsorted(more * (1 - 10 * INSET)) == times.searchsorted(more * (1 + 10 * INSET), "right")
    return np.union1d(times, more[new])


def laws(batch: bool) -> Formula:
    """The macroscopic laws of every rule: (Q, R, V, W, Z, η, γ) → (dQ/dt, dR/dt)."""
    return cast(Formula, derived("equations.macroscopic", "generate_laws", batch))


def hebbian_solution() -> Formula:
    """In batch mode, (R₀, Δ₀, W, Z, α, ε, a) → (R, d, Δ), with ε = exp(−ηγt) and a = (1 − ε)/γ."""
    return cast(Formula, derived("equations.macroscopic", "generate_hebbian"))
