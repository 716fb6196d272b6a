"""What is learned and how. A field of `Scenario` is all that any interface needs to offer a setting."""

import dataclasses
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compiler.constants import Constants, read_constants
from ..compiler.syntax import MAX_LENGTH, STATE, constant_value, parse
from ..errors import InputError
from .expressions import (
    MAX_FIELDS,
    METRICS,
    RULES,
    VARIABLES,
    checked_rule,
    checked_text,
    expanded,
    field_count,
    symbols_of,
)
from .settings import FLAG, Kind, Slider, check_values, choice, count, number, setting, settings_of

MODES = ("online", "batch")
ORDERS = ("random", "shuffled", "cyclic")
_OTHER_NAMES = {"on-line": "online", "shuffle": "shuffled"}

LARGEST = 1e12
"""No setting is larger, but for alpha = inf. Far past it, products of settings leave the range of floats."""

_NOT_NEGATIVE = number(0, LARGEST)
_FINITE = number(-LARGEST, LARGEST, "a finite number")


def read_rate(name: str, value: object, constants: Collection[str] = ()) -> Any:
    if isinstance(value, str) and value.strip().lower().lstrip("+-") not in ("inf", "nan"):
        constant = constant_value(parse(name, value, (*VARIABLES[name], *constants)))
        return " ".join(value.split()) if constant is None else _NOT_NEGATIVE.read(name, constant)
    return _NOT_NEGATIVE.read(name, value)


def _read_overlaps(name: str, value: Any) -> Any:
    """A number, or several as the text "[0.1,0.2]", which labels and files can hold."""
    if isinstance(value, str) and len(value) <= MAX_LENGTH:
        row = re.fullmatch(r"\s*(?:\[\s*\[([^][]*)\]\s*\]|\[([^][]*)\])\s*", value)
        value = (row[1] or row[2] or "").split(",") if row else value
    if isinstance(value, str | Mapping) or not np.iterable(value):
        return _FINITE.read(name, value)
    entries = list(value)
    if len(entries) == 1:
        return _read_overlaps(name, entries[0])
    if not 1 <= len(entries) <= MAX_FIELDS:
        raise InputError(f"{name}: expected one overlap for each field of the teacher, got {len(entries)}")
    return f"[{','.join(repr(_FINITE.read(name, entry)).removesuffix('.0') for entry in entries)}]"


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A learning rule, a training set and a way to present it. A number may be text, such as "1/2"."""

    rule: str | None = setting(
        None,
        Kind("string"),
        f"The rule G(x, z): {', '.join(RULES)}, or an expression in x and z, which may use t, Q and R.",
        "",
    )
    loss: str | None = setting(
        None,
        Kind("string"),
        "A loss in x and z, or a rule's name, in place of a rule: G is minus its derivative in x.",
    )
    alpha: float = setting(
        math.nan,
        number(1 / LARGEST, math.inf, "a positive number or inf"),
        "Training examples per weight; inf for a fresh example at every step.",
        "α",
        slider=Slider("Examples per weight", 0.2, 8, 0.1, start=1),
    )
    eta: float | str = setting(
        1.0,
        Kind("number"),
        "The learning rate: a number, or an expression in t, Q and R.",
        "η",
        slider=Slider("Learning rate", 0.05, 2, 0.05, start=0.5),
    )
    gamma: float = setting(
        0.0, _NOT_NEGATIVE, "Weight decay.", "γ", slider=Slider("Weight decay", 0, 2, 0.02, start=0)
    )
    output_noise: float = setting(
        0.0,
        number(0, 1, "a probability from 0 to 1"),
        "The chance that a label is flipped (lambda).",
        "λ",
        slider=Slider("Output noise", 0, 0.5, 0.01, start=0.2),
    )
    weight_noise: float = setting(
        0.0,
        _NOT_NEGATIVE,
        "The size of the Gaussian noise on the teacher's weights (Sigma).",
        "Σ",
        slider=Slider("Weight noise", 0, 2, 0.05, start=0),
    )
    mode: str = setting("online", choice(MODES, _OTHER_NAMES), "The mode of learning.", "")
    order: str = setting(
        "random", choice(ORDERS, _OTHER_NAMES), "The order of on-line examples.", "", mode="online"
    )
    batch_size: int = setting(1, count(1, 10**6), "Examples per on-line update.", "batch size", mode="online")
    q0: float = setting(1.0, _NOT_NEGATIVE, "Q at the start.", "Q₀")
    r0: float | str = setting(
        0.0,
        Kind("number", _read_overlaps),
        "R at the start: a number, or one for each teacher field, as in [0.1,0.2].",
        "R₀",
    )
    step: float | None = setting(
        None,
        number(1 / LARGEST, LARGEST, "a positive number"),
        "Batch steps of this finite size in t, in place of gradient flow.",
        mode="batch",
    )
    adaptive: bool = setting(False, FLAG, "Adapt the rate after each epoch (simulator only).")
    teacher: str = setting(
        "y", Kind("string"), f"The clean label: an expression in y, or in y1 to y{MAX_FIELDS}."
    )
    label_noise: float = setting(
        0.0, _NOT_NEGATIVE, "The size of the Gaussian noise that is added to a label (sigma).", "σ"
    )
    clusters: float | None = setting(
        None, number(0, 1e3), "In place of a teacher, two clusters of inputs, this far from the origin.", "m"
    )
    metric: str | None = setting(
        None,
        Kind("string"),
        f"What the errors measure: {', '.join(METRICS)}, or an expression in x and z. "
        "By default square for regression, and otherwise sign.",
    )
    b0: float = setting(0.0, _FINITE, "The threshold b at the start.", "b₀")
    bias_eta: float = setting(0.0, _NOT_NEGATIVE, "The threshold's learning rate, as a multiple of eta.")
    batch_share: float = setting(
        1.0,
        number(1 / LARGEST, 1, "a share above 0 and up to 1"),
        "The chance that an example joins a batch step.",
        "batch share",
        mode="batch",
    )
    momentum: float = setting(
        0.0, number(0, 1 - 1e-6, "a number from 0 to 0.999999"), "Momentum, as in PyTorch's SGD (beta).", "β"
    )
    temperature: float = setting(0.0, _NOT_NEGATIVE, "The temperature of white noise on the weights.", "T")
    spherical: bool = setting(False, FLAG, "Scale J back to its first length after each update.")
    let: Mapping[str, float] = setting(
        Constants(), Kind("object", read_constants), "Named constants for the expressions, as in a=0.5."
    )

    def __post_init__(self) -> None:
        let = read_constants("let", self.let)
        rule, loss = checked_rule(self.rule, self.loss, let)
        if self.alpha is Scenario.alpha:
            raise InputError("alpha: missing; give the number of examples per weight, or inf")
        vars(self).update(
            rule=rule,
            loss=loss,
            eta=read_rate("eta", self.eta, let),
            teacher="y" if self.teacher == "y" else checked_text("teacher", self.teacher, let),
            metric=None if self.metric is None else checked_text("metric", self.metric, let, METRICS),
        )
        check_values(self, SCENARIO_SETTINGS)
        if self.mode == "batch":  # so that equal scenarios compare equal, in a list over modes and orders
            vars(self).update({name: SCENARIO_SETTINGS[name].default for name in ONLINE_ONLY})
        elif misplaced := without_defaults({name: getattr(self, name) for name in BATCH_ONLY}):
            name, value = misplaced.popitem()
            raise InputError(f"{name}: expected only in batch mode, got {name} = {value} in on-line mode")
        self._check_start()
        self._check_combinations()

    def _check_start(self) -> None:
        overlaps, fields = self.overlaps, field_count(self.teacher)
        if len(overlaps) != fields:
            raise InputError(f"r0: expected one overlap for each teacher field ({fields}), got {self.r0}")
        if sum(r * r for r in overlaps) > self.q0 * (1 + 1e-15):  # so that r0 = 0.1, q0 = 0.01 passes
            shown = self.r0 if isinstance(self.r0, str) else f"{self.r0:g}"
            raise InputError(f"r0: expected r0² ≤ q0 = {self.q0:g}, got r0 = {shown}")
        if self.spherical and self.q0 == 0:
            raise InputError("spherical: it keeps the length of J, so it needs q0 > 0")

    def _check_combinations(self) -> None:
        if self.clusters is not None and self.teacher != "y":
            raise InputError("clusters: they take the place of a teacher; give one or the other")
        if self.clusters is not None and self.weight_noise:
            raise InputError("weight_noise: clusters have no teacher; use label_noise or output_noise")
        if self.batch_share < 1 and self.step is None:
            raise InputError("batch_share: it needs steps of finite size; give step as well")
        for name in ("rule", "loss", "eta") if len(self.overlaps) > 1 else ():
            if "R" in self.symbols(name):
                raise InputError(f"{name}: R is not one number when the teacher has several fields")
        if self.metric == "loss" and (self.symbols("rule") | self.symbols("loss")) & set(STATE):
            raise InputError("metric: the loss changes with t, Q or R here; type a metric in x and z")

    @property
    def overlaps(self) -> tuple[float, ...]:
        """`r0` for each field of the teacher. A number is the overlap with the first."""
        if isinstance(self.r0, str):
            return tuple(map(float, self.r0[1:-1].split(",")))
        return (self.r0, *[0.0] * (field_count(self.teacher) - 1))

    def symbols(self, name: str) -> set[str]:
        """The variables and constants that the setting of this name uses."""
        return symbols_of(name, getattr(self, name), self.let)

    def text(self, name: str) -> Any:
        """The setting of this name, with numbers in place of the constants of `let`."""
        return expanded(name, getattr(self, name), self.let)

    def replace(self, **changes: Any) -> "Scenario":
        """A copy with other settings. A new `rule` displaces the `loss`, and the other way round."""
        if changes.keys() & {"rule", "loss"}:
            changes = {"rule": None, "loss": None} | changes
        return dataclasses.replace(self, **changes)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SCENARIO_SETTINGS}

    @property
    def expressions(self) -> frozenset[tuple[str, str]]:
        """The settings that have to be compiled, as (name, text)."""
        typed = without_defaults({name: getattr(self, name) for name in VARIABLES})
        return frozenset((name, self.text(name)) for name, value in typed.items() if isinstance(value, str))

    def __repr__(self) -> str:
        changed = without_defaults(self.as_dict())
        return f"Scenario({', '.join(f'{name}={value!r}' for name, value in changed.items())})"


SCENARIO_SETTINGS = settings_of(Scenario)
ONLINE_ONLY = tuple(name for name, row in SCENARIO_SETTINGS.items() if row.mode == "online")
BATCH_ONLY = tuple(name for name, row in SCENARIO_SETTINGS.items() if row.mode == "batch")


def without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """All but the scenario's settings that have their default values."""
    return {
        name: value
        for name, value in settings.items()
        if name not in SCENARIO_SETTINGS or value != SCENARIO_SETTINGS[name].default
    }
