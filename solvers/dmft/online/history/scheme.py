"""One run that keeps the whole past. An example needs its field only when it is visited."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dynrep.theory import LANES, Array, Indices, Progress, SignError, UnitModel, kernel, rule_over, zero_rows

from ...sampling.population import Population, resampled
from ...scheme import (
    CALL,
    Q_CEILING,
    Q_FLOOR,
    RULE,
    SCALAR,
    Cost,
    Job,
    Path,
    Run,
    Sample,
    Seed,
    Variation,
    out_of_range,
    streams,
)
from ..arrivals import EXTRA_SHARE, LONG_WAIT, Timing, draw_arrivals
from ..steps import REDONE_WEIGHT, STRONGEST_DECAY, rates_and_clocks, step_order
from .blocks import CHUNK, Blocks, Scratch, draw_fields, present, tally
from .readout import Readout, condition, count_errors, start_readout
from .sampling import TEACHER, draw_blocks
from .visits import Visits, plan_visits
from .weights import Weights, advance_weights, start_weights

# Each reading of a field gets private noise, as a share of the last step's kicks and of Δ. That is of
# second order in the step, and keeps the Cholesky factors well conditioned where the paths are smooth.
_KICK_JITTER, _ROUNDING_JITTER = 3e-3, 1e-13
_FEW_STEPS, _FEWEST_PRESENTED = 12, 24
_DILUTED = 0.05  # of the presentations before the first output
_CACHE = 18e6  # bytes; a run that outgrows this is slower
_STRETCH = 2e7  # about this many operations between reports of progress


class Drive(NamedTuple):
    rule: int
    rates: Array  # η in each half step, with a zero before and two after
    decay: Array  # [step]: exp(−γ∫η)
    alpha: float
    signal: float  # 0 where a symmetry keeps R at 0
    bias_eta: float
    lone_kick: float  # the variance of u from one example's kick of size 1, or 0 if G has no jump
    redone_errors: Array  # [step]: filled in by the run


@dataclass(frozen=True)
class History:
    model: UnitModel
    population: Population
    long_waits: int = 0
    """For how many of its presentations an example's long waits are oversampled."""
    surplus: int = 1
    """A run takes so many times the examples that its job asks for."""

    @property
    def order(self) -> float:
        return step_order(self.model)

    @property
    def applies(self) -> bool:
        """To the sign error and one teacher field, with plain examples and a plain optimiser."""
        model, update = self.model, self.model.update
        task = isinstance(model.metric, SignError) and model.teacher.fields == 1
        plain = not (update.temperature or update.spherical or update.feedback or model.rule.stateful)
        return task and plain and self.population.plain and self.population.dimensions <= 1 + len(TEACHER)

    def needed_surplus(self, job: Job) -> float:
        """The one at which enough blocks are presented in any few steps, and before the first output."""
        presented = (
            job.epochs * job.samples / LANES / Timing(self.model.update.order).seen_share(job.epochs[-1])
        )
        stretches = presented[_FEW_STEPS:] - presented[:-_FEW_STEPS]
        first = presented[job.watched[job.watched > 0][0]]
        # From J = 0, what the earliest steps miss is soon diluted. In random order the memory does as well.
        diluted = self.model.student.q0 == 0 and self.model.update.order != "random"
        fewest = stretches[presented[_FEW_STEPS:] >= diluted * _DILUTED * first].min(initial=first)
        return float(2 ** np.ceil(np.log2(max(_FEWEST_PRESENTED / fewest, 1)))) if fewest else np.inf

    def variations(self) -> list[Variation]:
        return []

    def cost(self, job: Job) -> Cost:
        """A visit's Cholesky row is scalar work, which the lanes of a block share."""
        steps, epochs, expected = len(job.times), float(job.epochs[-1]), 1.5 * np.diff(job.epochs)
        seen = Timing(self.model.update.order).seen_share(epochs)
        chances = -np.expm1(-expected) if self.model.update.order == "random" else np.minimum(expected, 1)
        visits, watched = float(chances.sum()) / seen, len(job.watched)
        blocks = self.surplus * (1 + EXTRA_SHARE * min(self.long_waits, max(epochs - LONG_WAIT + 1, 0)))
        scalar = visits * (200 + 16 * visits + visits**2 / 4) + watched * (60 + 6 * visits + visits**2 / 16)
        size = blocks * (80 + 8 * visits + (4 * visits**2 + 100 * (visits + epochs / seen)) / LANES)
        return Cost(
            CALL * 800 + 2 * steps**3,
            blocks * (RULE * (20 + 2 * epochs / seen) + SCALAR * scalar / LANES),
            24 * steps**2,
            size,
            1 << 16 if size * (1 << 16) < _CACHE else 1 << 15,
            min(0.5 + epochs / 25, 2.0) / self.surplus,  # measured: Sobol points help less at each visit
        )

    def run(self, job: Job, seed: Seed, report: Progress) -> Run:
        model, timing, end = (
            self.model,
            Timing(self.model.update.order, self.long_waits),
            float(job.epochs[-1]),
        )
        ordering, sampling, reading = streams(seed, 3)
        arrivals = draw_arrivals(timing, end, self.surplus * job.samples // LANES, ordering)
        seen, count = timing.seen_share(end), len(arrivals.weight)
        visits = plan_visits(arrivals, job.epochs)
        blocks = draw_blocks(model, visits, arrivals.weight, len(job.times), sampling)
        weights = start_weights(self.population.start, len(job.times))
        rates, clocks = rates_and_clocks(model, job.times, job.epochs)
        decay = np.exp(-np.minimum(model.update.gamma * clocks, STRONGEST_DECAY))
        drive = Drive(
            model.rule.vector_address,
            np.r_[0, np.repeat(rates, 2)],
            decay,
            model.alpha,
            float(not model.stays_orthogonal),
            self.population.bias_eta,
            model.rule.jumps * model.alpha * blocks.mass.max(),
            0 * decay,
        )
        reached = _learn(blocks, visits, weights, drive, lambda done: report(0.8 * done))
        watched = job.watched[job.watched < reached]
        R = weights.R[watched]

        readout = start_readout(weights, blocks.unit, watched, int(np.diff(visits.first).max()))
        stride = max(1, int(_STRETCH / (1 + readout.loading.size) / (len(readout.loading) + 20)))
        for start in range(0, count, stride):
            count_errors(blocks, visits, readout, start, min(start + stride, count))
            report(0.8 + 0.2 * start / count)
        wrong = readout.wrong + REDONE_WEIGHT * drive.redone_errors[watched]
        run = Run(Path(R[:, None], weights.C[watched, watched], weights.b[watched], wrong, 1 - seen))
        if reached < len(job.times):
            Q = weights.C[reached, reached] + weights.R[reached] ** 2
            run = run._replace(stop=out_of_range(Q), stop_time=job.times[reached])
        if job.kept:
            run = run._replace(sample=_sample(model, blocks, visits, readout, job.kept, seen, reading))
        if job.two_time:
            C = np.tril(weights.C[np.ix_(watched, watched)])
            C += np.tril(C, -1).T + np.outer(R, R)
            run = run._replace(C=C, K=_response(weights, drive, job.times, watched))
        return run


def _learn(blocks: Blocks, visits: Visits, weights: Weights, drive: Drive, report: Progress) -> int:
    """Run through the grid. Returns the number of nodes at which Q is in range."""
    steps = len(blocks.unit)
    scratch = Scratch(zero_rows(CHUNK), np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros(steps))
    history = len(visits.step) / len(blocks.y)
    stride = max(1, int(_STRETCH / (steps**2 / 8 + len(visits.step) / steps * history * (history / 8 + 10))))
    for start in range(0, steps, stride):
        stop = min(start + stride, steps)
        reached = _integrate(blocks, visits, weights, drive, scratch, start, stop)
        if reached < stop:
            return reached
        report(stop / steps)
    return steps


@kernel
def _integrate(
    blocks: Blocks, visits: Visits, weights: Weights, drive: Drive, scratch: Scratch, start: int, stop: int
) -> int:
    for k in range(start, stop):
        Delta = weights.C[k, k]
        Q = Delta + weights.R[k] ** 2
        if not Q <= Q_CEILING or 0 < Q < Q_FLOOR:
            return k
        rates, size = drive.rates[2 * k : 2 * k + 3], max(np.sqrt(Q), abs(weights.b[k]))
        kick = max(rates[0], rates[1], rates[2]) * _largest_force(drive.rule, size, scratch)
        blocks.unit[k] = max(size, kick) if size or kick else 1.0
        # A jump can give a whole kick after steps with none, and Stein's lemma divides it by their spreads.
        kicks = max(weights.sources[k, k], drive.lone_kick * kick * kick) if k and Q else 0.0
        jitter = _ROUNDING_JITTER * Delta + _KICK_JITTER * kicks
        pull = push = 0.0
        for place in range(visits.step_start[k], visits.step_start[k + 1], CHUNK):
            chunk = visits.by_step[place : min(place + CHUNK, visits.step_start[k + 1])]
            draw_fields(blocks, visits, weights, chunk, jitter, scratch.fields)
            drive.redone_errors[k] += present(
                blocks, visits, chunk, drive.rule, rates, drive.decay[k], scratch
            )
            parts = tally(blocks, visits, weights, chunk, drive.alpha, scratch.stein)
            pull, push = pull + parts[0], push + parts[1]
        # The kicks are stored for a J that decays after them, as b does not.
        weights.b[k + 1] = weights.b[k] + drive.bias_eta * push * 2 * drive.decay[k] / (1 + drive.decay[k])
        advance_weights(weights, k, drive.signal * pull, drive.decay[k])
    return stop


@kernel
def _largest_force(rule: int, length: float, scratch: Scratch) -> float:
    """Of |G|, over the usual fields of a J of this length."""
    x, z, G = scratch.x, scratch.kick, scratch.G
    for lane in range(LANES):
        x[lane], z[lane] = length * (lane / 8 - 2), 1 - 2 * (lane & 1)
    rule_over(rule, x, z, G)
    largest = 0.0
    for lane in range(LANES):
        largest = max(largest, abs(G[lane]))
    return largest


def _sample(
    model: UnitModel,
    blocks: Blocks,
    visits: Visits,
    readout: Readout,
    kept: int,
    seen: float,
    rng: np.random.Generator,
) -> list[Sample]:
    """Fields drawn from their law. A share 1 − `seen` of the blocks stands for unseen examples."""
    count = -(-kept // LANES)
    chosen = resampled(blocks.mass, count, rng)
    x = rng.standard_normal((len(readout.watched), count, LANES))
    is_seen = np.diff(np.floor(np.arange(count + 1) * seen + rng.random())) > 0
    for place, block in enumerate(chosen):
        if is_seen[place]:
            condition(blocks, visits, readout, int(block))
            mean, spread = readout.mean, readout.spread
        else:
            mean, spread = np.outer(readout.R, blocks.y[block]) + readout.b[:, None], np.sqrt(readout.Delta)
        x[:, place] = mean + spread[:, None] * x[:, place]
    fields = x.reshape(len(x), count * LANES) * blocks.unit[readout.watched, None]
    y, z = model.teacher.output(blocks.y[chosen].reshape(1, -1).astype(float)), blocks.z[chosen].ravel()
    return [Sample(row, y, z) for row in fields]


def _response(weights: Weights, drive: Drive, nodes: Array, watched: Indices) -> Array:
    """K(t, t′) at the nodes. A step's kicks count from its midpoint, so interpolate between two steps."""
    steps = np.r_[0, np.diff(nodes), 0]
    before, after = steps[watched], steps[watched + 1]
    earlier = weights.response[np.ix_(watched, watched)] / np.r_[1, drive.decay][watched]
    later = weights.response[np.ix_(watched, watched + 1)]
    return np.asarray(
        np.tril((after * earlier + before * later) / (before + after), -1) + np.eye(len(watched))
    )
