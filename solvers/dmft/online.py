"""One self-consistent run of on-line learning.

Each presentation acts at the nearest node, which makes the scheme second order. Those in the half step
before a node are needed to reach it, so they first act provisionally from the node before, and are then
redone. This is the N → ∞ limit of an algorithm that could be run, so all covariances stay positive.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import zeta

from dynrep.theory import Array, Model, Progress, kernel, rule_over

from .arrivals import Timing, draw_arrivals
from .blocks import CHUNK, Blocks, Scratch, draw_fields, present, tally
from .effort import crowding
from .lanes import LANES, zero_rows
from .readout import Readout, condition, count_errors, start_readout
from .replica import Q_CEILING, Q_FLOOR, Examples, Indices, Job, Replica, Stop, streams
from .sampling import draw_blocks
from .visits import Visits, half_steps, plan_visits
from .weights import Weights, advance_weights, start_weights

REDONE_WEIGHT = 1 + 2 * float(zeta(-0.5))
"""Et mixes the fields after and before the redoing in this proportion.

Where G breaks at x = 0, a presentation's effect on Et fades as a√age, and the trapezoid rule misses the
integral over ages by ζ(−½)·a·dt^1.5. The provisional kick, whose age is dt, measures a√dt with weight ½.
"""

# Each reading of a field gets private noise, as a share of the last step's kicks and of Δ. That is of
# second order in the step, and keeps the Cholesky factors well conditioned where the paths are smooth.
_KICK_JITTER, _ROUNDING_JITTER = 3e-3, 1e-13
_STRETCH = 2e7  # about this many operations between reports of progress


class Drive(NamedTuple):
    rule: int
    rates: Array  # η in each half step, with a zero before and two after
    decay: Array  # [step]: exp(−γ∫η)
    alpha: float
    redone_errors: Array  # [step]: filled in by the run


def run_online(model: Model, long_waits: int, job: Job, seed: tuple[int, ...], report: Progress) -> Replica:
    timing = Timing(model.order, model.alpha, long_waits)
    ordering, sampling, reading = streams(seed, 3)
    arrivals = draw_arrivals(timing, float(job.nodes[-1]), job.samples // LANES, ordering)
    seen, count = timing.seen_share(float(job.nodes[-1])), len(arrivals.weight)
    visits = plan_visits(arrivals, job.nodes / model.alpha)
    blocks = draw_blocks(model, visits, arrivals.weight, len(job.nodes), sampling)
    weights = start_weights(model.delta0, model.r0, len(job.nodes))
    drive = _drive(model, job.nodes)
    reached = _learn(blocks, visits, weights, drive, lambda done: report(0.8 * done))

    R, Delta = weights.R[:reached], np.diag(weights.C)[:reached].copy()
    watched = job.watched[job.watched < reached]
    readout = start_readout(weights, blocks.unit, watched, int(np.diff(visits.first).max()))
    stride = max(1, int(_STRETCH / (1 + readout.loading.size) / (len(readout.loading) + 20)))
    for start in range(0, count, stride):
        count_errors(blocks, visits, readout, start, min(start + stride, count))
        report(0.8 + 0.2 * start / count)
    wrong = readout.wrong + REDONE_WEIGHT * drive.redone_errors[watched]
    Et = wrong + (1 - seen) * model.teacher.fresh_error(R[watched], Delta[watched])
    bias = (
        crowding(timing, float(job.nodes[-1]), job.nodes[watched], visits.step_start[watched] / count)
        / job.samples
    )
    # Over a step of many epochs, a field that is held at a jump of G is neither as redone nor as provisional.
    epochs = np.diff(job.nodes, prepend=0)[watched] / model.alpha
    unresolved = drive.redone_errors[watched] * model.rule.jumps * epochs**2 / (8 + 2 * epochs**2)
    exposure = (drive.rates[1:-2:2] ** 2 * np.diff(job.nodes))[: reached - 1]
    kicks = np.divide(np.diag(weights.sources)[1:reached], exposure, out=0 * exposure, where=exposure > 0)
    replica = Replica(R, Delta, Et, bias, np.sqrt(kicks), unresolved)
    if reached < len(job.nodes):
        Q = weights.C[reached, reached] + np.minimum(abs(weights.R[reached]), 1) ** 2
        replica = replica._replace(stop=Stop.UNDERFLOWED if Q < Q_FLOOR else Stop.DIVERGED)
    if job.kept:
        replica = replica._replace(examples=_examples(blocks, visits, readout, job.kept, seen, reading))
    if job.two_time:
        C = np.tril(weights.C[np.ix_(watched, watched)])
        C += np.tril(C, -1).T + np.outer(R[watched], R[watched])
        replica = replica._replace(C=C, K=_response(weights, drive, job.nodes, watched))
    return replica


def _drive(model: Model, nodes: Array) -> Drive:
    halves = half_steps(nodes)
    clock = model.schedule.integral(halves)
    rates = np.r_[0, model.schedule((halves[1:] + halves[:-1]) / 2), 0, 0]
    decay = np.exp(-np.minimum(model.gamma * np.diff(clock[::2], append=clock[-1]), 10))
    return Drive(model.rule.vector_address, rates, decay, model.alpha, np.zeros(len(nodes)))


def _learn(blocks: Blocks, visits: Visits, weights: Weights, drive: Drive, report: Progress) -> int:
    """Run through the grid. Returns the number of nodes at which Q is in range."""
    steps = len(blocks.unit)
    scratch = Scratch(zero_rows(CHUNK), np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros(steps))
    history = len(visits.step) / len(blocks.y)
    stride = max(1, int(_STRETCH / (steps**2 / 8 + len(visits.step) / steps * history * (history / 8 + 10))))
    for start in range(0, steps, stride):
        stop = min(start + stride, steps)
        reached = _march(blocks, visits, weights, drive, scratch, start, stop)
        if reached < stop:
            return reached
        report(stop / steps)
    return steps


@kernel
def _march(
    blocks: Blocks, visits: Visits, weights: Weights, drive: Drive, scratch: Scratch, start: int, stop: int
) -> int:
    for k in range(start, stop):
        Delta = weights.C[k, k]
        Q = Delta + weights.R[k] ** 2
        if not Q <= Q_CEILING or 0 < Q < Q_FLOOR:
            return k
        rates = drive.rates[2 * k : 2 * k + 3]
        blocks.unit[k] = _unit(drive.rule, np.sqrt(Q), max(rates[0], rates[1], rates[2]), scratch)
        jitter = _ROUNDING_JITTER * Delta + (_KICK_JITTER * weights.sources[k, k] if k else 0.0)
        pull = 0.0
        for place in range(visits.step_start[k], visits.step_start[k + 1], CHUNK):
            chunk = visits.by_step[place : min(place + CHUNK, visits.step_start[k + 1])]
            draw_fields(blocks, visits, weights, chunk, jitter, scratch.fields)
            drive.redone_errors[k] += present(
                blocks, visits, chunk, drive.rule, rates, drive.decay[k], scratch
            )
            pull += tally(blocks, visits, weights, chunk, drive.alpha, scratch.stein)
        advance_weights(weights, k, pull, drive.decay[k])
    return stop


@kernel
def _unit(rule: int, length: float, rate: float, scratch: Scratch) -> float:
    """The rough size of the fields or of the kicks, whichever is larger."""
    x, z, G = scratch.x, scratch.kick, scratch.G
    for lane in range(LANES):
        x[lane], z[lane] = length * (lane / 8 - 2), 1 - 2 * (lane & 1)
    rule_over(rule, x, z, G)
    unit = length
    for lane in range(LANES):
        unit = max(unit, rate * abs(G[lane]))
    return unit if unit > 0 else 1.0


def _examples(
    blocks: Blocks, visits: Visits, readout: Readout, kept: int, seen: float, rng: np.random.Generator
) -> Examples:
    """Fields drawn from their law. A share 1 − `seen` of the blocks stands for unseen examples."""
    count = -(-kept // LANES)
    running = np.cumsum(blocks.mass)
    chosen = np.searchsorted(running[:-1], (np.arange(count) + rng.random()) / count * running[-1])
    x = rng.standard_normal((len(readout.watched), count, LANES))
    is_seen = np.diff(np.floor(np.arange(count + 1) * seen + rng.random())) > 0
    for place, block in enumerate(chosen):
        if is_seen[place]:
            condition(blocks, visits, readout, int(block))
            mean, spread = readout.mean, readout.spread
        else:
            mean, spread = np.outer(readout.R, blocks.y[block]), np.sqrt(readout.Delta)
        x[:, place] = mean + spread[:, None] * x[:, place]
    fields = x.reshape(len(x), count * LANES) * blocks.unit[readout.watched, None]
    return Examples(fields, blocks.y[chosen].ravel().astype(float), blocks.z[chosen].ravel())


def _response(weights: Weights, drive: Drive, nodes: Array, watched: Indices) -> Array:
    """K(t, t′) at the nodes. A step's kicks count from its midpoint, so interpolate between two steps."""
    steps = np.r_[0, np.diff(nodes), 0]
    before, after = steps[watched], steps[watched + 1]
    earlier = weights.response[np.ix_(watched, watched)] / np.r_[1, drive.decay][watched]
    later = weights.response[np.ix_(watched, watched + 1)]
    return np.asarray(
        np.tril((after * earlier + before * later) / (before + after), -1) + np.eye(len(watched))
    )
