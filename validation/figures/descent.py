"""Four pictures of batch against on-line learning, each from a real run of a small linear student."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynrep.plots import caption, colour, draw_trajectory, key, panels
from dynrep.simulate import Trajectory, trajectory
from dynrep.theory import Array, Request, Scenario, scenario_columns

from . import Drawing

_N = 8
_STUDENT = Scenario(rule="linear", alpha=3, eta=0.2, gamma=0.2, output_noise=0.2, q0=4)
_SETTING = f"linear rule, N = {_N}, α = 3, γ = 0.2, λ = 0.2"


def batch_descent(request: Request) -> Drawing:
    steps = {"small steps, ηh = 0.1": 0.5, "large steps, ηh = 0.6": 3.0}
    scenarios = [_STUDENT.replace(mode="batch", step=step) for step in steps.values()]
    runs = trajectory(scenarios, t_max=70, n=_N, seed=request.seed)
    return _side_by_side("Batch learning descends the gradient", list(steps), runs)


def jitter(request: Request) -> Drawing:
    scenarios = [_STUDENT.replace(eta=eta) for eta in (0.05, 0.2)]
    runs = trajectory(scenarios, t_max=180, n=_N, seed=request.seed)
    titles = [
        f"η = {run.scenario.eta:g}: jitter {run.jitter:.2g}, {run.uphill_share:.0%} uphill" for run in runs
    ]
    return _side_by_side("On-line learning in random order jitters about the minimum", titles, runs)


def limit_cycle(request: Request) -> Drawing:
    cyclic = _STUDENT.replace(order="cyclic")
    scenarios = {
        "cyclic, η = 0.2": cyclic,
        "cyclic, η = 0.1": cyclic.replace(eta=0.1),
        "shuffled, η = 0.2": cyclic.replace(order="shuffled"),
    }
    runs = trajectory(list(scenarios.values()), t_max=636, t_min=600, n=_N, seed=request.seed)
    endings = [f"a cycle of diameter {run.diameter:.2g}" if run.limit_cycle else "no cycle" for run in runs]
    titles = [f"{name}: {ending}" for name, ending in zip(scenarios, endings, strict=True)]
    return _side_by_side("A fixed order ends in a limit cycle (the last 12 of 212 epochs)", titles, runs)


def example_gradients(request: Request) -> Drawing:
    (run,) = trajectory(_STUDENT.replace(mode="batch"), t_max=70, n=_N, seed=request.seed)
    moments, rows = {"far from the minimum they agree": 0, "at the minimum they cancel": len(run.t) - 1}, []
    with panels(columns=2, size=(3.5, 3.6)) as (figure, axes):
        for panel, (name, point) in zip(axes, moments.items(), strict=True):
            updates = run.example_updates(point)
            mean = updates.mean(axis=0)
            for arrows, tint, width in (updates, colour(0), 0.004), (mean[None], colour(1), 0.013):
                tails = np.zeros(len(arrows))
                panel.quiver(
                    tails, tails, *arrows.T, color=tint, width=width, angles="xy", scale_units="xy", scale=1
                )
            panel.update_datalim(updates)
            panel.autoscale_view()
            panel.set_aspect("equal", adjustable="datalim")
            panel.set(xlabel="first main direction", ylabel="second main direction")
            panel.set_title(name)
            rows += _rows("example", run, updates, t=np.full(len(updates), run.t[point]))
            rows += _rows("mean", run, mean[None], t=run.t[[point]])
        keys = [
            key("one example's\nupdate", color=colour(0)),
            key("their mean: minus\nthe gradient", color=colour(1), lw=3),
        ]
        caption(figure, f"Single examples give noisy estimates of the gradient\n{_SETTING}", keys)
    return Drawing(figure, rows)


def _side_by_side(heading: str, titles: Sequence[str], runs: Sequence[Trajectory]) -> Drawing:
    landscape, rows = runs[0].landscape, []  # the runs differ only in how they learn, so they share it
    height = 3.0 * min(np.ptp(landscape.v) / np.ptp(landscape.u), 1.5) + 1.1
    with panels(columns=len(runs), size=(3.5, height), sharex=True, sharey=True) as (figure, axes):
        for panel, title, run in zip(axes, titles, runs, strict=True):
            keys = draw_trajectory(panel, run)
            panel.set(title=title, aspect="equal")
            panel.label_outer()
            starts = np.isin(np.arange(len(run.t)), run.epoch_starts)
            rows += _rows("path", run, run.path, t=run.t, training_loss=run.loss, epoch_start=starts)
        caption(figure, f"{heading}\n{_SETTING}", keys)
    grid = np.stack(np.meshgrid(landscape.u, landscape.v), axis=-1).reshape(-1, 2)
    return Drawing(figure, rows + _rows("landscape", runs[0], grid, training_loss=landscape.loss.ravel()))


def _rows(kind: str, run: Trajectory, points: Array, **columns: Any) -> list[dict[str, Any]]:
    shared = {"kind": kind, **scenario_columns(run.scenario), "n": run.n, "seed": run.seed}
    columns = {"u": points[:, 0], "v": points[:, 1]} | columns
    records = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [shared | dict(zip(columns, record, strict=True)) for record in records]
