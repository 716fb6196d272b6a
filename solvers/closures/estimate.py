"""An engine's answer, with its errors, from two solutions of different resolution."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Estimate, Model, Nodes, Request, generalisation_error

from ..shared.snapshots import normal_snapshot
from .resolution import Resolution
from .stepping.history import COLLAPSED, ROOTLESS, Track


def estimate_from(
    fine: Track, coarse: Track, model: Model, request: Request, resolution: Resolution, nodes: Nodes
) -> Estimate:
    times = request.times[request.times <= fine.end]
    values = fine.at(times)
    clocks = model.schedule.integral(times)
    unmoved = clocks == 0
    collapsed, also_collapsed = (times > track.events.get(COLLAPSED, math.inf) for track in (fine, coarse))
    # Two solutions may cross at any one time, so look a little earlier too, and add what one step may err.
    earlier = model.schedule.time_at(np.outer([0.9, 0.8], clocks), float(request.times[-1]))
    nearby = np.minimum(np.append(times, earlier), coarse.end)
    before, after = coarse.at(nearby), fine.at(nearby)

    def change(name: str) -> Array:
        gaps = np.abs(getattr(after, name) - getattr(before, name)).reshape(3, -1).max(axis=0)
        if name == "Et":  # it converges erratically at a breakpoint, so it answers for all times
            gaps = np.maximum(
                gaps, 0.7 * gaps.max(initial=0.0, where=~(unmoved | collapsed | also_collapsed))
            )
        return np.asarray(gaps + resolution.step_error)

    log_change = np.minimum(change("log_norm"), 10.0)
    estimate = Estimate(
        Q=values.Q,
        R=values.R,
        Eg=values.Eg,
        Et=values.Et.clip(0.0, 1.0),
        Q_err=values.Q * np.expm1(2 * log_change),
        R_err=np.abs(values.R) * np.expm1(log_change) + np.exp(values.log_norm) * math.pi * change("Eg"),
        Eg_err=change("Eg"),
        Et_err=change("Et") + fine.coast.doubt * (times > fine.times[-1]),
        q=values.q,
        series={"residual": values.residual, "q_err": change("q")},
        details={"spacing": resolution.spacing, "nodes": nodes.y.size, "steps": len(fine.times) - 1},
        events=fine.events,
        snapshots=(fine.snapshots + fine.snapshots[-1:] * times.size)[: times.size],
        diverged_at=fine.diverged_at,
    )
    estimate = _with_normal_fields(estimate, unmoved, model.q0, model.r0, model, nodes)
    at_zero = _with_normal_fields(estimate, collapsed | also_collapsed, 0.0, 0.0, model, nodes)
    if (collapsed == also_collapsed).all():
        return at_zero
    # One solution has reached J = 0 at a time when the other has not, so either may be right.
    errors = {
        f"{name}_err": getattr(at_zero, f"{name}_err")
        + (collapsed != also_collapsed) * np.abs(getattr(estimate, name) - getattr(at_zero, name))
        for name in ("Q", "R", "Eg", "Et")
    }
    return replace(at_zero, **errors)


def is_within(tol: float, estimate: Estimate) -> bool:
    """Eg and Et must meet `tol`. ln Q may err ten times as much for each 10 in it, and q by 0.005."""
    Q = np.maximum(estimate.Q, 1e-300)
    log_error = estimate.Q_err / Q / np.maximum(np.abs(np.log(Q)) / 10, 1.0)
    too_large = np.maximum.reduce([estimate.Eg_err, estimate.Et_err, log_error / 10]) > tol
    if ROOTLESS not in estimate.events:  # where a root vanishes, q has an infinite slope
        too_large |= estimate.series["q_err"] > max(10 * tol, 0.005)
    return not too_large.any()


def _with_normal_fields(
    estimate: Estimate, when: NDArray[np.bool_], Q: float, R: float, model: Model, nodes: Nodes
) -> Estimate:
    """`estimate`, with the exact values of a student that knows nothing of the data at the times `when`."""
    if not when.any():
        return estimate
    overlap, Delta = np.array(R), np.array(max(Q - R * R, 0.0))
    exact: dict[str, Array | float] = {
        "Q": Q,
        "R": R,
        "Eg": generalisation_error(np.array(Q), overlap),
        "Et": model.teacher.fresh_error(overlap, Delta),
        "q": min(R * R / Q, 1.0) if Q else 1.0,
        **dict.fromkeys(("Q_err", "R_err", "Eg_err", "Et_err"), 0.0),
    }
    snapshot = normal_snapshot(nodes, R * nodes.y, np.full(nodes.y.size, np.sqrt(Delta)))
    columns: dict[str, Any] = {name: np.where(when, exact[name], getattr(estimate, name)) for name in exact}
    return replace(
        estimate,
        **columns,
        series={name: np.where(when, 0.0, values) for name, values in estimate.series.items()},
        snapshots=[snapshot if when[k] else kept for k, kept in enumerate(estimate.snapshots)],
    )
