"""What is learned and how. A field of `Scenario` is all that any interface needs to offer a setting."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..compiler.constants import Constants, read_constants
from ..compiler.syntax import STATE, constant_value, parse
from ..data.columns import read_positive
from ..data.dataset import read_dataset
from ..errors import InputError
from ..numerics.arrays import Array
from . import start
from .expressions import (
    ACTIVATIONS,
    MAX_FIELDS,
    MAX_UNITS,
    METRICS,
    NAMES,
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
_ARRAY = start.array_of(_FINITE, _FINITE)

_WITHOUT_A_LAYER = {"teacher": "y", "r0": 0.0}
"""What these become if they are not given. With hidden units they stay None, and follow K, M and q0."""

DATA_SETTINGS = ("data", "target", "positive", "standardize")
"""A scenario with `data` reads a file when it is built."""
_GIVEN_BY_DATA = (
    *("teacher", "teacher_hidden", "clusters", "spectrum", "teacher_spectrum"),
    *("output_noise", "weight_noise", "label_noise"),
)


def read_rate(name: str, value: object, constants: Collection[str] = ()) -> Any:
    if isinstance(value, str) and value.strip().lower().lstrip("+-") not in ("inf", "nan"):
        constant = constant_value(parse(name, value, (*VARIABLES[name], *constants)))
        return " ".join(value.split()) if constant is None else _NOT_NEGATIVE.read(name, constant)
    return _NOT_NEGATIVE.read(name, value)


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
        slider=Slider("Examples per weight", 0.2, 8, 0.1),
    )
    eta: float | str = setting(
        1.0,
        Kind("number"),
        "The learning rate: a number, or an expression in t, Q and R.",
        "η",
        slider=Slider("Learning rate", 0.05, 2, 0.05),
    )
    gamma: float = setting(
        0.0, _NOT_NEGATIVE, "Weight decay.", "γ", slider=Slider("Weight decay", 0, 2, 0.02)
    )
    output_noise: float = setting(
        0.0,
        number(0, 1, "a probability from 0 to 1"),
        "The chance that a label is flipped (lambda).",
        "λ",
        slider=Slider("Output noise", 0, 0.5, 0.01),
    )
    weight_noise: float = setting(
        0.0,
        _NOT_NEGATIVE,
        "The size of the Gaussian noise on the teacher's weights (Sigma).",
        "Σ",
        slider=Slider("Weight noise", 0, 2, 0.05),
    )
    mode: str = setting("online", choice(MODES, _OTHER_NAMES), "The mode of learning.", "")
    order: str = setting(
        "random", choice(ORDERS, _OTHER_NAMES), "The order of on-line examples.", "", mode="online"
    )
    batch_size: int = setting(1, count(1, 10**6), "Examples per on-line update.", "batch size", mode="online")
    q0: float | str = setting(
        1.0,
        start.array_of(_NOT_NEGATIVE, _FINITE),
        "Q at the start: a number for the diagonal, or a matrix such as [[1,0],[0,2]].",
        "Q₀",
    )
    r0: float | str | None = setting(
        None,
        _ARRAY,
        "R at the start: a number for the diagonal, or a row for each unit and a column for each teacher "
        "field, as in [[0.1,0.2]]. By default 0, or with hidden units an uneven diagonal near 0.1*sqrt(q0).",
        "R₀",
    )
    step: float | None = setting(
        None,
        number(1 / LARGEST, LARGEST, "a positive number"),
        "Batch steps of this finite size in t, in place of gradient flow.",
        mode="batch",
    )
    adaptive: bool = setting(False, FLAG, "Adapt the rate after each epoch (simulator only).")
    teacher: str | None = setting(
        None,
        Kind("string"),
        f"The clean label: an expression in y, or in y1 to y{MAX_FIELDS}. "
        "By default y, or with hidden units a network of as many.",
    )
    label_noise: float = setting(
        0.0,
        _NOT_NEGATIVE,
        "The size of the Gaussian noise that is added to a label (sigma).",
        "σ",
        slider=Slider("Label noise", 0, 1, 0.05),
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
    b0: float | str = setting(
        0.0, _ARRAY, "The threshold b at the start: a number, or one for each unit, as in [1,-1].", "b₀"
    )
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
    hidden: int | None = setting(None, count(1, MAX_UNITS), "The number of hidden units (K).", "K")
    activation: str = setting(
        "erf",
        Kind("string"),
        f"A hidden unit's function: {', '.join(ACTIVATIONS)} or an expression in x. erf is erf(x/sqrt(2)).",
        "",
    )
    teacher_hidden: int | None = setting(
        None, count(1, MAX_FIELDS), "A teacher that is the sum of this many hidden units (M).", "M"
    )
    a0: float | str = setting(
        1.0, _ARRAY, "The output weights at the start: a number, or one for each unit, as in [1,-1].", "a₀"
    )
    head_eta: float = setting(0.0, _NOT_NEGATIVE, "The output weights' learning rate, as a multiple of eta.")
    spectrum: str = setting(
        "1",
        Kind("string"),
        "The inputs' eigenvalues: an expression in the rank k, from 0 to 1, up to a factor.",
    )
    teacher_spectrum: str = setting(
        "1", Kind("string"), "The mean square of the teacher's weights at the rank k, up to a factor."
    )
    data: Any = setting(  # noqa: RUF009
        None, Kind("string"), "Your own examples, in place of a teacher: a CSV, TSV or .npz file.", ""
    )
    target: str | None = setting(
        None, Kind("string"), "The column of the data that holds the labels. By default y."
    )
    positive: str | None = setting(
        None,
        Kind("string", read_positive),
        "The labels of the positive class, as in [0,2,4]. All others are negative.",
    )
    standardize: bool = setting(False, FLAG, "Give each column of the data unit variance.")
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
        )
        for name in ("teacher", "metric", "activation", "spectrum", "teacher_spectrum"):
            if (text := getattr(self, name)) != SCENARIO_SETTINGS[name].default:
                vars(self)[name] = checked_text(name, text, let, NAMES.get(name, ()))
        check_values(self, SCENARIO_SETTINGS)
        self._fill_defaults()
        if self.mode == "batch":  # so that equal scenarios compare equal, in a list over modes and orders
            vars(self).update({name: SCENARIO_SETTINGS[name].default for name in ONLINE_ONLY})
        elif misplaced := without_defaults({name: getattr(self, name) for name in BATCH_ONLY}):
            name, value = misplaced.popitem()
            raise InputError(f"{name}: expected only in batch mode, got {name} = {value} in on-line mode")
        self._check_combinations()
        self._check_start()
        if self.data is not None:
            data, target = read_dataset(self.data, self.target, self.positive)
            vars(self).update(data=data, target=target)

    def _fill_defaults(self) -> None:
        implied: dict[str, Any] = {}
        if self.data is not None:
            vars(self).update(teacher=None if self.teacher == "y" else self.teacher)
        elif self.teacher is None and self.committee_size is None:
            implied["teacher"] = _WITHOUT_A_LAYER["teacher"]
        if self.hidden is None:
            given = {name: getattr(self, name) for name in ("q0", "r0", "a0", "b0")}
            vars(self).update({n: start.for_one_unit(v) for n, v in given.items() if isinstance(v, str)})
            if self.r0 is None:
                implied["r0"] = _WITHOUT_A_LAYER["r0"]
        vars(self).update(implied, _implied=tuple(implied))

    def _check_start(self) -> None:
        Q, *_ = self.start
        if self.spherical and not (Q.diagonal() > 0).all():
            raise InputError("spherical: it keeps the length of J, so it needs q0 > 0")

    def _check_combinations(self) -> None:
        if self.data is None:
            for name in DATA_SETTINGS:
                if getattr(self, name) is not SCENARIO_SETTINGS[name].default:
                    raise InputError(f"{name}: it describes a data set; give data as well")
        else:
            for name in without_defaults({name: getattr(self, name) for name in _GIVEN_BY_DATA}):
                raise InputError(
                    f"{name}: data brings its own inputs, labels and noise; give one or the other"
                )
        if self.hidden is None:
            needless = ("a0", "head_eta", *["activation"] * (self.teacher_hidden is None))
            for name in without_defaults({name: getattr(self, name) for name in needless}):
                raise InputError(f"{name}: it needs a hidden layer; give hidden as well")
        if self.teacher_hidden is not None and self.teacher is not None:
            raise InputError("teacher_hidden: it takes the place of a typed teacher; give one or the other")
        if self.clusters is not None and self.teacher != "y":
            raise InputError("clusters: they take the place of a teacher; give one or the other")
        if self.clusters is not None and (self.spectrum, self.teacher_spectrum) != ("1", "1"):
            raise InputError("clusters: their inputs are isotropic; give clusters or a spectrum")
        if self.clusters is not None and self.weight_noise:
            raise InputError("weight_noise: clusters have no teacher; use label_noise or output_noise")
        if self.batch_share < 1 and self.step is None:
            raise InputError("batch_share: it needs steps of finite size; give step as well")
        for name in ("rule", "loss", "eta") if self.units * self.fields > 1 else ():
            if self.units > 1 and (used := self.symbols(name) & {"Q", "R"}):
                raise InputError(f"{name}: {min(used)} is not one number when there are several units")
            if "R" in self.symbols(name):
                raise InputError(f"{name}: R is not one number when the teacher has several fields")
        if self.metric == "loss" and (self.symbols("rule") | self.symbols("loss")) & set(STATE):
            raise InputError("metric: the loss changes with t, Q or R here; type a metric in x and z")

    @property
    def units(self) -> int:
        """K, which is 1 without a hidden layer."""
        return self.hidden or 1

    @property
    def committee_size(self) -> int | None:
        """The number of the teacher's hidden units, if it has any."""
        like_the_student = self.teacher is None and self.clusters is None and self.data is None
        return self.teacher_hidden or (self.hidden if like_the_student else None)

    @property
    def fields(self) -> int:
        """M: the number of the teacher's fields."""
        return self.committee_size or field_count(self.teacher or "y")

    @property
    def start(self) -> tuple[Array, Array, Array, Array]:
        """`q0`, `r0`, `a0` and `b0` in full: [K, K], [K, M], [K] and [K]."""
        Q = start.self_overlaps(self.q0, self.units)
        R = start.teacher_overlaps(self.r0, Q, self.fields)
        return Q, R, start.vector("a0", self.a0, self.units), start.vector("b0", self.b0, self.units)

    @property
    def overlaps(self) -> tuple[float, ...]:
        """The first unit's `r0`, for each field of the teacher."""
        return tuple(self.start[1][0].tolist())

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
        changes = dict.fromkeys(vars(self)["_implied"]) | changes
        return dataclasses.replace(self, **changes)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SCENARIO_SETTINGS}

    @property
    def expressions(self) -> frozenset[tuple[str, str]]:
        """The settings that have to be compiled, as (name, text)."""
        typed = {name: value for name, value in without_defaults(self.as_dict()).items() if name in VARIABLES}
        return frozenset((name, self.text(name)) for name, value in typed.items() if isinstance(value, str))

    def __repr__(self) -> str:
        changed = without_defaults(self.as_dict())
        return f"Scenario({', '.join(f'{name}={value!r}' for name, value in changed.items())})"


SCENARIO_SETTINGS = settings_of(Scenario)
ONLINE_ONLY = tuple(name for name, row in SCENARIO_SETTINGS.items() if row.mode == "online")
BATCH_ONLY = tuple(name for name, row in SCENARIO_SETTINGS.items() if row.mode == "batch")


def without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """All but the scenario's settings that have their default values."""
    implied = {} if settings.get("hidden") else _WITHOUT_A_LAYER
    return {
        name: value
        for name, value in settings.items()
        if name not in SCENARIO_SETTINGS
        or value not in (default := SCENARIO_SETTINGS[name].default, implied.get(name, default))
    }
