"""How far each approximation is from the exact curve, over α, rule and mode."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from dynrep import engines
from dynrep.plots import panels, quantity_symbol
from dynrep.solvers import AUTO
from dynrep.theory import MODES, Array, Curve, Request, Scenario, scenario_columns

from ..cases import APPROXIMATIONS, PAPER_ERRORS
from . import Drawing

RULES = ("hebbian", "perceptron", "adatron", "linear", "logistic")
ALPHAS = (0.5, 1.0, 2.0, 4.0, 8.0)
_TIMES = (0.5, 1, 2, 5, 10)
_TOL = 2e-3
_SHADES = LogNorm(2e-3, 0.3, clip=True)


def error_map(request: Request, rules: Sequence[str] = RULES, alphas: Sequence[float] = ALPHAS) -> Drawing:
    lines = list(itertools.product(MODES, rules))
    scenarios = [
        Scenario(rule=rule, mode=mode, alpha=alpha, eta=0.5, output_noise=0.2)
        for mode, rule in lines
        for alpha in alphas
    ]
    job, rows = Request(_TIMES, tol=_TOL, seed=request.seed, threads=request.threads), []
    for done, scenario in enumerate(scenarios, 1):
        exact = engines.run(scenario, AUTO, job)
        rows += [_row(exact, method, job) for method in APPROXIMATIONS]
        request.progress(done / len(scenarios))

    shape = len(PAPER_ERRORS), len(APPROXIMATIONS)
    with panels(*shape, size=(2.45, 2.9), sharex=True, sharey=True) as (figure, axes):
        for panel, (name, method) in zip(axes, itertools.product(PAPER_ERRORS, APPROXIMATIONS), strict=True):
            cells = [[row[f"{name}_gap"], row[f"{name}_gap_err"]] for row in rows if row["method"] == method]
            _draw_cells(panel, np.array(cells, float).reshape(len(lines), len(alphas), 2))
            panel.set_xticks(range(len(alphas)), [f"{alpha:g}" for alpha in alphas])
            panel.set_yticks(range(len(lines)), [f"{mode} {rule}" for mode, rule in lines])
            panel.axhline(len(rules) - 0.5, color="white", linewidth=3)
            panel.set(title=f"{method}: {quantity_symbol(name)}", xlabel="α")
            panel.label_outer()
        figure.suptitle(
            "Largest distance from the exact curve for t ≤ 10, in thousandths (η = ½, λ = 0.2, γ = 0)\n"
            "A dot is a distance within the two methods' numerical errors"
        )
    return Drawing(figure, rows)


def _row(exact: Curve, method: str, request: Request) -> dict[str, Any]:
    """The widest gaps, each with its time and its numerical error. They are None if the method fails."""
    row = {"kind": "gap", **scenario_columns(exact.scenario), "method": method, "exact_method": exact.method}
    row |= dict.fromkeys(f"{name}_gap{part}" for name in PAPER_ERRORS for part in ("", "_err", "_t"))
    curve, error = engines.attempt(exact.scenario, method, request)
    if error or not curve:
        return row | {"error": str(error)}
    for name in PAPER_ERRORS:
        gap, error_bound = curve.values[name] - exact.values[name], curve.errors[name] + exact.errors[name]
        widest = np.argmax(np.abs(gap))
        for part, column in ("", gap), ("_err", error_bound), ("_t", curve.t):
            row[f"{name}_gap{part}"] = float(column[widest])
    return row


def _draw_cells(axes: Axes, cells: Array) -> None:
    gaps = np.abs(cells[..., 0])
    axes.imshow(np.maximum(gaps, 1e-9), cmap="YlOrRd", norm=_SHADES, aspect="auto")
    for (line, column), gap in np.ndenumerate(gaps):
        unresolved = gap <= max(cells[line, column, 1], 5e-4)
        text = "fails" if np.isnan(gap) else "·" if unresolved else f"{1000 * gap:.0f}"
        ink = "white" if gap > 0.06 else "black"
        axes.text(column, line, text, ha="center", va="center", fontsize=8, color=ink)
    axes.tick_params(length=0)
