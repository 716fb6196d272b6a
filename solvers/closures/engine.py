"""Solving at finer and finer resolution, until two solutions agree within the tolerance."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dynrep.theory import Estimate, Model, Nodes, Progress, Request

from ..shared.budget import Budget, OutOfWork, schedule_refusal
from ..shared.coverage import can_collapse, closure_refusal
from .batch.equation import BatchFlow, may_pile_up
from .closure import Closure
from .estimate import estimate_from, is_within
from .online.equation import OnlineFlow
from .resolution import Resolution
from .stepping.history import Observables, Track
from .stepping.start import starting_order
from .stepping.stepper import March

ClosureFactory = Callable[[float, Resolution], Closure]
"""Makes the closure for one solution, given α."""

LEAST_ALPHA = 0.01
MOST_EPOCHS = 1e5
_GROWTH = 4.0
"""Of the work in one refinement: the unknowns and the steps each about double."""
_SHARE_FOR_DIVERGENCE = 0.15
"""Of the work left, once two solutions have diverged. Heavy tails can move the time at every refinement."""


def refusal(model: Model, request: Request) -> str | None:
    if reason := closure_refusal(model):
        return reason
    if model.delta0 == 0 and can_collapse(model):  # stuck fields keep each step to a thousandth of t
        return "it cannot start on the teacher in batch mode, with a rule that jumps at x = 0"
    if model.alpha < LEAST_ALPHA:
        return f"it needs alpha of at least {LEAST_ALPHA}"
    if request.times[-1] > MOST_EPOCHS * model.alpha:
        name = "the integral of eta" if model.batch else "t"
        return f"it needs {name} to stay under {MOST_EPOCHS:g} times alpha"
    return schedule_refusal(model, request)


def solve_with(closure: ClosureFactory, model: Model, request: Request) -> Estimate:
    budget, left, cost = Budget(), 1.0, 0.0

    def solve_at(resolution: Resolution, share: float) -> Track:
        """How many solutions it takes is not known, so each claims a `share` of the progress left."""
        nonlocal left, cost
        before, left, funds = left, left * (1 - share), budget.left

        def progress(done: float) -> None:
            request.progress(1 - before * (1 - share * done))

        track = solve_once(closure, model, request, resolution, progress, budget)
        cost = funds - budget.left
        return track

    resolution = Resolution.first_for(request.tol)
    fine, coarse = solve_at(resolution, 0.15), None
    if fine.most_signal > 5:  # the nodes were not graded for so small an Eg
        resolution = Resolution.at(resolution.spacing, _layer_of(fine, request.tol))
        fine = solve_at(resolution, 0.15)
    first_cost = cost
    while _GROWTH * cost < budget.left:
        finer = resolution.refined(_layer_of(fine, request.tol))
        if request.fields:
            finer = _fit_for_snapshots(model, finer, fine.at(request.times[request.times > 0]))
        try:
            coarse, fine, resolution = fine, solve_at(finer, 0.75), finer
        except OutOfWork:
            break
        estimate = estimate_from(fine, coarse, model, request, resolution, nodes_for(model, resolution))
        if math.isclose(fine.end, coarse.end, rel_tol=0.05) and is_within(request.tol, estimate):
            return estimate
        if max(fine.end, coarse.end) < math.inf:
            budget.left *= _SHARE_FOR_DIVERGENCE
    if coarse is None:  # no finer solution is affordable, so judge this one by a coarser
        budget.left = max(budget.left, first_cost)
        coarse = solve_at(resolution.coarsened(), 0.9)
    return estimate_from(fine, coarse, model, request, resolution, nodes_for(model, resolution))


def solve_once(
    closure: ClosureFactory,
    model: Model,
    request: Request,
    resolution: Resolution,
    progress: Progress,
    budget: Budget | None = None,
) -> Track:
    nodes = nodes_for(model, resolution)
    flow = (BatchFlow if model.batch else OnlineFlow)(
        model, nodes, closure(_saddle_alpha(model, request), resolution), resolution
    )
    start = starting_order(model, nodes, request.times, resolution.spacing)
    return March(flow, model, request, resolution.step_error, progress, budget or Budget()).run(start)


def nodes_for(model: Model, resolution: Resolution) -> Nodes:
    count, layer = resolution.node_count, resolution.layer
    if not model.rule.sign_only and not _nodes_fill_a_plane(model):
        # Such a rule can pull each field so close to its own z that only those with z ≈ 0 stay wrong.
        count, layer = count + 5, min(layer, 0.1 * resolution.spacing)
    if model.batch and model.rule.breakpoints(1.0).size and not _nodes_fill_a_plane(model):
        count *= 2  # no diffusion smooths what a breakpoint does as y varies
    y, z, weight, mirrored = model.teacher.nodes(count, model.rule, layer)
    # A rule may act on rare examples alone, so a node also counts by its share of ⟨G²⟩.
    activity = weight * np.nan_to_num(model.rule(0.0, z)) ** 2
    kept = np.maximum(weight, activity / (activity.sum() or 1.0)) > 1e-4 * resolution.step_error / weight.size
    return Nodes(y[kept], z[kept], weight[kept] / weight[kept].sum(), mirrored)


def _saddle_alpha(model: Model, request: Request) -> float:
    """On-line, ρ² is at most about t/α. For a huge α, 0 is nearer than a root lost in the mesh's error."""
    negligible = not model.batch and model.alpha > max(1e4, 300 * float(request.times[-1]))
    return math.inf if negligible else model.alpha


def _nodes_fill_a_plane(model: Model) -> bool:
    return bool(model.teacher.weight_noise) and not model.rule.sign_only


def _fit_for_snapshots(model: Model, resolution: Resolution, curve: Observables) -> Resolution:
    """Nodes so close that their distributions of x overlap, and sum to a smooth P±."""
    piles = model.batch and may_pile_up(model.rule)  # narrow ones, whose position varies with y
    wanted = min(
        max(math.ceil(6 * np.sinh(np.abs(curve.tilt).max(initial=1.0))), 40 * piles),
        24 if _nodes_fill_a_plane(model) else 150,
    )
    return replace(resolution, node_count=max(resolution.node_count, wanted))


def _layer_of(track: Track, tol: float) -> float:
    return 1 / min(max(track.most_signal, 1.0), 1 / tol)
