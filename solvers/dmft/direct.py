"""Solving a job as it stands: plan, converge, and turn the ensemble into an Estimate."""

import numpy as np

from dynrep.theory import Array, Estimate, Model, Request, Snapshot, TwoTime, in_parallel

from .batch import batch_response
from .clock import learning_times, real_time
from .ensemble import Ensemble, converge
from .estimate import EG, ET, LOG_Q, SMALLEST_Q, overlap
from .plan import make_plan
from .replica import Job, Stop

COLLAPSE = "the weights fall to J = 0, where Eg and Et are ½ by convention"
UNDERFLOW = "Q is below 1e-250, and Eg and Et keep their last values"
_PROBED_REPLICAS = 4


def solve_directly(model: Model, request: Request) -> Estimate:
    times, places = learning_times(model, request.times)
    ensemble, summary = converge(make_plan(model, request, times), request)
    known = int(
        np.searchsorted(times, ensemble.plan.times[: summary.value.shape[1]].max(initial=-1), "right")
    )
    value, error = summary.value[:, :known], summary.error[:, :known]

    events, diverged_at = {}, None
    if known <= places[-1]:
        stop, time = _ending(ensemble)
        time = real_time(model, min(time, times[known]), float(request.times[-1]))
        if stop is Stop.DIVERGED:
            diverged_at, places = time, places[places < known]
        else:
            events[COLLAPSE if stop is Stop.COLLAPSED else UNDERFLOW] = time
            value, error = _continued(ensemble, stop, times, value, error)
    value, error = value[:, places], error[:, places]

    Q = np.where(value[LOG_Q] > np.log(SMALLEST_Q) + 1, np.exp(value[LOG_Q]), 0.0)
    Eg, Et = np.clip(value[EG:], 0, 1)
    at_start = times[places] == 0
    Q[at_start] = model.q0
    Q_err = Q * np.expm1(np.minimum(error[LOG_Q], 100))
    R, R_err = overlap(Q, Q_err, Eg, error[EG])
    R[at_start] = model.r0
    return Estimate(
        Q,
        R,
        Eg,
        Et,
        Q_err,
        R_err,
        Eg_err=error[EG],
        Et_err=error[ET],
        details={
            "steps": len(ensemble.grid.fine) - 1,
            "samples": ensemble.samples,
            "replicas": len(ensemble.fine),
        },
        events=events,
        snapshots=_snapshots(ensemble, places, known) if request.fields else (),
        two_time=_two_time(ensemble, places, known, Q) if request.two_time else None,
        diverged_at=diverged_at,
    )


def _ending(ensemble: Ensemble) -> tuple[Stop, float]:
    """Why the replicas stopped early, and when. If only the pilot did, the grid's end stands for it."""
    grid = ensemble.grid
    for replicas, nodes in ((ensemble.fine, grid.fine), (ensemble.coarse, grid.coarse)):
        if stopped := [replica for replica in replicas if replica.stop]:
            return stopped[0].stop or Stop.DIVERGED, float(
                np.median([nodes[len(each.R)] for each in stopped])
            )
    return ensemble.plan.stop or Stop.DIVERGED, float(grid.fine[-1])


def _continued(
    ensemble: Ensemble, stop: Stop, times: Array, value: Array, error: Array
) -> tuple[Array, Array]:
    """The curves after Q has vanished."""
    later, doubt = np.zeros((2, 3, len(times) - value.shape[1]))
    later[LOG_Q] = np.log(SMALLEST_Q)
    if stop is Stop.COLLAPSED:
        later[EG:] = 0.5
        unsettled = times[value.shape[1] :] < _latest_stop(ensemble)
        doubt[EG:, unsettled] = 0.5
    elif value.shape[1]:
        later[EG:] = value[EG:, -1:]
        doubt[EG:] = error[EG:, -1:] + np.ptp(value[EG:, -2:], axis=1, keepdims=True)
    else:
        later[EG:] = doubt[EG:] = 0.5
    return np.hstack([value, later]), np.hstack([error, doubt])


def _latest_stop(ensemble: Ensemble) -> float:
    nodes = np.r_[ensemble.grid.fine, np.inf]
    return float(max(nodes[len(replica.R)] for replica in ensemble.fine))


def _snapshots(ensemble: Ensemble, places: np.ndarray, known: int) -> list[Snapshot]:
    rule = ensemble.plan.model.rule
    kept = [replica.examples for replica in ensemble.fine if replica.examples]
    y, z = np.concatenate([each.y for each in kept]), np.concatenate([each.z for each in kept])
    breakpoints = rule.breakpoints(z)
    snapshots = {}
    for place in np.unique(places):
        node = ensemble.grid.nearest[min(place, known - 1)]
        x = np.concatenate([each.x[node] for each in kept]) if place < known else np.zeros(len(y))
        snapshots[place] = Snapshot.from_samples(x, y, z, breakpoints=breakpoints, mirrored=rule.odd)
    return [snapshots[place] for place in places]


def _two_time(ensemble: Ensemble, places: np.ndarray, known: int, Q: Array) -> TwoTime:
    """C(t, t′) = J(t)·J(t′), and the response K(t, t′) of J(t) to a small push at t′ ≤ t."""
    model, request, grid = ensemble.plan.model, ensemble.request, ensemble.grid
    correlations = [replica.C for replica in ensemble.fine if replica.C is not None]
    responses = [replica.K for replica in ensemble.fine if replica.K is not None]
    if model.batch:
        job = Job(grid.fine, 2 * grid.watched, ensemble.samples)
        responses = in_parallel(
            lambda index, report: batch_response(model, job, (request.seed, 1 + index), report),
            range(_PROBED_REPLICAS),
            request.threads,
            lambda _: request.progress(1.0),
        )
    size = min(len(matrix) for matrix in [*correlations, *responses])
    nodes = np.full(len(places), size)  # a row of zeros, once J has vanished
    nodes[places < known] = np.minimum(grid.nearest[places[places < known]], size)
    C, K = (
        np.pad(np.mean([matrix[:size, :size] for matrix in matrices], axis=0), (0, 1))[np.ix_(nodes, nodes)]
        for matrices in (correlations, responses)
    )
    scale = np.sqrt(np.divide(Q, np.diag(C), out=np.zeros(len(Q)), where=np.diag(C) > 0))
    return TwoTime(C * np.outer(scale, scale), np.tril(K))
