"""Figures 1 and 2 of Coolen and Mace (1999), with the exact curves added to the second."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dynrep import engines
from dynrep.plots import caption, colour, dashes, draw_fields, key, panels, quantity_symbol, smooth_times
from dynrep.theory import SIMULATION, Curve, Fields, Request, Scenario, scenario_columns

from ..cases import FIGURE_1, FIGURE_2
from . import Drawing, curve_rows

_END = 10.0
_SMOOTH = smooth_times(np.array([0.0, _END]), 61)
_MARKED = np.arange(_END + 1)
_MARKERS: dict[str, dict[str, Any]] = {
    "Eg": {"marker": "s"},
    "Et": {"marker": "o", "markerfacecolor": "white"},
}
_NAMES = {"perceptron": "Perceptron, η = ½", "adatron": "AdaTron, η = 3/2"}


def figure1(request: Request) -> Drawing:
    methods, rows = ("hebbian", "gaussian"), []
    with panels(columns=2, size=(3.8, 3.3), sharey=True) as (figure, axes):
        for panel, (gamma, scenarios) in zip(axes, FIGURE_1.items(), strict=True):
            curves = [_run(one, method, request) for one in scenarios for method in methods]
            _draw_errors(panel, curves)
            panel.set_title(f"γ = {gamma:g}")
            panel.label_outer()
            rows += curve_rows(curves)
        keys = _keys(scenarios, "exact", "conditionally Gaussian")
        caption(figure, "On-line Hebbian learning, η = 1, λ = 0.2", keys)
    return Drawing(figure, rows)


def figure2(request: Request) -> Drawing:
    methods, rows = ("dmft", "large-alpha", SIMULATION), []
    with panels(2, 2, size=(3.9, 3.1)) as (figure, axes):
        for row, (rule, scenarios) in enumerate(FIGURE_2.items()):
            left, right = axes[2 * row : 2 * row + 2]
            curves = [_run(one, method, request) for one in scenarios for method in methods]
            fields = [Fields.from_curve(_run(scenarios[-1], one, request, fields=True)) for one in methods]
            _draw_errors(left, curves)
            field_keys = draw_fields(right, fields, _END)
            right.legend(handles=field_keys[:2], loc="upper left")
            left.set_title(_NAMES[rule])
            right.set_title(f"{_NAMES[rule]}, α = {scenarios[-1].alpha:g}, t = {_END:g}")
            rows += curve_rows(curves) + [record for one in fields for record in _field_rows(one)]
            request.progress((row + 1) / len(FIGURE_2))
        keys = _keys(scenarios, "exact (dmft)", "large-α approximation")
        keys += [
            key(f"simulated {quantity_symbol(name)}", linestyle="", **look) for name, look in _MARKERS.items()
        ]
        field_keys[-1].set_label("simulated $P^\\pm$")
        caption(
            figure, f"On-line learning, λ = 0.2: theory against N = {request.n:,}", [*keys, field_keys[-1]]
        )
    return Drawing(figure, rows)


def _run(scenario: Scenario, method: str, like: Request, fields: bool = False) -> Curve:
    times = _END if fields else _MARKED if method == SIMULATION else _SMOOTH
    return engines.run(scenario, method, Request(times, fields=fields, seed=like.seed, threads=like.threads))


def _draw_errors(axes: Axes, curves: Sequence[Curve]) -> None:
    """A colour for each α; exact theory solid, approximations dashed, simulations as markers."""
    alphas = sorted({curve.scenario.alpha for curve in curves})
    for curve in curves:
        tint = colour(alphas.index(curve.scenario.alpha))
        for name, look in _MARKERS.items():
            if curve.method == SIMULATION:
                axes.plot(curve.t, curve.values[name], color=tint, linestyle="", zorder=3, **look)
            else:
                axes.plot(curve.t, curve.values[name], color=tint, linestyle=dashes(not curve.exact), lw=1)
    for name in _MARKERS:
        low, *_, high = sorted(curve.values[name][-1] for curve in curves)
        axes.plot([1.025 * _END] * 2, [low, high], color="0.4", linewidth=0.7)
        axes.text(1.04 * _END, (low + high) / 2, quantity_symbol(name), va="center")
    axes.set(xlabel="$t$", ylabel="error", xlim=(0, 1.12 * _END), ylim=(-0.012, 0.52))


def _keys(scenarios: Sequence[Scenario], exact: str, approximate: str) -> list[Any]:
    keys = [key(f"α = {scenario.alpha:g}", color=colour(index)) for index, scenario in enumerate(scenarios)]
    return [*keys, key(exact), key(approximate, linestyle=dashes(1))]


def _field_rows(fields: Fields) -> list[dict[str, Any]]:
    curve, names = fields.curve, ("x", "width", "P_plus", "P_minus")
    shared = {
        "kind": "fields",
        **scenario_columns(curve.scenario),
        "method": curve.method,
        "exact": curve.exact,
    }
    bins = np.column_stack([fields.x[0], np.diff(fields.edges[0]), fields.plus[0], fields.minus[0]])
    return [shared | {"t": _END} | dict(zip(names, values, strict=True)) for values in bins.tolist()]
