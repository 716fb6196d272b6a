"""Short names for curves: a title for what they share, and a label for what sets each apart."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from dynrep.theory import (
    BATCH_ONLY,
    LET_PREFIX,
    METRICS,
    ONLINE_ONLY,
    REQUEST_SETTINGS,
    SCENARIO_SETTINGS,
    Curve,
    Metric,
    flat_settings,
    without_defaults,
)

Settings = Mapping[str, Any]

_SYMBOLS = {name: row.symbol for name, row in (SCENARIO_SETTINGS | REQUEST_SETTINGS).items()} | {"method": ""}
_LONGEST = 48


def symbol(name: str) -> str:
    return _SYMBOLS.get(name) or name.removeprefix(LET_PREFIX)


def quantity_symbol(name: str) -> str:
    """A name of two letters has the second as a subscript, as in $E_g$."""
    return f"${name[0]}_{name[1]}$" if len(name) == 2 else f"${name}$"


def metric_title(curve: Curve) -> str:
    """What the errors measure. The losses of two rules are two metrics."""
    name, scenario = curve.metric.name, curve.scenario
    if name == "loss":
        return scenario.loss or f"loss of {scenario.rule}"
    return f"{name} error" if name in METRICS else name


def error_label(curve: Curve, quantities: Sequence[str] = ("Eg",)) -> str:
    """For an axis of errors: which ones, and what they measure."""
    symbols = ",  ".join(map(quantity_symbol, quantities))
    if not set(quantities) & set(Metric.outputs):
        return symbols
    return f"{symbols}  ({text(metric_title(curve))})"


def text(value: Any) -> str:
    """A value as Matplotlib should show it. Typed text is never read as mathematics."""
    if isinstance(value, float):
        return "∞" if value == math.inf else f"{value:.6g}"
    words = " ".join(str(value).split())
    return (words if len(words) <= _LONGEST else words[: _LONGEST - 1] + "…").replace("$", r"\$")


def label(settings: Settings) -> str:
    flat = flat_settings(settings)
    return ", ".join(_phrase(name, value) for name, value in flat.items() if value is not None)


def _phrase(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return name if value else f"not {name}"
    if _SYMBOLS.get(name) == "":
        return "on-line" if value == "online" else text(value)
    return f"{symbol(name)} = {text(value)}"


def title_and_labels(items: Sequence[Settings]) -> tuple[str, list[str]]:
    """The shared settings that are not defaults, and for each item those in which the items differ."""
    items = [_applicable(item) for item in items]
    names = dict.fromkeys(name for item in items for name in item)
    differing = [name for name in names if len({item[name] for item in items if name in item}) > 1]
    shared = {name: value for item in items for name, value in item.items() if name not in differing}
    labels = [label({name: item.get(name) for name in differing}) for item in items]
    return label(without_defaults(shared)), labels


def _applicable(settings: Settings) -> Settings:
    unused = {"batch": ONLINE_ONLY, "online": BATCH_ONLY}.get(settings.get("mode", ""), ())
    return {name: value for name, value in flat_settings(settings).items() if name not in unused}
