import math

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import dynrep
from dynrep import plots
from dynrep.cli.commands import curves as commands

HEBB = dynrep.Scenario(rule="hebbian", alpha=1, gamma=0.5, output_noise=0.2)


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_compare_draws_smooth_lines_through_markers_with_error_bars(cli, monkeypatch):
    figures = []
    monkeypatch.setattr(commands.Output, "draw", lambda self, figure: figures.append(figure()))
    cli("compare --rule hebbian --alpha 0.5,2 --n 200 --times 1,2,5,10 -o a.json --plot a.png")
    (axes,) = figures[0].axes
    theory, simulation = dynrep.load("a.json")[:2]
    smooth = [line for line in axes.lines if line.get_linestyle() != "None"]
    assert [len(line.get_xdata()) > 100 for line in smooth] == [True] * 4
    assert smooth[1].get_ydata()[-1] == pytest.approx(theory.Et[-1], abs=1e-6)
    markers, _, (bars,) = axes.containers[0]
    assert markers.get_ydata().tolist() == simulation.Eg.tolist()
    assert [np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()] == pytest.approx(simulation.Eg_err)
    assert legend(figures[0]) == [
        "α = 0.5",
        "α = 2",
        "$E_g$",
        "$E_t$",
        "hebbian (exact)",
        "simulation, N = 200",
    ]


def test_rival_theories_get_a_panel_for_each_error():
    figure = dynrep.plot([dynrep.solve(HEBB, [1, 2], method=method) for method in ("hebbian", "gaussian")])
    assert [axes.get_ylabel() for axes in figure.axes] == [f"$E_{name}$  (sign error)" for name in "gtv"]
    assert legend(figure) == ["hebbian (exact)", "gaussian (approximate)"]


def test_end_states_are_drawn_against_what_varies():
    curves = [dynrep.solve(HEBB.replace(alpha=alpha), [math.inf]) for alpha in (4, 1, 2)]
    (axes,) = dynrep.plot(curves).axes
    assert axes.get_xlabel() == "α"
    assert axes.lines[0].get_xydata().tolist() == sorted([c.scenario.alpha, c.Eg[0]] for c in curves)


def test_typed_text_is_never_mathtext():
    assert plots.labels.label({"rule": r"x # $\nonsense{$"}) == r"x # \$\nonsense{\$"
    with plots.panels() as (figure, (axes,)):
        axes.set_title(plots.labels.label({"rule": r"x # $\nonsense{$"}))
    assert plots.render(figure, "svg").startswith(b"<?xml")


def test_drawing_on_given_axes_leaves_global_state_alone():
    before = dict(dict.items(matplotlib.rcParams))
    axes, curve = Figure().subplots(), dynrep.solve(HEBB, [1, 2])
    plots.draw_curves(axes, [curve], ["Q"])
    assert axes.lines[0].get_ydata().tolist() == curve.Q.tolist()
    assert b"/Type3" not in plots.render(dynrep.plot(curve), "pdf")
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_fields_get_a_panel_for_each_time():
    fields = dynrep.fields(HEBB, [1, 5])
    figure = dynrep.plot([fields, dynrep.fields(HEBB, [1, 5], method="simulation", n=200)])
    assert [axes.get_title() for axes in figure.axes] == ["t = 1", "t = 5"]
    assert figure.axes[1].lines[1].get_ydata().tolist() == fields.minus[1].tolist()
    assert len(figure.axes[1].patches) == 2
