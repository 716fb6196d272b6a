"""From an ensemble's curves to an `Estimate`, with any fields and two-time functions."""

import numpy as np

from dynrep.theory import Array, Estimate, Indices, Snapshot, TwoTime, UnitModel

from ..scheme import Stop
from .endings import NOWHERE, Curves, event_of
from .ensemble import Ensemble
from .grid import last_changes
from .observables import cosine_names

_CHECKED_TIMES = 4


def estimate_of(model: UnitModel, ensemble: Ensemble, curves: Curves) -> Estimate:
    """`model` may have a decay that was left out of the runs."""
    plan, request = ensemble.plan, ensemble.plan.request
    clock = model.update.schedule.integral(request.times[: len(curves.places)])
    shrinkage = (model.update.gamma - plan.model.update.gamma) * clock
    moved = last_changes(model.update, request.times)[: len(clock)] > 0
    values, errors = _in_own_units(model, curves, shrinkage)
    for name, error in _quadrature_errors(model, values).items():
        errors[name] = errors[name] + error
    for name, exact in _start(model).items():
        values[name][~moved] = exact
    for error in errors.values():
        error[~moved] = 0
    snapshots = _snapshots(ensemble, curves.places, shrinkage, values) if request.fields else ()
    for arrays in values, errors:
        arrays["R"] = arrays["R"][:, None] if model.teacher.fields > 1 else arrays["R"][:, 0]
        if not model.student.has_threshold:
            del arrays["b"]
    event = event_of(model, curves.stop)
    return Estimate(
        values,
        errors,
        details={
            "steps": len(plan.job.times) - 1,
            "samples": plan.job.samples,
            "replicas": len(ensemble.runs),
        },
        events={**plan.findings.events, **({event: curves.stop_time} if event else {})},
        snapshots=snapshots,
        two_time=_two_time(ensemble, curves.places, shrinkage, values["Q"]) if request.two_time else None,
        diverged_at=curves.stop_time if curves.stop is Stop.DIVERGED else None,
    )


def _in_own_units(
    model: UnitModel, curves: Curves, shrinkage: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The values and their errors, with R as [time, teacher field]."""
    value, error, means = curves.value, curves.error, model.metric.outputs
    size = np.exp(value["log_Q"] / 2 - shrinkage)
    size_err = size * np.expm1(np.minimum(error["log_Q"], 100) / 2)
    cosine, cosine_err = (np.array([each[name] for name in cosine_names(model)]) for each in (value, error))
    cosine = np.clip(cosine, -1, 1)
    values = {"Q": size**2, "R": (size * cosine).T} | {name: model.metric.clip(value[name]) for name in means}
    errors = {"Q": size_err * (2 * size + size_err), "R": (np.abs(cosine) * size_err + size * cosine_err).T}
    return values | {"b": value["b"]}, errors | {name: error[name] for name in (*means, "b")}


def _quadrature_errors(model: UnitModel, values: dict[str, Array]) -> dict[str, Array]:
    """Of Eg and Ev: the largest change that a finer quadrature makes, at a few of the times."""
    if model.has_closed_errors or not len(values["Q"]):
        return {}
    some = np.unique(np.linspace(0, len(values["Q"]) - 1, _CHECKED_TIMES).astype(int))
    R, found = values["R"][some], {}
    state = R, np.maximum(values["Q"][some] - (R**2).sum(axis=1), 0), values["b"][some]
    for name, error in ("Eg", model.generalisation_error), ("Ev", model.fresh_error):
        scale = model.metric.scale(values[name])
        found[name] = scale * np.max(np.abs(error(*state, level=2) - error(*state)) / scale[some])
    return found


def _start(model: UnitModel) -> dict[str, Array | float]:
    student = model.student
    state = student.R0[0], student.delta0, student.b0
    fresh = dict.fromkeys(("Et", "Ev"), model.fresh_error(*state))
    return {"Q": student.q0, "R": student.R0[0], "Eg": model.generalisation_error(*state), **fresh}


def _snapshots(
    ensemble: Ensemble, places: Indices, shrinkage: Array, values: dict[str, Array]
) -> list[Snapshot]:
    model = ensemble.plan.model
    times = last_changes(model.update, ensemble.plan.request.times)
    samples = [run.sample for run in ensemble.runs if run.sample]

    def snapshot(index: int, place: int) -> Snapshot:
        x, y, z = np.concatenate([each[max(place, 0)] for each in samples], axis=1)
        x = np.full(len(x), values["b"][index]) if place == NOWHERE else x * np.exp(-shrinkage[index])
        rule = model.rule.at(times[index], values["Q"][index], values["R"][index, 0])
        return Snapshot.from_samples(x, y, z, breakpoints=rule.breakpoints(z), mirrored=model.mirrored)

    return [snapshot(index, place) for index, place in enumerate(places)]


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
