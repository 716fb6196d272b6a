"""From what is typed in the page to its jobs, labels and command. The command line's own reader does it."""

import math
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynrep.theory import Array, InputError, Scenario, check_names, flat_settings, without_defaults

from ...plots import View, label, spans_decades, symbol, title_and_labels, varying_setting
from ...settings import ACCURACY
from ...work import read_work
from ..jobs import without_files
from ..limits import Limits, at_most
from .form import DRAWING, ROWS

MOST_CURVES = 7
"""There are as many colours."""
MOST_POINTS = 60
"""Scenarios at a single time, each of which is a point."""
_MOST_RANGES = 6
"""A range is written out before its length is judged, and a view could hold thousands of them."""
_SMOOTH = 101
"""Times that make a line look smooth."""


def plan(view: Any, limits: Limits) -> dict[str, Any]:
    """`view` has the text of each control that is not empty. Nothing is compiled or solved here."""
    if not isinstance(view, Mapping) or not all(isinstance(text, str) for text in view.values()):
        raise InputError('expected a JSON object of texts, such as {"rule": "perceptron", "alpha": "1,2"}')
    view = without_files(view)
    check_names(view, ROWS, "setting")
    at_most("the number of ranges", sum(text.count(":") // 2 for text in view.values()), _MOST_RANGES)
    drawing = View.read(show=view.get("show"), log=view.get("log"))
    work = read_work(
        {name: _as_option(name, view[name]) for name in view if name not in DRAWING}, most=MOST_POINTS
    )
    at_most("the number of methods", len(work.methods), 1)
    times = work.request.times
    at_most("the number of times", len(times), limits.times)
    settings = [flat_settings(scenario.as_dict()) for scenario in work.scenarios]
    against = varying_setting(settings) if len(times) == 1 else None
    title, labels = title_and_labels([{k: v for k, v in each.items() if k != against} for each in settings])
    at_most("the number of curves", len(set(labels)), MOST_CURVES)
    fields = _has_fields(work.scenarios, times, limits)
    stepped = any(scenario.step for scenario in work.scenarios)  # nothing changes between the steps
    return {
        "command": _command(view),
        "title": ", ".join(filter(None, [title, against and label({"t": float(times[0])})])),
        "notes": work.notes,
        "show": drawing.show,
        "log": drawing.log,
        "kind": "fields" if fields else "curve",
        "method": work.methods[0],
        "accuracy": {name: getattr(work.request, name) for name in ACCURACY if name in view},
        "times": times,
        "line_times": times if stepped else _subdivided(times, limits.field_times if fields else _SMOOTH),
        "against": against and symbol(against),
        "cases": [
            {"scenario": without_defaults(scenario.as_dict()), "label": name, "at": each.get(against or "")}
            for scenario, name, each in zip(work.scenarios, labels, settings, strict=True)
        ],
    }


def _as_option(name: str, text: str) -> Any:
    """As the command line hands it over."""
    kind = ROWS[name].kind.type
    return [text] if kind == "object" else {"true": True}.get(text, text) if kind == "boolean" else text


def _command(view: Mapping[str, str]) -> str:
    words = ["dynrep", "compare" if "simulate" in view else "curve"]
    for name, row in ROWS.items():
        if name in view and name != "simulate":
            words += [f"--{name.replace('_', '-')}", *[view[name]] * (row.kind.type != "boolean")]
    return shlex.join([*words, "--plot", "curves.png"])


def _has_fields(scenarios: Sequence[Scenario], times: Array, limits: Limits) -> bool:
    """Whether the second chart shows the fields. A network's shows its overlaps."""
    fitting = 1 < len(times) <= limits.field_times and math.isfinite(times[-1])
    return fitting and not any(scenario.hidden for scenario in scenarios)


def _subdivided(times: Array, most: int) -> Array:
    """The same times, with as many more between them as `most` allows."""
    finite = times[np.isfinite(times)]
    if len(finite) < 2:
        return times
    space = np.geomspace if spans_decades(finite) else np.linspace
    parts = max((most - 1) // (len(finite) - 1), 1)
    return np.union1d(space(finite[:-1], finite[1:], parts + 1)[1:-1], times)
