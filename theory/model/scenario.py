"""What is learned and how. A field of `Scenario` is all that any interface needs to offer a setting."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..compiler.syntax import constant_value, parse, quote, suggestion
from ..errors import InputError
from .settings import FLAG, Kind, Slider, check_values, choice, count, number, setting, settings_of

RULES = {
    "hebbian": "sgn(z)",
    "perceptron": "sgn(z)*theta(-x*z)",
    "adatron": "sgn(z)*abs(x)*theta(-x*z)",
    "linear": "sgn(z) - x",
    "logistic": "sgn(z)/(1 + exp(x*sgn(z)))",
}
MODES = ("online", "batch")
ORDERS = ("random", "shuffled", "cyclic")
_OTHER_NAMES = {"hebb": "hebbian", "adaline": "linear", "on-line": "online", "shuffle": "shuffled"}

LARGEST = 1e12
"""No setting is larger, but for alpha = inf. Far past it, products of settings leave the range of floats."""

_NOT_NEGATIVE = number(0, LARGEST)


def _read_rate(name: str, value: object) -> Any:
    if isinstance(value, str) and value.strip().lower().lstrip("+-") not in ("inf", "nan"):
        constant = constant_value(parse(name, value, ("t",)))
        return " ".join(value.split()) if constant is None else _NOT_NEGATIVE.read(name, constant)
    return _NOT_NEGATIVE.read(name, value)


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A learning rule, a training set and a way to present it. A number may be text, such as "1/2"."""

    rule: str | None = setting(
        None, Kind("string"), f"The rule G(x, z): {', '.join(RULES)}, or an expression in x and z.", ""
    )
    loss: str | None = setting(
        None, Kind("string"), "A loss in x and z, in place of a rule: G is minus its derivative in x."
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
        Kind("number", _read_rate),
        "The learning rate: a number, or an expression in t.",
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
    r0: float = setting(0.0, number(-LARGEST, LARGEST, "a finite number"), "R at the start.", "R₀")
    step: float | None = setting(
        None,
        number(1 / LARGEST, LARGEST, "a positive number"),
        "Batch epochs of this finite size in t (simulator only).",
        mode="batch",
    )
    adaptive: bool = setting(False, FLAG, "Adapt the rate after each epoch (simulator only).")

    def __post_init__(self) -> None:
        rule, loss = checked_rule(self.rule, self.loss)
        if self.alpha is Scenario.alpha:
            raise InputError("alpha: missing; give the number of examples per weight, or inf")
        vars(self).update(rule=rule, loss=loss)
        check_values(self, SCENARIO_SETTINGS)
        if self.r0**2 > self.q0 * (1 + 1e-15):  # so that r0 = 0.1, q0 = 0.01 passes
            raise InputError(f"r0: expected r0² ≤ q0 = {self.q0:g}, got r0 = {self.r0:g}")
        if self.mode == "batch":  # so that equal scenarios compare equal, in a list over modes and orders
            vars(self).update({name: SCENARIO_SETTINGS[name].default for name in ONLINE_ONLY})
        elif misplaced := without_defaults({name: getattr(self, name) for name in BATCH_ONLY}):
            name, value = misplaced.popitem()
            raise InputError(f"{name}: expected only in batch mode, got {name} = {value} in on-line mode")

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
        return frozenset(
            (name, value)
            for name, value in self.as_dict().items()
            if isinstance(value, str) and not SCENARIO_SETTINGS[name].kind.choices
        )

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


def checked_rule(rule: object, loss: object) -> tuple[str | None, str | None]:
    """The rule or the loss, whichever was given: a name in its standard spelling, or tidied text."""
    if (rule is None) == (loss is None):
        given = "neither" if rule is None else "both"
        raise InputError(
            f"rule: expected a rule ({', '.join(RULES)} or an expression) or a loss, got {given}"
        )
    option, value = ("rule", rule) if loss is None else ("loss", loss)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{option}: expected text, got {quote(value)}")
    text = " ".join(str(value).split())
    name = _OTHER_NAMES.get(text.lower(), text.lower())
    if name in RULES:
        if loss is not None:
            raise InputError(
                f"loss: expected an expression in x and z, got {quote(text)}, which names a rule"
            )
        return name, None
    if loss is None and name.isalpha() and len(name) > 2:
        advice = suggestion(name, RULES) or f"; expected {', '.join(RULES)} or an expression in x and z"
        raise InputError(f"rule: unknown name {quote(text)}{advice}")
    parse(option, text, ("x", "z"))
    return (text, None) if loss is None else (None, text)
