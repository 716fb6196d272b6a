"""Solving at finer and finer resolution, until two solutions agree within the tolerance."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Estimate, Model, Nodes, Progress, Request

from .batch import BatchFlow, may_pile_up
from .closure import Closure
from .march import COLLAPSED, March
from .normal import with_normal_fields
from .online import OnlineFlow
from .resolution import Resolution
from .start import starting_order
from .track import Observables, Track

ClosureFactory = Callable[[float, Resolution], Closure]
"""Makes the closure for one solution, given α."""

LEAST_ALPHA = 0.01
MOST_EPOCHS = 1e5
_MOST_EFFORT = 4e7  # a few seconds: a solution that cost more is not refined again


def refusal(model: Model, request: Request) -> str | None:
    end = float(request.times[-1])
    if model.order not in ("random", "batch"):
        return "it assumes random order"
    if model.alpha < LEAST_ALPHA:
        return f"it needs alpha of at least {LEAST_ALPHA}"
    clock, name = (model.schedule.integral(end), "the integral of eta") if model.batch else (end, "t")
    if clock > MOST_EPOCHS * model.alpha:
        return f"it needs {name} to stay under {MOST_EPOCHS:g} times alpha"
    return None


def solve_with(closure: ClosureFactory, model: Model, request: Request, cost: int = 1) -> Estimate:
    """`cost` is the time that a step takes with this closure, relative to the simplest one."""
    resolution = Resolution.first_for(request.tol)
    coarse = solve_once(closure, model, request, resolution, _part_of(request.progress, 1.0, 0.1))
    if coarse.most_signal > 5:  # the nodes were not graded for so small an Eg
        resolution = Resolution.at(resolution.spacing, _layer_of(coarse, request.tol))
        coarse = solve_once(closure, model, request, resolution, _part_of(request.progress, 0.9, 0.1))
    left = 0.8
    while True:
        resolution = resolution.refined(_layer_of(coarse, request.tol))
        if request.fields:
            resolution = _fit_for_snapshots(model, resolution)
        fine = solve_once(closure, model, request, resolution, _part_of(request.progress, left, 0.75 * left))
        times = request.times[request.times <= _end_of(fine)]
        errors = _errors(coarse, fine, model, times, resolution.step_error)
        if _is_within(request.tol, errors, fine.at(times)) or cost * fine.effort > _MOST_EFFORT:
            return _estimate(fine, errors, model, request, resolution)
        coarse, left = fine, left / 4


def solve_once(
    closure: ClosureFactory, model: Model, request: Request, resolution: Resolution, progress: Progress
) -> Track:
    nodes = nodes_for(model, resolution)
    start = starting_order(model, nodes, request.times, resolution.spacing)
    flow = (BatchFlow if model.batch else OnlineFlow)(
        model, nodes, closure(model.alpha, resolution), resolution
    )
    return March(flow, model, request, resolution.step_error, progress).run(start)


def nodes_for(model: Model, resolution: Resolution) -> Nodes:
    nodes = model.teacher.nodes(resolution.node_count, model.rule, resolution.layer)
    if model.batch and may_pile_up(model.rule) and nodes.y.size <= 5 * resolution.node_count:
        # No diffusion smooths a pile of fields that changes its side of a breakpoint as y varies.
        nodes = model.teacher.nodes(2 * resolution.node_count, model.rule, resolution.layer)
    kept = nodes.weight > 1e-4 * resolution.step_error / nodes.y.size
    return Nodes(nodes.y[kept], nodes.z[kept], nodes.weight[kept] / nodes.weight[kept].sum(), nodes.mirrored)


def _fit_for_snapshots(model: Model, resolution: Resolution) -> Resolution:
    """Nodes so close that their distributions of x overlap, and sum to a smooth P±."""
    most = 24 if model.teacher.weight_noise and not model.rule.sign_only else 150
    return replace(resolution, node_count=max(resolution.node_count, min(round(6 / resolution.layer), most)))


def _layer_of(track: Track, tol: float) -> float:
    return 1 / min(max(track.most_signal, 1.0), 1 / tol)


def _part_of(progress: Progress, left: float, share: float) -> Progress:
    """The number of refinements is not known, so each claims only a `share` of the work that is `left`."""
    return lambda done: progress(1 - left + share * done)


def _end_of(track: Track) -> float:
    return math.inf if track.diverged_at is None else track.diverged_at


def _errors(coarse: Track, fine: Track, model: Model, times: Array, step_error: float) -> dict[str, Array]:
    """The change from the coarser solution.

    It may vanish by chance, so look a little earlier too, and add what a single step is allowed.
    """
    nearby = np.minimum(np.outer([1.0, 0.9, 0.8], times), _end_of(coarse)).ravel()
    before, after = coarse.at(nearby), fine.at(nearby)

    def change(name: str) -> Array:
        return np.asarray(
            np.abs(getattr(after, name) - getattr(before, name)).reshape(3, -1).max(axis=0) + step_error
        )

    now, log_change = fine.at(times), np.minimum(change("log_norm"), 10.0)
    errors = {
        "Q": now.Q * np.expm1(2 * log_change),
        "R": np.abs(now.R) * np.expm1(log_change) + np.exp(now.log_norm) * math.pi * change("Eg"),
        "Eg": change("Eg"),
        "Et": change("Et") + fine.coast.doubt * (times > fine.times[-1]),
        "q": change("q"),
    }
    # Near the time at which J reaches 0, the two may disagree on whether it has.
    normal, also_normal = _is_normal(model, fine, times), _is_normal(model, coarse, times)
    at_zero = {"Q": 0.0, "R": 0.0, "Eg": 0.5, "Et": 0.5, "q": 1.0}
    return {
        name: np.select(
            [normal & also_normal, normal | also_normal],
            [0.0, abs(getattr(now, name) - at_zero[name])],
            error,
        )
        for name, error in errors.items()
    }


def _is_within(tol: float, errors: dict[str, Array], values: Observables) -> bool:
    """Eg and Et must meet `tol`; q, and Q for each factor of e¹⁰ that it moves, ten times that."""
    with np.errstate(invalid="ignore"):
        Q_error = errors["Q"] / values.Q / np.maximum(np.abs(values.log_norm) / 5, 1.0)
    return not any(
        (error > tol).any() for error in (errors["Eg"], errors["Et"], errors["q"] / 10, Q_error / 10)
    )


def _estimate(
    track: Track, errors: dict[str, Array], model: Model, request: Request, resolution: Resolution
) -> Estimate:
    times, nodes = request.times[: errors["Q"].size], nodes_for(model, resolution)
    values = track.at(times)
    snapshots = track.snapshots + track.snapshots[-1:] * times.size
    estimate = Estimate(
        values.Q, values.R, values.Eg, values.Et.clip(0.0, 1.0),
        errors["Q"], errors["R"], errors["Eg"], errors["Et"],
        q=values.q,
        series={"residual": values.residual},
        details={"spacing": resolution.spacing, "nodes": nodes.y.size, "steps": len(track.times) - 1},
        events=track.events,
        snapshots=snapshots[: times.size],
        diverged_at=track.diverged_at,
    )  # fmt: skip
    collapsed = times > track.events.get(COLLAPSED, math.inf)
    Q, R = np.where(collapsed, 0.0, model.q0), np.where(collapsed, 0.0, model.r0)
    return with_normal_fields(estimate, _is_normal(model, track, times), Q, R, model, nodes)


def _is_normal(model: Model, track: Track, times: Array) -> NDArray[np.bool_]:
    """Whether nothing has been learned yet, or J has come to 0."""
    return np.logical_or(model.schedule.integral(times) == 0, times > track.events.get(COLLAPSED, math.inf))
