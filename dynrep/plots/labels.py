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
    Dataset,
    Metric,
    flat_settings,
    without_defaults,
    worth_naming,
)

Settings = Mapping[str, Any]

_SYMBOLS = {name: row.symbol for name, row in (SCENARIO_SETTINGS | REQUEST_SETTINGS).items()} | {"method": ""}
_LONGEST = 48
_ENTRIES = {"Q": "$Q_{ij}$  (bold: $i = j$)", "R": "$R_{in}$  (bold: $i = n$)", "a": "$a_i$", "b": "$b_i$"}
BEST = "best "
"""Before a tuned setting's name, it makes a quantity."""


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


def axis_label(curves: Sequence[Curve], quantities: Sequence[str]) -> str:
    """For an axis of errors, which ones, and what they measure; or the one other quantity."""
    first, symbols = quantities[0], ",  ".join(map(quantity_symbol, quantities))
    if first in Metric.outputs:
        return f"{symbols}  ({text(metric_title(curves[0]))})"
    if first.startswith(BEST):
        return BEST + symbol(first.removeprefix(BEST))
    if any(first in curve.values and curve.values[first].ndim > 1 for curve in curves):
        return _ENTRIES[first]
    return _SYMBOLS.get(first) or symbols


def text(value: Any, digits: int = 6) -> str:
    """A value as Matplotlib should show it. Typed text is never read as mathematics."""
    if isinstance(value, float):
        return "∞" if value == math.inf else f"{value:.{digits}g}"
    if isinstance(value, Dataset):
        value = f"{value.name} ({value.shape[0]} × {value.shape[1]})"
    words = " ".join(str(value).split())
    if len(words) > _LONGEST:  # expressions that are compared mostly differ at one end
        words = f"{words[: _LONGEST // 2]}…{words[1 - _LONGEST // 2 :]}"
    return words.replace("$", r"\$")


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
    labels = [_own_label({name: item.get(name) for name in differing}) for item in items]
    return label(worth_naming(shared, items)), labels


def _own_label(own: Settings) -> str:
    if own.get("hidden", 1) is None:  # its teacher and start then differ only by being spelled out
        return ", ".join(filter(None, ["no hidden layer", label(without_defaults(own))]))
    return label(own) or ", ".join(f"no {symbol(name)}" for name in own)


def _applicable(settings: Settings) -> Settings:
    unused = {"batch": ONLINE_ONLY, "online": BATCH_ONLY}.get(settings.get("mode", ""), ())
    return {name: value for name, value in flat_settings(settings).items() if name not in unused}
