"""Which settings are tuned, and within what bounds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynrep.theory import (
    LET_PREFIX,
    Bounds,
    InputError,
    Scenario,
    check_names,
    flat_settings,
    parse_number,
    quote,
)

from ..settings import TUNING_BOUNDS, standard_key
from .search import MOST_SETTINGS


def checked_bounds(
    scenario: Scenario, over: str | Sequence[str], bounds: Mapping[str, Any], t_max: float
) -> Bounds:
    """The range of each setting in `over`: from `bounds`, or else its default."""
    names = [
        standard_key(str(name), scenario.let) for name in (over.split(",") if isinstance(over, str) else over)
    ]
    given = {standard_key(name, scenario.let): pair for name, pair in bounds.items()}
    ranges = {"t": (0.0, t_max), **TUNING_BOUNDS}
    for name, value in flat_settings({"let": scenario.let}).items():
        ranges[name] = (min(value / 10, value * 10), max(value / 10, value * 10))
    check_names(names or [""], ranges, "setting to tune")
    check_names(given, names, "tuned setting")
    for name, pair in given.items():
        if isinstance(pair, str) or np.shape(pair) != (2,):
            raise InputError(f"bounds: expected a low and a high end for {name}, got {quote(pair)}")
        low, high = (parse_number("bounds", value) for value in pair)
        signed = name.startswith(LET_PREFIX)
        if (
            not -math.inf < low < high < math.inf
            or (low < 0 and not signed)
            or (name == "t" and high > t_max)
        ):
            order = f"{'-inf <' if signed else '0 ≤'} low < high"
            limit = f"≤ t_max = {t_max:g}" if name == "t" else "< inf"
            raise InputError(f"bounds: expected {order} {limit} for {name}, got {low:g} and {high:g}")
        ranges[name] = (low, high)
    for name in names:
        if name.startswith(LET_PREFIX) and ranges[name] == (0, 0):
            raise InputError(f"bounds: a constant of 0 suggests no range; give one for {name}")
    if len(set(names) - {"t"}) > MOST_SETTINGS:
        raise InputError(
            f"expected at most {MOST_SETTINGS} settings to tune besides t, got {', '.join(names)}"
        )
    if "t" in names and not 0 < ranges["t"][1] < math.inf:
        raise InputError(f"t_max: expected a finite number above 0 to tune t, got {t_max:g}")
    if "eta" in names and isinstance(scenario.eta, str):
        raise InputError(f"eta: expected a number to tune, got the schedule {scenario.eta}")
    return {name: ranges[name] for name in ranges if name in names}
