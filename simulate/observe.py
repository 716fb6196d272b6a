"""The observables of one run at its output times."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Metric, Model, Rule, SignError

from .data import Task, inner, length
from .learner import Learner, OutOfRange, StudentState, Tick, margin
from .packed.screening import GROUP, rough_fields

_LOSSES_AT_ONCE = 2**12  # a loss by quadrature takes a hundred times the memory of its arguments


class Reading(NamedTuple):
    values: dict[str, Array | float]
    """The observables, as in equations (4), (5) and (9)."""
    gain: float
    student: StudentState


def value_shapes(model: Model) -> dict[str, tuple[int, ...]]:
    """The values that a result holds, with their shapes at one time."""
    R = () if model.teacher.fields == 1 else (1, model.teacher.fields)
    shapes: dict[str, tuple[int, ...]] = {"Q": (), "R": R, "Eg": (), "Et": (), "Ev": ()}
    return shapes | {"b": ()} if model.student.has_threshold else shapes


def readings(task: Task, learner: Learner, times: Array, tick: Tick) -> Iterator[Reading]:
    """Learn, and read at each time. If OutOfRange is raised, it comes after the readings before it."""
    waiting: list[tuple[StudentState, float]] = []
    try:
        for t in times.tolist():
            learner.advance(t, tick)
            waiting.append((learner.student(), learner.gain))
            if len(waiting) == GROUP:
                yield from _read_together(task, waiting)
                waiting = []
                tick(t)
    except OutOfRange:
        yield from _read_together(task, waiting)
        raise
    yield from _read_together(task, waiting)


def fields_for(task: Task, student: StudentState) -> Array:
    """x for each example, in the unit of `student.weights`."""
    return task.examples.fields(student.weights) + student.bias if student.fields is None else student.fields


def training_loss(rule: Rule, gamma: float, x: Array, z: Array, Q: Array | float) -> Array:
    """What batch learning descends: the mean loss over the last axis of x, plus γQ/2."""
    pieces = math.ceil(x.size / _LOSSES_AT_ONCE)
    xs, zs = (np.array_split(values.ravel(), pieces) for values in np.broadcast_arrays(x, z))
    losses = np.concatenate(list(map(rule.loss, xs, zs))).reshape(x.shape)
    loss: Array = losses.mean(axis=-1) + gamma * Q / 2
    return loss


def _read_together(task: Task, waiting: Sequence[tuple[StudentState, float]]) -> Iterator[Reading]:
    if not waiting:
        return
    model, students = task.model, [student for student, _ in waiting]
    parts = np.array([_along_and_across(task, student) for student in students])
    along, across = parts[:, :-1], parts[:, -1]
    # An error that ignores the size of x stays right where that size underflows.
    units = np.array(
        [math.copysign(1, one.scale) if model.metric.scale_free else one.size for one in students]
    )
    overlaps = units[:, None] * along, (units * across) ** 2, units * [one.bias for one in students]
    with np.errstate(all="ignore"):  # an error that overflows is reported with the curve
        Eg = model.generalisation_error(*overlaps)
        Ev = Eg if model.teacher == model.teacher.clean else model.fresh_error(*overlaps)
    for index, x in enumerate(_fields_for_metric(task, students)):
        student, gain = waiting[index]
        norm, R = student.size * math.hypot(*parts[index].tolist()), student.size * along[index]
        Et = _training_error(model.metric, units[index] * x, task.examples.z, student.above)
        values = {"Q": norm * norm, "R": R, "Eg": Eg[index], "Et": Et, "Ev": Ev[index], "b": student.b}
        yield Reading(values, gain, student)


def _fields_for_metric(task: Task, students: Sequence[StudentState]) -> Iterator[Array]:
    """Screening is right only in the signs of the products with the bits, and serves where they suffice."""
    model = task.model
    if not model.metric.scale_free or model.student.has_threshold or model.teacher.mean:
        return (fields_for(task, student) for student in students)
    unknown = [student.weights for student in students if student.fields is None]
    screened = iter(rough_fields(task.examples, unknown) if unknown else ())
    return (next(screened) if student.fields is None else student.fields for student in students)


def _along_and_across(task: Task, student: StudentState) -> list[float]:
    """The weights' components along the teacher's vectors, and then the length of the rest."""
    rest, parts = student.weights.astype(np.float64), []
    for vector in task.teacher:
        parts.append(inner(rest, vector))
        rest -= parts[-1] * vector
    return [*parts, length(rest)]


def _training_error(metric: Metric, x: Array, z: Array, above: Array | None) -> float:
    """The mean error. A stuck field counts on both sides of its place, for the time that it spends there."""
    if isinstance(metric, SignError) and above is None:  # counting is several times faster than the formula
        margins = x * z
        return float(np.count_nonzero(margins < 0) + np.count_nonzero(margins == 0) / 2) / len(z)
    errors = metric(x, z)
    if above is not None:
        stuck = above != 0.5
        low, high = (metric(x[stuck] + side * margin(x[stuck]), z[stuck]) for side in (-1, 1))
        errors[stuck] = low + above[stuck] * (high - low)
    return float(errors.mean())
