"""A scenario interpreted once, so that no engine reads a rule's name or encodes the noise again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

import numpy as np

from ..compiler.generated import derived
from .rule import Rule
from .scenario import Scenario
from .schedule import Schedule
from .teacher import Teacher

Order = Literal["random", "shuffled", "cyclic", "batch"]

_PROBES = np.sinh(np.linspace(-4.1, 4.3, 120))
"""Fields at which a rule's symmetries are tested. They avoid round numbers, where a tie may break one."""


@dataclass(frozen=True)
class Model:
    scenario: Scenario
    rule: Rule
    schedule: Schedule
    teacher: Teacher
    alpha: float
    gamma: float
    q0: float
    r0: float
    order: Order
    batch_size: int
    step: float | None
    adaptive: bool

    @property
    def batch(self) -> bool:
        return self.order == "batch"

    @property
    def delta0(self) -> float:
        """Δ₀ = Q₀ − R₀², which is exactly 0 for a start on the teacher."""
        gap = self.q0 - self.r0**2
        return gap if gap > 1e-15 * self.q0 else 0.0

    @cached_property
    def stays_orthogonal(self) -> bool:
        """Whether a symmetry keeps R = 0 for ever: that of B → −B, or that of J → −J."""
        if self.r0 != 0:
            return False
        x, z = _PROBES[:, None], _PROBES
        G = self.rule(x, z)
        images = self.rule(x, -z), -self.rule(-x, z)
        return self.teacher.signal == 0 or any(np.allclose(G, image, 1e-13, 0, True) for image in images)


def compile_model(scenario: Scenario) -> Model:
    eta = scenario.eta
    return Model(
        scenario=scenario,
        rule=derived("analysis", "analyse_rule", scenario.rule, scenario.loss),
        schedule=derived("schedules", "analyse_schedule", eta) if isinstance(eta, str) else Schedule(eta),
        teacher=Teacher(scenario.output_noise, scenario.weight_noise),
        alpha=scenario.alpha,
        gamma=scenario.gamma,
        q0=scenario.q0,
        r0=scenario.r0,
        order="batch" if scenario.mode == "batch" else cast(Order, scenario.order),
        batch_size=scenario.batch_size,
        step=scenario.step,
        adaptive=scenario.adaptive,
    )
