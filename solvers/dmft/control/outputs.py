"""From an ensemble's curves to an `Estimate`, with any fields and two-time functions."""

import numpy as np

from dynrep.theory import Array, Estimate, Indices, PerceptronModel, Snapshot, TwoTime

from ..scheme import Stop
from .endings import EVENTS, NOWHERE, Curves
from .ensemble import Ensemble


def estimate_of(model: PerceptronModel, ensemble: Ensemble, curves: Curves) -> Estimate:
    """`model` may have a decay that was left out of the runs."""
    plan, value, error = ensemble.plan, curves.value, curves.error
    request = plan.request
    clock = model.update.schedule.integral(request.times[: len(curves.places)])
    shrinkage, moved = (model.update.gamma - plan.model.update.gamma) * clock, clock > 0
    size = np.exp(value["log_Q"] / 2 - shrinkage)
    size_err = size * np.expm1(np.minimum(error["log_Q"], 100) / 2)
    cosine = np.clip(value["cosine"], -1, 1)
    student, means = model.student, model.metric.outputs[:2]
    values = {"Q": size**2, "R": size * cosine} | {name: model.metric.clip(value[name]) for name in means}
    errors = {"Q": size_err * (2 * size + size_err), "R": np.abs(cosine) * size_err + size * error["cosine"]}
    errors |= {name: error[name] for name in means}
    start: dict[str, Array | float] = {
        "Q": student.q0,
        "R": student.r0,
        "Et": model.fresh_error(student.r0, student.delta0),
    }
    values |= {name: np.where(moved, values[name], exact) for name, exact in start.items()}
    ending = {EVENTS[curves.stop]: curves.stop_time} if curves.stop in EVENTS else {}
    return Estimate(
        values,
        {name: moved * size for name, size in errors.items()},
        details={
            "steps": len(plan.job.times) - 1,
            "samples": plan.job.samples,
            "replicas": len(ensemble.runs),
        },
        events={**plan.findings.events, **ending},
        snapshots=_snapshots(ensemble, curves.places, shrinkage) if request.fields else (),
        two_time=_two_time(ensemble, curves.places, shrinkage, values["Q"]) if request.two_time else None,
        diverged_at=curves.stop_time if curves.stop is Stop.DIVERGED else None,
    )


def _snapshots(ensemble: Ensemble, places: Indices, shrinkage: Array) -> list[Snapshot]:
    rule = ensemble.plan.model.rule
    samples = [run.sample for run in ensemble.runs if run.sample]

    def snapshot(place: int, scale: float) -> Snapshot:
        x, y, z = np.concatenate([each[max(place, 0)] for each in samples], axis=1)
        x *= scale * (place != NOWHERE)
        return Snapshot.from_samples(
            x, y, z, breakpoints=rule.breakpoints(z), mirrored=ensemble.plan.model.mirrored
        )

    return [snapshot(place, scale) for place, scale in zip(places, np.exp(-shrinkage), strict=True)]


def _two_time(ensemble: Ensemble, places: Indices, shrinkage: Array, Q: Array) -> TwoTime:
    """C(t, t′) = J(t)·J(t′), and the response K(t, t′) of J(t) to a small push at t′ ≤ t."""
    correlations = [run.C for run in ensemble.runs if run.C is not None]
    responses = [run.K for run in ensemble.runs if run.K is not None]
    size = min(len(matrix) for matrix in [*correlations, *responses])
    rows = np.where((places == NOWHERE) | (places >= size), size, places)  # a row of zeros
    C, K = (
        np.pad(np.mean([matrix[:size, :size] for matrix in matrices], axis=0), (0, 1))[np.ix_(rows, rows)]
        for matrices in (correlations, responses)
    )
    lengths = np.sqrt(np.diag(C))
    scale = np.divide(np.sqrt(Q), lengths, out=np.zeros(len(Q)), where=lengths > 0)
    decay = np.exp(np.minimum(shrinkage - shrinkage[:, None], 0))
    return TwoTime(scale[:, None] * C * scale, np.tril(K * decay, -1) + np.eye(len(Q)))
