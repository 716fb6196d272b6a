"""One run of batch learning on a given grid."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Model, Progress

from ..sampling.population import Population, resampled
from ..scheme import CALL, RULE, Cost, Job, Path, Run, Sample, Seed, State, Stop, Variation, forces_jump
from .basis import Room
from .epochs import Epochs
from .flow.steps import Flow
from .memory import is_noisy, most_rows
from .normals import COORDINATES, Guide
from .space import Sampling, length, padded
from .weights import Weights, breakpoint_count, is_broken, is_plain

_PILOT_SAMPLES = 2048
_GUIDE_DETAIL = 4  # the guide must hold the directions that any run opens
_GUIDE_RANK = 192  # it stops there, since its cost grows as the square
_ROW = 1.5  # the work of one pass over one row of the basis
_UNIT = 4 * RULE  # a hidden unit's work on an example in one step, besides those passes
_GENERAL_CALLS = 100  # in a step, for a network or a spectrum
_SLOW = 3  # what a step in float64 adds to that, with its further passes

_STUCK, _MOST_FOR_STUCK = 4, 1 << 12
"""Up to one example in α sticks to a jump, and those hold J. A run needs a few, if it can afford them."""

_NEARLY_ZERO = 0.03  # of the largest |J| so far
_RATTLING = 20  # steps, in which a J that moves smoothly travels about its own length at most

_LESS_DETAIL = Variation(lambda job: job._replace(detail=job.detail / 2), "detail", 2.0, gain=0.0, doubt=0.5)
"""Kicks wait twice as long for a direction, and the memory keeps every second mean."""


def pilot_samples(population: Population) -> int:
    """An example's images share its normals, so many images need more examples."""
    return _PILOT_SAMPLES * max(population.copies // 2, 1)


class Pilot(NamedTuple):
    """What the pilot's own work says about that of a run."""

    openings: int
    """Of directions for kicks."""
    steps: int
    slow: float = 0.0
    """The share of its steps whose passes were in float64."""
    turns: float = 1.0
    """The directions of the weights that it opened for each one of the kicks."""


class _Reading(NamedTuple):
    """At a watched time."""

    J: Array
    state: State
    Et: float
    sample: Sample | None


class _Record(NamedTuple):
    readings: list[_Reading]
    stop: Stop | None
    stop_time: float


@dataclass(frozen=True)
class Batch(ABC):
    model: Model
    population: Population
    levels: Array
    times: Array
    """The finest grid of the jobs that it will get."""
    pilot: Pilot
    room: Room = field(default_factory=Room, kw_only=True)

    order = 2.0

    def run(self, job: Job, seed: Seed, report: Progress) -> Run:
        readings, stop, stop_time = self._follow(job, seed, report, pushes=0)
        states = [self.population.start, *(each.state for each in readings)]  # the first gives the shapes
        _, R, Delta, a, b = (np.array(part)[1:] for part in zip(*states, strict=True))
        path = Path(R, Delta, a, b, np.array([each.Et for each in readings]))
        run = Run(path, stop, stop_time, [each.sample for each in readings if each.sample] or None)
        if job.two_time:  # J gets a small push in a spare direction at each watched time, and we follow it
            fields = self.model.teacher.fields
            J = padded([each.J[0] for each in readings], fields)
            pushed = self._follow(job._replace(kept=0), seed, report, len(job.watched)).readings
            pushes = padded([each.J[0] for each in pushed], fields)[:, fields + 1 :][:, : len(pushed)]
            run = run._replace(C=np.einsum("ia,ja->ij", J, J), K=np.tril(pushes / np.diag(pushes)))
        return run

    @abstractmethod
    def _follow(self, job: Job, seed: Seed, report: Progress, pushes: int) -> _Record: ...

    @abstractmethod
    def _guiding(self, sampling: Sampling) -> Weights:
        """The guide at its start."""

    def _sampling(self, job: Job, seed: Seed, pushes: int) -> Sampling:
        return Sampling(
            self.population, self.levels, job.samples, seed, self.room, self._guide, pushes, job.two_time
        )

    @cached_property
    def _guide(self) -> Guide:
        weights = self._guiding(
            Sampling(
                self.population, self.levels, pilot_samples(self.population), (0,), Room(), whole_past=True
            )
        )
        path, directions = [weights.coordinates], weights.space.directions
        for time in self.times[1:]:
            weights.advance(time)
            if weights.space.directions.dimensions > _GUIDE_RANK or weights.stop:
                break
            path.append(weights.coordinates)
        return Guide.along(self.times, directions.opened(padded(path, directions.columns)))

    def _read(self, weights: Weights, job: Job, seed: Seed, index: int, pushes: int) -> _Reading:
        weights.observe()
        if pushes:
            weights.push(index, job.times[1])
        sample = None
        if job.kept:
            chosen = resampled(weights.mass, job.kept, np.random.default_rng(seed))
            output = self.model.teacher.output(weights.space.y[:, chosen])
            sample = Sample(weights.output()[chosen], output, weights.z[chosen])
        return _Reading(weights.J, weights.state, weights.error(), sample)

    def _cost(self, job: Job, kicks: float, passes: float, per_step: float, samples: int) -> Cost:
        """Given the directions for `kicks`, and each unit's `passes` over the rows in a step."""
        steps, units, levels = len(job.times), self.model.student.units, len(self.levels)
        noises = units * (steps + len(job.watched)) if self.model.update.temperature else 0
        directions = kicks * self.pilot.turns + noises
        rows = kicks + directions
        mean_rows = rows / 2 + self.model.teacher.fields + units - 2
        passes = passes * steps * units + 2 * (kicks + directions) + 2 * (units - 1) * min(kicks, steps)
        if rows > (most := most_rows(self.model, job.detail * np.log2(2 * steps))) and not job.two_time:
            rows, mean_rows, passes = most, 0.7 * most, passes + 3 * (kicks + noises)
        stuck = _STUCK * self.model.alpha * forces_jump(self.model)
        network, general = self.model.student.activation is not None, not is_plain(self.model)
        # A count of signs is the noisier. A network's bias grows with the units.
        samples = 1 << 15 if units > 1 else samples // (4 if self.model.metric.relative else 1)
        guided = min(directions, _GUIDE_RANK) * min(rows, COORDINATES)
        return Cost(
            CALL * ((60 + _GENERAL_CALLS * general) * steps + 150 * directions)
            + 4 * (directions + steps * units * (levels - 1)) * rows**2,
            steps * (per_step + _UNIT * units * network)
            + _ROW * (passes * (1 + _SLOW * self.pilot.slow) * mean_rows + guided)
            + RULE * (100 + 5 * directions),
            8 * levels * (len(job.watched) * units * rows + 3 * rows**2),
            10 * rows + 4 * COORDINATES + 200 * units + 30 * self.model.teacher.fields,
            samples,
            fewest=int(max(1 << 10, max(2, self.population.copies) * rows, min(stuck, _MOST_FOR_STUCK))),
            shares_noise=not (forces_jump(self.model) or self.model.update.temperature),
        )


@dataclass(frozen=True)
class Descent(Batch):
    """For epochs of finite size, which are the grid's steps."""

    def variations(self) -> list[Variation]:
        return [_LESS_DETAIL]

    def cost(self, job: Job) -> Cost:
        kicks, sampled = (
            min(self.pilot.openings * job.detail**0.5, self.model.student.units * len(job.times)),
            self.model.update.batch_share < 1,
        )
        return self._cost(job, kicks, 3 + 2 * sampled, RULE * (8 + 12 * sampled), 1 << 15)

    def _guiding(self, sampling: Sampling) -> Weights:
        return Epochs(self.model, sampling, _GUIDE_DETAIL)

    def _follow(self, job: Job, seed: Seed, report: Progress, pushes: int) -> _Record:
        epochs = Epochs(self.model, self._sampling(job, seed, pushes), job.detail)
        readings: list[_Reading] = []
        for k, time in enumerate(job.times[: job.watched[-1] + 1]):
            if k:
                epochs.advance(time)
            if stop := epochs.stop:
                return _Record(readings, stop, time)
            if k == job.watched[len(readings)]:
                readings.append(self._read(epochs, job, seed, len(readings), pushes))
            report(k / len(job.times))
        return _Record(readings, None, np.inf)


@dataclass(frozen=True)
class GradientFlow(Batch):
    opening: float
    """The length of the Euler step that leaves J = 0, if one is needed."""
    collapses: bool
    """Whether the pilot fell to J = 0."""

    def variations(self) -> list[Variation]:
        if self.opening:  # |J| may be as small as that step is short
            longer = Variation(lambda job: job._replace(detail=job.detail / 3), "detail", 1.0, 0.0, doubt=1.0)
            return [longer]
        return [_LESS_DETAIL] if is_noisy(self.model) else []

    def cost(self, job: Job) -> Cost:
        """The rougher the paths, the faster the directions multiply as the steps shrink."""
        rule, steps, breaks = self.model.rule, len(job.times), breakpoint_count(self.model.rule)
        growth = 0.7 if forces_jump(self.model) or is_noisy(self.model) else 0.4
        kicks = min(
            self.pilot.openings * (steps / self.pilot.steps) ** growth, self.model.student.units * steps
        )
        per_step = RULE * (8 + 3 * breaks * rule.jumps + 60 * breaks * (rule.stateful and not rule.sign_only))
        # Piles of fields make Et noisy. So does a spectrum, which spreads the fields over more normals.
        noisy = is_broken(self.model) or not self.model.inputs.isotropic
        return self._cost(job, kicks, 2, per_step, 1 << (15 if noisy else 14))

    def _guiding(self, sampling: Sampling) -> Weights:
        flow = Flow(self.model, sampling, _GUIDE_DETAIL)
        if self.opening:
            flow.open(self.opening)
        return flow

    def _follow(self, job: Job, seed: Seed, report: Progress, pushes: int) -> _Record:
        flow, watch = (
            Flow(self.model, self._sampling(job, seed, pushes), 1.0 if self.opening else job.detail),
            _Collapse(self),
        )
        watched, stop, errors = set(job.watched.tolist()), None, _StepErrors(self.model, flow)
        readings: list[_Reading] = []
        for k in range(len(job.times)):
            if stop := flow.stop or watch(job.times, flow):
                break
            if k in watched:
                readings.append(self._read(flow, job, seed, len(readings), pushes))
                errors.watch()
            if self.opening and not k:
                flow.open(self.opening / job.detail)
            if k + 1 < len(job.times):
                flow.advance(job.times[k + 1])
            elif errors.needed:
                flow.look_ahead()
            errors.stepped()
            report(k / len(job.times))
        if errors.needed:
            readings = [each._replace(Et=Et) for each, Et in zip(readings, errors.at_watched(), strict=True)]
        return _Record(readings, stop, job.times[k] if stop else np.inf)


class _StepErrors:
    """Et where G has breakpoints, at which fields gather.

    Only the forces tell reliably on which side those are, so Et is taken over steps and interpolated in τ.
    """

    def __init__(self, model: Model, flow: Flow) -> None:
        self.needed, self._flow, self._model = bool(breakpoint_count(model.rule)), flow, model
        self._errors = {0.0: flow.error()}  # by the τ of a step's middle
        self._watched: list[tuple[float, float]] = []  # t and τ
        self._start = self._clock = 0.0  # τ before and after the latest step

    def watch(self) -> None:
        self._watched.append((self._flow.time, self._clock))
        self._measure()

    def stepped(self) -> None:
        if self._flow.clock > self._clock:
            self._start, self._clock = self._clock, self._flow.clock
            if self._model.rule.time_breakpoints or (
                self._watched[-1:] and self._watched[-1][1] == self._start
            ):
                self._measure()

    def at_watched(self) -> list[float]:
        middles, errors = np.array(list(self._errors.items())).T
        found = []
        for time, clock in self._watched:
            after = np.searchsorted(middles, clock)
            if time in self._model.rule.time_breakpoints and after > 1:  # the next step has another rule
                slope = (errors[after - 1] - errors[after - 2]) / (middles[after - 1] - middles[after - 2])
                found.append(errors[after - 1] + slope * (clock - middles[after - 1]))
            else:
                found.append(np.interp(clock, middles, errors))
        return found

    def _measure(self) -> None:
        if self.needed and (middle := (self._start + self._clock) / 2) not in self._errors:
            self._errors[middle] = self._flow.forces.error()


class _Collapse:
    """Watches a run for J falling to 0, as a rule that jumps at x = 0 can make it do in a finite time."""

    def __init__(self, scheme: GradientFlow) -> None:
        self._scheme, self._last = scheme, np.zeros(0)
        self._sizes: list[float] = []
        self._moves: list[float] = []

    def __call__(self, times: Array, flow: Flow) -> Stop | None:
        if not self._scheme.collapses:
            return None
        J = np.c_[flow.b, flow.J]
        self._sizes.append(length(J))
        if len(self._last):
            self._moves.append(length(np.diff(padded([self._last, J]), axis=0)[0]))
        self._last = J
        return Stop.COLLAPSED if self._rattles() or self._falls(times) else None

    def _rattles(self) -> bool:
        """Whether J moves far more than its own length, without getting anywhere."""
        reach = max(self._sizes[-_RATTLING - 1 :])
        small = self._scheme.opening > 0 or reach < 0.2 * max(self._sizes)
        return small and sum(self._moves[-_RATTLING:]) > 2.5 * reach

    def _falls(self, times: Array) -> bool:
        """Whether J is nearly 0, and falling much faster than exponentially."""
        sizes, k, peak = self._sizes, len(self._sizes) - 1, int(np.argmax(self._sizes))
        if not 0 < sizes[k] < _NEARLY_ZERO * sizes[peak]:
            return False
        mean_rate = np.log(sizes[peak] / sizes[k]) / (times[k] - times[peak])
        return bool(np.log(sizes[k - 1] / sizes[k]) / (times[k] - times[k - 1]) > 3 * mean_rate)
