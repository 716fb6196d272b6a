"""The curves after a run has ended early: J diverged, vanished or came to rest."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Q_LIMIT, Array

from .ensemble import Ensemble
from .estimate import EG, ET, LOG_Q, SMALLEST_Q, Summary
from .replica import Indices, Stop

EVENTS: dict[Stop | None, str] = {
    Stop.COLLAPSED: "the weights fall to J = 0, where Eg and Et are ½ by convention",
    Stop.UNDERFLOWED: "Q is below 1e-250, and Eg and Et are extrapolated",
}
NO_NODE = -1
_COLLAPSE_DOUBT = 1.1  # a run stops a little before J vanishes


class Course(NamedTuple):
    """ln Q, Eg and Et at the times asked for, or at those before Q diverged."""

    value: Array
    error: Array
    nodes: Indices  # [time]: the watched node that has its fields; NO_NODE once J has vanished
    stop: Stop | None = None
    stop_time: float = 0.0


def complete(ensemble: Ensemble, summary: Summary, times: Array) -> Course:
    reached = ensemble.plan.times[: summary.value.shape[1]]
    known = np.searchsorted(reached, times[times <= reached[-1]])
    known = known[np.logical_and.accumulate(summary.value[LOG_Q, known] <= np.log(Q_LIMIT))]
    course = Course(summary.value[:, known], summary.error[:, known], ensemble.grid.nearest[known])
    later = times[len(known) :]
    if not len(later):
        return course
    stop, stop_times = _stops(ensemble)
    course = course._replace(stop=stop, stop_time=min(float(np.median(stop_times)), later[0]))
    if stop is Stop.DIVERGED:
        return course

    if stop is Stop.COLLAPSED:
        value, error = (
            np.outer([np.log(SMALLEST_Q), 0.5, 0.5], np.ones(len(later))),
            np.zeros((3, len(later))),
        )
        # A J that still points away from the labels may be passing close by 0, which no step resolves.
        passing = (summary.value[EG, -1] - 0.5) * np.sign(ensemble.plan.model.teacher.signal) > 0.25
        error[EG:, passing | (later < _COLLAPSE_DOUBT * stop_times.max())] = 0.5
    else:
        value, error = _extrapolate(ensemble, summary, reached, later)
    if stop is Stop.UNDERFLOWED:
        value[LOG_Q] = np.log(SMALLEST_Q)
    node = ensemble.grid.nearest[len(reached) - 1] if stop is Stop.SETTLED else NO_NODE
    return course._replace(
        value=np.hstack([course.value, value]),
        error=np.hstack([course.error, error]),
        nodes=np.r_[course.nodes, np.full(len(later), node)],
    )


def _stops(ensemble: Ensemble) -> tuple[Stop, Array]:
    """Why the replicas stopped, and when. If only the pilot did, the grid's end stands for it."""
    grid = ensemble.grid
    for replicas, nodes in ((ensemble.fine, grid.fine), (ensemble.coarse, grid.coarse)):
        crossings = [np.flatnonzero(each.Delta + each.R**2 > Q_LIMIT) for each in replicas]
        if diverged := [nodes[crossing[0]] for crossing in crossings if len(crossing)]:
            return Stop.DIVERGED, np.array(diverged)
        if stopped := [(each.stop, nodes[len(each.R)]) for each in replicas if each.stop]:
            return stopped[0][0], np.array([time for _, time in stopped])
    return ensemble.plan.stop or Stop.DIVERGED, grid.fine[-1:]


def _extrapolate(ensemble: Ensemble, summary: Summary, reached: Array, later: Array) -> tuple[Array, Array]:
    """J no longer turns. Fields that pile up at x = 0 can still leave it, which goes on lowering Et.

    They are knocked off by each other's kicks, so 1/Et grows linearly. Where their own kicks carry them
    across, Et falls exponentially. The gap between the two laws counts as error.
    """
    model = ensemble.plan.model
    earlier = max(int(np.searchsorted(reached, 0.7 * reached[-1], side="right")) - 1, 0)
    clock = np.r_[reached[earlier], reached[-1], later]
    clock = clock if model.batch else model.schedule.integral(clock)
    spans = (clock[2:] - clock[1]) / max(clock[1] - clock[0], 1e-300)
    last, before = summary.value[:, -1], summary.value[:, earlier]
    value = np.outer(last, np.ones(len(later)))
    error = summary.error[:, -1:] + np.outer(np.abs(last - before), np.log1p(spans))
    ratio = np.clip(last[ET] / max(before[ET], 1e-12), 1e-12, 1)
    hyperbolic, exponential = last[ET] / (1 + (1 - ratio) * spans), last[ET] * ratio**spans
    if not model.batch:  # without the kicks' noise, no field leaves
        value[ET] = exponential if model.rule.jumps or ratio < 0.5 else hyperbolic
        error[ET] = summary.error[ET, -1] + np.abs(hyperbolic - exponential)
    return value, error
