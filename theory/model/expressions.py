"""The settings that are typed as expressions: their names, their variables and their checks."""

import re
from collections.abc import Collection, Mapping

from ..compiler.constants import with_constants
from ..compiler.functions import SPELLINGS
from ..compiler.syntax import STATE, parse, quote, suggestion, symbols_in
from ..errors import InputError

RULES = {
    "hebbian": "sgn(z)",
    "perceptron": "sgn(z)*theta(-x*z)",
    "adatron": "sgn(z)*abs(x)*theta(-x*z)",
    "linear": "sgn(z) - x",
    "logistic": "sgn(z)/(1 + exp(x*sgn(z)))",
    "hinge": "sgn(z)*theta(1 - x*sgn(z))",
    "square": "z - x",
}
LOSSES = {
    "hebbian": "-x*sgn(z)",
    "perceptron": "max(0, -x*sgn(z))",
    "adatron": "min(0, x*sgn(z))^2/2",
    "linear": "(1 - x*sgn(z))^2/2",
    "logistic": "log(1 + exp(-x*sgn(z)))",
    "hinge": "max(0, 1 - x*sgn(z))",
    "square": "(x - z)^2/2",
}
"""The loss of each named rule."""
METRICS = ("sign", "square", "loss")
_OTHER_NAMES = {"hebb": "hebbian", "adaline": "linear"}

ACTIVATIONS = {"erf": "erf(x/sqrt(2))", "tanh": "tanh(x)", "relu": "relu(x)"}

MAX_UNITS = MAX_FIELDS = 64
"""Of a student and of a teacher. A solver may cover fewer."""
FIELDS = tuple(f"y{n}" for n in range(1, MAX_FIELDS + 1))

VARIABLES = {
    "rule": ("x", "z", *STATE),
    "loss": ("x", "z", *STATE),
    "eta": STATE,
    "teacher": ("y", *FIELDS),
    "metric": ("x", "z"),
    "activation": ("x",),
    "spectrum": ("k",),
    "teacher_spectrum": ("k",),
}
NAMES: dict[str, Collection[str]] = {"rule": RULES, "metric": METRICS, "activation": ACTIVATIONS}


def checked_rule(rule: object, loss: object, constants: Collection[str]) -> tuple[str | None, str | None]:
    """The rule or the loss, whichever was given. A named loss is the rule of that name."""
    if (rule is None) == (loss is None):
        given = "neither" if rule is None else "both"
        raise InputError(
            f"rule: expected a rule ({', '.join(RULES)} or an expression) or a loss, got {given}"
        )
    text = checked_text(*(("rule", rule) if loss is None else ("loss", loss)), constants, RULES)
    return (text, None) if loss is None or text in RULES else (None, text)


def checked_text(option: str, value: object, constants: Collection[str], names: Collection[str] = ()) -> str:
    """One of `names` in its standard spelling, or a tidied expression."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{option}: expected text, got {quote(value)}")
    text = " ".join(str(value).split())
    if (name := _OTHER_NAMES.get(text.lower(), text.lower())) in names:
        return name
    if option == "activation" and name in SPELLINGS:
        text = f"{name}(x)"
    elif names and name.isalpha() and len(name) > 2 and text not in constants:
        variables = " and ".join(VARIABLES[option][:2])
        advice = suggestion(name, names) or f"; expected {', '.join(names)} or an expression in {variables}"
        raise InputError(f"{option}: unknown name {quote(text)}{advice}")
    if option == "teacher":
        _check_fields(text)
    used = symbols_in(parse(option, text, (*VARIABLES[option], *constants)))
    if clashes := used & set(VARIABLES[option]) & set(constants):
        raise InputError(f"let: {min(clashes)} already has a meaning in {option}; choose another name")
    return text


def symbols_of(option: str, value: object, constants: Collection[str]) -> set[str]:
    """The variables and constants that a setting uses."""
    if not _is_expression(option, value):
        return set()
    return symbols_in(parse(option, str(value), (*VARIABLES[option], *constants)))


def expanded(option: str, text: str, constants: Mapping[str, float]) -> str:
    """A setting's text without named constants."""
    if not _is_expression(option, text):
        return text
    return with_constants(option, text, VARIABLES[option], constants)


def field_count(teacher: str) -> int:
    """M: the highest n of any yn."""
    return max(map(int, re.findall(r"\by([1-9]\d{0,8})\b", teacher, re.ASCII)), default=1)


def _is_expression(option: str, value: object) -> bool:
    return isinstance(value, str) and value not in NAMES.get(option, ())


def _check_fields(teacher: str) -> None:
    if field_count(teacher) > MAX_FIELDS:
        raise InputError(f"teacher: expected at most {MAX_FIELDS} fields, got y{field_count(teacher)}")
    if re.search(r"\by\b", teacher, re.ASCII) and re.search(r"\by\d", teacher, re.ASCII):
        raise InputError(f"teacher: expected either y or y1, y2, …, got both in {quote(teacher)}")
