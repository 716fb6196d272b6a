"""A scenario interpreted once, so that no engine reads a rule's name or encodes the noise again."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

from numpy.typing import ArrayLike

from ..compiler.generated import Formula, derived
from ..errors import NotCovered
from ..numerics.arrays import Array
from .inputs import Inputs
from .metric import Metric, SignError
from .rule import Rule
from .scenario import Scenario, without_defaults
from .schedule import Schedule
from .student import Perceptron, Student
from .teacher import Nodes, SignTeacher, Teacher
from .update import Order, Update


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
        return self.student.homogeneous and self.metric.scale_free and self.update.continuous

    @cached_property
    def symmetric_in_R(self) -> bool:
        """Whether the dynamics is symmetric under R → −R, through B → −B or J → −J, whatever the start."""
        teacher, student = self.teacher, self.student
        return teacher.even or (teacher.odd and student.has_symmetry(1, -1)) or student.has_symmetry(-1, 1)

    @cached_property
    def stays_orthogonal(self) -> bool:
        """Whether that symmetry keeps R = 0 for ever."""
        return not self.student.R0.any() and self.symmetric_in_R

    @abstractmethod
    def generalisation_error(self, R: ArrayLike, Delta: ArrayLike) -> Array:
        """Eg: the mean error on fresh inputs, against clean labels."""

    @abstractmethod
    def fresh_error(self, R: ArrayLike, Delta: ArrayLike) -> Array:
        """The mean error on fresh inputs, against noisy labels."""


@dataclass(frozen=True)
class PerceptronModel(Model):
    """The paper's model: one unit, a sign teacher, the sign error and isotropic inputs."""

    teacher: SignTeacher
    student: Perceptron
    metric: SignError

    def generalisation_error(self, R: ArrayLike, Delta: ArrayLike) -> Array:
        return self.metric.generalisation_error(R, Delta)

    def fresh_error(self, R: ArrayLike, Delta: ArrayLike) -> Array:
        return self.metric.fresh_error(self.teacher, R, Delta)

    def nodes(self, count: int, width: float = 1.0) -> Nodes:
        """The teacher's quadrature nodes, without those that a symmetry makes needless."""
        return self.teacher.nodes(count, self.rule, width, mirrored=self.mirrored, sign_only=self.sign_only)


def metric_of(scenario: Scenario) -> SignError:
    """The metric alone, which a result can ask for without analysing the rule."""
    return SignError()


def compile_model(scenario: Scenario) -> Model:
    new = "teacher label_noise clusters metric b0 bias_eta batch_share momentum temperature spherical"
    for name in without_defaults({name: getattr(scenario, name) for name in new.split()}):
        raise NotCovered(f"{name}: no method covers this setting")
    if scenario.rule == "square":
        raise NotCovered("rule: no method covers the square error")
    eta = scenario.text("eta")
    rule = derived("analysis", "analyse_rule", scenario.text("rule"), scenario.text("loss"))
    update = Update(
        schedule=derived("analysis", "analyse_schedule", eta) if isinstance(eta, str) else Schedule(eta),
        gamma=scenario.gamma,
        order="batch" if scenario.mode == "batch" else cast(Order, scenario.order),
        batch_size=scenario.batch_size,
        step=scenario.step,
        adaptive=scenario.adaptive,
    )
    return PerceptronModel(
        scenario=scenario,
        alpha=scenario.alpha,
        teacher=SignTeacher(scenario.output_noise, scenario.weight_noise),
        student=Perceptron(rule, scenario.q0, scenario.overlaps[0]),
        metric=metric_of(scenario),
        inputs=Inputs(),
        update=update,
    )


def laws(batch: bool) -> Formula:
    """The macroscopic laws of every rule: (Q, R, V, W, Z, η, γ) → (dQ/dt, dR/dt)."""
    return cast(Formula, derived("equations.macroscopic", "generate_laws", batch))


def hebbian_solution() -> Formula:
    """In batch mode, (R₀, Δ₀, W, Z, α, ε, a) → (R, d, Δ), with ε = exp(−ηγt) and a = (1 − ε)/γ."""
    return cast(Formula, derived("equations.macroscopic", "generate_hebbian"))
