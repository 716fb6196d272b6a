"""Choosing the time grid: small pilot runs sketch the course of learning, and the steps follow it."""

import numpy as np

from dynrep.theory import Array, Model, Request

from .pace import Pace, Sketch
from .plan import LONGEST_STEP, Plan, guess_plan
from .replica import Q_FLOOR, Job, Replica, Stop

_SAMPLES = 2048
_ROUNDS = 4
_FIRST_PROGRESS = 50.0
_DYING_RATE = 0.25  # per epoch, of E[G²]
_MOST_DYING_EPOCHS = 40
_AT_REST = 2e-5  # of |J|; smaller moves would drown in the rounding of float32 fields
_BATCH_AT_REST = 1e-10  # without decay, fields may creep up to x = 0, and Et changes until the very end
_LAST_TIMES = np.array([0.3, 0.5, 0.62, 0.69, 0.76, 0.83, 0.91, 1])  # of a shortened run, to extrapolate from


def make_plan(model: Model, request: Request, times: Array) -> Plan:
    """The plan's times stop early if learning does. A long job is first tried in part, in case of that."""
    pace, horizon = guess_plan(model, request, times)[0].pace, 0.0
    for progress in (_FIRST_PROGRESS, np.inf):
        if horizon >= times[-1]:
            break
        horizon = float(np.interp(progress, pace.progress, pace.mesh))
        plan, sketch, stop, end = _try_out(model, request, np.union1d(times[times < horizon], horizon))
        if end < times[-1]:
            shorter, pacer = guess_plan(model, request, np.union1d(times[times < end], end * _LAST_TIMES))
            return plan._replace(times=shorter.times, pace=pacer.pace(sketch), edges=shorter.edges, stop=stop)
    return plan


def _try_out(model: Model, request: Request, times: Array) -> tuple[Plan, Sketch, Stop | None, float]:
    """Repeat pilot and grid until they agree."""
    plan, pacer = guess_plan(model, request, times)
    for _ in range(_ROUNDS):
        nodes = plan._replace(times=plan.times[-1:]).grid(LONGEST_STEP).coarse
        samples = max(_SAMPLES, plan.cost(nodes).fewest_samples)
        watched = np.arange(len(nodes) * model.batch)
        pilot = plan.replica(Job(nodes, watched, samples), (request.seed, 0), lambda _: request.progress(0.0))
        sketch, used = pacer.sketch(nodes, pilot), plan.pace
        plan = plan._replace(pace=pacer.pace(sketch), long_waits=_dying_epochs(model, nodes, pilot))
        if _resolves(used, plan.pace, nodes):
            break
    if model.batch:  # where the bias is rank/samples
        rank = float(pilot.bias[-1]) * samples
        plan = plan._replace(
            new_directions=rank / (np.argmax(pilot.bias) + 1) * (1 if model.rule.jumps else 0.6)
        )
    return plan, sketch, *_ending(model, nodes, pilot)


def _resolves(used: Pace, found: Pace, nodes: Array) -> bool:
    """Whether no stretch of a few steps was much longer than the pilot's own findings allow."""
    marks = np.r_[nodes[:-1:4], nodes[-1]]
    had, needed = (np.diff(np.interp(marks, pace.mesh, pace.progress)) for pace in (used, found))
    return bool(np.all(needed <= 2 * np.maximum(had, 8 * LONGEST_STEP)))


def _ending(model: Model, nodes: Array, pilot: Replica) -> tuple[Stop | None, float]:
    """Why a full run need not reach the last node, and where it can end. It may last longer than a pilot."""
    if pilot.stop:
        return pilot.stop, 1.2 * float(nodes[len(pilot.R)])
    if model.gamma and not model.batch:
        return None, np.inf
    steps = np.diff(nodes)
    if model.batch:
        ahead = np.cumsum((pilot.speed * steps)[::-1])[::-1]
    else:
        ahead = np.sqrt(
            np.cumsum(((pilot.speed * model.schedule(nodes[:-1] + steps / 2)) ** 2 * steps)[::-1])
        )[::-1]
    size = np.sqrt(pilot.Delta[-1] + pilot.R[-1] ** 2)
    resting = np.flatnonzero(
        ahead < min((_BATCH_AT_REST if model.batch and not model.gamma else _AT_REST) * size, 1e-3 * ahead[0])
    )
    if not len(resting) or nodes[resting[0]] > 0.8 * nodes[-1]:
        return None, np.inf
    end = float(nodes[resting[0]]) * (1.7 if model.rule.jumps else 1.0)
    if model.order == "random":  # examples that a pilot is too small to hold keep J moving by exp(−epochs/2)
        end = max(end, -2 * float(np.log(_AT_REST)) * model.alpha)
    return Stop.SETTLED, end


def _dying_epochs(model: Model, nodes: Array, pilot: Replica) -> int:
    """For how many epochs the kicks die out fast enough that the longest waits come to dominate them."""
    steps = len(pilot.speed)
    if model.order != "random" or steps < 2:
        return 0
    unit = np.maximum(pilot.Delta + pilot.R**2, Q_FLOOR)[:steps] if model.rule.degree == 1 else 1.0
    ahead = np.maximum.accumulate((pilot.speed**2 / unit)[::-1])[::-1]
    epochs = nodes[: steps + 1] / model.alpha
    dying = ahead < ahead[0] * np.exp(-_DYING_RATE * epochs[:-1])
    return int(min(np.ceil(epochs[1:][dying].max(initial=0)), _MOST_DYING_EPOCHS))
