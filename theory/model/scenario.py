"""What is learned and how. Every interface builds a `Scenario`, so this is where settings are checked."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..compiler.syntax import constant_value, parse, parse_count, parse_number, quote, suggestion
from ..errors import InputError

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

_NOT_NEGATIVE = f"a number from 0 to {LARGEST:g}", lambda value: 0 <= value <= LARGEST
_RANGES: dict[str, tuple[str, Callable[[float], bool]]] = {
    "alpha": ("a positive number or inf", lambda value: value >= 1 / LARGEST),
    "eta": _NOT_NEGATIVE,
    "gamma": _NOT_NEGATIVE,
    "output_noise": ("a probability from 0 to 1", lambda value: 0 <= value <= 1),
    "weight_noise": _NOT_NEGATIVE,
    "q0": _NOT_NEGATIVE,
    "r0": ("a finite number", lambda value: abs(value) <= LARGEST),
    "step": ("a positive number", lambda value: 1 / LARGEST <= value <= LARGEST),
}


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A learning rule, a training set and a way to present it. A number may be text, such as "1/2"."""

    rule: str | None = None
    """A name from `RULES`, or G as an expression in the student's field x and the teacher's field z."""
    loss: str | None = None
    """In place of `rule`: a loss in x and z, whose rule is G = −∂loss/∂x."""
    alpha: float = math.nan
    """Examples per weight, or inf. It has no default."""
    eta: float | str = 1.0
    """The learning rate: a number, or an expression in t."""
    gamma: float = 0.0
    """Weight decay."""
    output_noise: float = 0.0
    """λ, the chance that an example's label is flipped."""
    weight_noise: float = 0.0
    """Σ, the standard deviation of the noise on the teacher's field."""
    mode: str = "online"
    order: str = "random"
    """How on-line learning presents the examples. Batch mode has no order."""
    batch_size: int = 1
    """Examples per on-line update."""
    q0: float = 1.0
    r0: float = 0.0
    step: float | None = None
    """Batch mode as gradient descent, with one update and this much time per epoch."""
    adaptive: bool = False
    """Adapt the rate after each epoch, starting from `eta`."""

    def __post_init__(self) -> None:
        rule, loss = checked_rule(self.rule, self.loss)
        if self.alpha is Scenario.alpha:
            raise InputError("alpha: missing; give the number of examples per weight, or inf")
        if self.adaptive not in (True, False):
            raise InputError(f"adaptive: expected true or false, got {quote(self.adaptive)}")
        numbers = ("alpha", "gamma", "output_noise", "weight_noise", "q0", "r0")
        checked = {name: _number(name, getattr(self, name)) for name in numbers} | {
            "rule": rule,
            "loss": loss,
            "eta": _rate(self.eta),
            "mode": _choice("mode", self.mode, MODES),
            "order": _choice("order", self.order, ORDERS),
            "batch_size": parse_count("batch_size", self.batch_size, 1, 10**6),
            "step": None if self.step is None else _number("step", self.step),
            "adaptive": bool(self.adaptive),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_combination()

    def _check_combination(self) -> None:
        if self.r0**2 > self.q0 * (1 + 1e-15):  # so that r0 = 0.1, q0 = 0.01 passes
            raise InputError(f"r0: expected r0² ≤ q0 = {self.q0:g}, got r0 = {self.r0:g}")
        if self.step is not None and self.mode != "batch":
            raise InputError(f"step: expected only in batch mode, got step = {self.step:g} in on-line mode")
        if self.mode == "batch":  # so that equal scenarios compare equal, in a list over modes and orders
            object.__setattr__(self, "order", "random")
            object.__setattr__(self, "batch_size", 1)

    def replace(self, **changes: Any) -> "Scenario":
        """A copy with other settings. A new `rule` displaces the `loss`, and the other way round."""
        if changes.keys() & {"rule", "loss"}:
            changes = {"rule": None, "loss": None} | changes
        return dataclasses.replace(self, **changes)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SCENARIO_FIELDS}

    def __repr__(self) -> str:
        changed = (item for item in self.as_dict().items() if item[1] != getattr(Scenario, item[0]))
        return f"Scenario({', '.join(f'{name}={value!r}' for name, value in changed)})"


SCENARIO_FIELDS = tuple(field.name for field in dataclasses.fields(Scenario))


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


def _number(name: str, value: object) -> float:
    number = parse_number(name, value)
    expected, holds = _RANGES[name]
    if not holds(number):
        raise InputError(f"{name}: expected {expected}, got {number:g}")
    return number + 0.0  # no negative zero


def _rate(eta: object) -> float | str:
    if isinstance(eta, str) and eta.strip().lower().lstrip("+-") not in ("inf", "nan"):
        constant = constant_value(parse("eta", eta, ("t",)))
        return " ".join(eta.split()) if constant is None else _number("eta", constant)
    return _number("eta", eta)


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    word = str(value).strip().lower()
    word = _OTHER_NAMES.get(word, word)
    if word not in choices:
        raise InputError(
            f"{name}: expected {' or '.join(choices)}, got {quote(value)}{suggestion(word, choices)}"
        )
    return word
