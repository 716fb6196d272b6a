"""The observables of one run at its output times."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Model

from .data import Task, inner, length
from .learner import Learner, OutOfRange, StudentState, Tick
from .packed.screening import GROUP, rough_fields

_LOSSES_AT_ONCE = 2**12  # a loss by quadrature takes a hundred times the memory of its arguments


class Reading(NamedTuple):
    values: dict[str, float]
    """The observables, as in equations (4), (5) and (9)."""
    gain: float
    student: StudentState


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
    """`student.weights`·ξ for each example."""
    return task.examples.fields(student.weights) if student.fields is None else student.fields


def training_loss(model: Model, x: Array, z: Array, Q: Array | float) -> Array:
    """What batch learning descends: the mean loss over the last axis of x, plus γQ/2."""
    pieces = math.ceil(x.size / _LOSSES_AT_ONCE)
    xs, zs = (np.array_split(values.ravel(), pieces) for values in np.broadcast_arrays(x, z))
    losses = np.concatenate(list(map(model.rule.loss, xs, zs))).reshape(x.shape)
    loss: Array = losses.mean(axis=-1) + model.update.gamma * Q / 2
    return loss


def _read_together(task: Task, waiting: Sequence[tuple[StudentState, float]]) -> Iterator[Reading]:
    unknown = [student.weights for student, _ in waiting if student.fields is None]
    screened = iter(rough_fields(task.examples, unknown) if unknown else ())
    parts = np.reshape([_along_and_across(task, student) for student, _ in waiting], (-1, 2))
    signs = np.sign([student.scale for student, _ in waiting])
    errors = task.model.generalisation_error(signs * parts[:, 0], (signs * parts[:, 1]) ** 2).tolist()
    for (student, gain), (along, across), Eg in zip(waiting, parts.tolist(), errors, strict=True):
        fields = next(screened) if student.fields is None else student.fields
        Et = _training_error(np.sign(student.scale) * fields, task.examples.z, student.above)
        norm = student.size * math.hypot(along, across)
        yield Reading({"Q": norm * norm, "R": student.size * along, "Eg": Eg, "Et": Et}, gain, student)


def _along_and_across(task: Task, student: StudentState) -> tuple[float, float]:
    """The weights' component along the teacher, and the length of the rest."""
    weights = student.weights.astype(np.float64)
    along = inner(weights, task.teacher)
    return along, length(weights - along * task.teacher)


def _training_error(x: Array, z: Array, above: Array | None) -> float:
    """Prob(xz < 0), where a product of exactly 0 is half an error unless `above` knows better."""
    margins = x * z
    ties = margins == 0
    errors = np.count_nonzero(margins < 0) + np.count_nonzero(ties) / 2
    if above is not None:
        errors += np.sum((0.5 - above[ties]) * np.sign(z[ties]))
    return float(errors / len(z))
