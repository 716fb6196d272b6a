"""Hidden units: the plateau before they specialise, and what reusing the data and on-line noise change."""

from dataclasses import replace

import numpy as np

from dynrep import engines
from dynrep.plots import caption, colour, key, panels, plot
from dynrep.theory import SIMULATION, Request, Scenario

from . import Drawing, curve_rows

_COMMITTEE = Scenario(rule="square", hidden=3, alpha=np.inf, eta=0.5, q0="[[0.1,0,0],[0,0.2,0],[0,0,0.3]]")
_STARTS = 1e-1, 1e-3, 1e-5
_SMALL_N, _SEEDS = 50, 12
_SOLVED = 1e-6
"""A training error below this has found the teacher. The poor minima are a thousand times higher."""


def plateau(request: Request) -> Drawing:
    times = np.linspace(0, 800, 401)
    curves = [engines.run(_COMMITTEE.replace(r0=r0), "infinite", request.at(times)) for r0 in _STARTS]
    with panels(columns=2, size=(3.8, 3.3)) as (figure, (errors, overlaps)):
        for index, curve in enumerate(curves):
            errors.plot(times, curve.Eg, color=colour(index))
        errors.set(xlabel="$t$", ylabel="$E_g$", yscale="log", ylim=(1e-5, 1), title="The plateau")
        overlaps.plot(times, curves[1].R.reshape(len(times), -1), color=colour(1), linewidth=1)
        overlaps.set(xlabel="$t$", ylabel="$R_{in}$", title="Each unit turns to one of the teacher's")
        keys = [key(f"R₀ = {r0:g}", color=colour(index)) for index, r0 in enumerate(_STARTS)]
        caption(figure, "Saad and Solla's committee: three erf units, α = ∞, η = 0.5", keys)
    return Drawing(figure, curve_rows(curves))


def plateau_alpha(request: Request) -> Drawing:
    student, end, curves = Scenario(rule="square", hidden=2, alpha=np.inf), 150, []
    theory = Request(np.linspace(0, end, 76), tol=0.03, seed=request.seed, threads=request.threads)
    simulation = replace(theory, times=np.linspace(0, end, 11), n=2048)
    alphas = 5, 10, np.inf
    for done, alpha in enumerate(alphas):
        for method, how in ("auto", theory), (SIMULATION, simulation):
            curves.append(engines.run(student.replace(alpha=alpha), method, how))
        request.progress((done + 1) / len(alphas))
    figure = plot(curves)
    figure.suptitle("Reused examples prolong the plateau: two erf units, η = 1")
    return Drawing(figure, curve_rows(curves))


def escape(request: Request) -> Drawing:
    student = Scenario(rule="square", hidden=2, activation="relu", alpha=5)
    learners = {
        "batch, ηh = 0.25": student.replace(mode="batch", step=0.25),
        "on-line, η = 0.1": student.replace(eta=0.1),
        "on-line, η = 1": student,
    }
    clock, rows = np.append(0, np.unique(np.geomspace(1, 1000, 90).round())), []  # ηt
    with panels(columns=len(learners), size=(3.1, 3.3), sharey=True) as (figure, axes):
        for panel, (name, scenario) in zip(axes, learners.items(), strict=True):
            one = Request(clock / float(scenario.eta), n=_SMALL_N, runs=1, threads=request.threads)
            seeds = range(request.seed, request.seed + _SEEDS)  # a seed fixes the data and the start
            runs = [engines.run(scenario, SIMULATION, replace(one, seed=seed)) for seed in seeds]
            solved = [bool(run.Et[-1] < _SOLVED) for run in runs]
            for run, found in zip(runs, solved, strict=True):
                panel.plot(clock[1:], run.Et[1:], color=colour(int(not found)), linewidth=0.8)
            panel.set(xlabel="$ηt$", ylabel="$E_t$", xscale="log", yscale="log", ylim=(_SOLVED, 2))
            panel.set_title(f"{name}: {sum(solved)} of {_SEEDS}")
            panel.label_outer()
            rows += [row | dict(run.settings) for run in runs for row in curve_rows([run])]
            request.progress(len(rows) / (len(learners) * _SEEDS * len(clock)))
        keys = [key("finds the teacher", color=colour(0)), key("does not", color=colour(1))]
        heading = (
            f"On-line noise leaves the minima that hold batch descent\ntwo ReLU units, α = 5, N = {_SMALL_N}"
        )
        caption(figure, f"{heading}; the same {_SEEDS} training sets and starts in each panel", keys)
    return Drawing(figure, rows)
