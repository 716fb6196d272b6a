"""One run of batch learning on a given grid."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Progress, UnitModel

from ..sampling.population import Population, resampled
from ..scheme import CALL, RULE, Cost, Job, Path, Run, Sample, Seed, Stop, Variation, out_of_range
from .flow import Flow, length, padded

_NEARLY_ZERO = 0.03  # of the largest |J| so far
_RATTLING = 20  # steps, in which a J that moves smoothly travels about its own length at most


class _Path(NamedTuple):
    J: Array  # [time, coordinate]
    errors: list[float]  # Et at the start, and over each step
    sample: list[Sample]
    stop: Stop | None


@dataclass(frozen=True)
class Batch:
    model: UnitModel
    population: Population
    opening: float
    """The length of the Euler step that leaves J = 0, if one is needed."""
    pilot: tuple[int, int]
    """The rank of its basis, and its steps."""
    collapses: bool
    """Whether the pilot fell to J = 0."""

    order = 2.0

    def variations(self) -> list[Variation]:
        """|J| may be as small as the opening step is short."""
        longer = Variation(
            lambda job: job._replace(detail=job.detail / 3), "detail", 1.0, gain=0.0, doubt=1.0
        )
        return [longer] if self.opening else []

    def cost(self, job: Job) -> Cost:
        """Where G jumps, the rank grows with the steps. Other rules need little more than the pilot's."""
        steps, jumps = len(job.times), self.model.rule.jumps
        rank = min(self.pilot[0] * (steps / self.pilot[1]) ** (0.7 if jumps else 0.3), steps)
        per_step = RULE * (6 + 4 * jumps) + rank * (6 + 8 * rank / steps)
        return Cost(
            CALL * 100 * steps,
            steps * per_step,
            8 * steps * rank,
            16 * rank + 200,
            1 << (14 if jumps else 15),
        )

    def run(self, job: Job, seed: Seed, report: Progress) -> Run:
        path = self._follow(job, seed, report, pushes=0)
        watched = job.watched[job.watched < len(path.J)]
        middles = np.r_[0, job.times + _steps(job) / 2][: len(path.errors)]
        J, Et = path.J[watched], np.interp(job.times[watched], middles, path.errors)
        run = Run(
            Path(J[:, :1], np.square(J[:, 1:]).sum(axis=1), np.zeros(len(J)), Et), sample=path.sample or None
        )
        if path.stop:
            run = run._replace(stop=path.stop, stop_time=job.times[len(path.J)])
        if job.two_time:  # J gets a small push in a spare direction at each watched time, and we follow it
            pushed = self._follow(job, seed, report, len(job.watched)).J
            pushes = pushed[job.watched[job.watched < len(pushed)], 2:]
            pushes = pushes[:, : len(pushes)]
            run = run._replace(C=np.einsum("ia,ja->ij", J, J), K=np.tril(pushes / np.diag(pushes)))
        return run

    def _follow(self, job: Job, seed: Seed, report: Progress, pushes: int) -> _Path:
        flow = Flow(self.model, self.population, job.samples, seed, pushes)
        errors = [float(np.mean(flow.mass * self.model.metric(flow.x, flow.z)))]
        chosen = resampled(flow.mass, job.kept, np.random.default_rng(seed))
        places = {int(place): index for index, place in enumerate(job.watched)}
        path, sample, watch, stop = [], [], _Collapse(self), None
        for k, step in enumerate(_steps(job)):
            if stop := out_of_range(flow.size**2) or watch(job.times, flow.J):
                break
            if pushes and k in places:
                flow.push(places[k], step)
            path.append(flow.J.copy())
            if job.kept and k in places:
                sample.append(Sample(flow.forces.pinned(flow.x)[chosen], flow.y[chosen], flow.z[chosen]))
            if self.opening and not k:
                flow.open(self.opening / job.detail)
            errors.append(flow.step(step))
            report(k / len(job.times))
        return _Path(padded(path), errors, sample, stop)


def _steps(job: Job) -> Array:
    """One more than the grid has, so that Et at its end lies between two steps like the others."""
    return np.diff(job.times, append=2 * job.times[-1] - job.times[-2])


class _Collapse:
    """Watches a run for J falling to 0, as a rule that jumps at x = 0 can make it do in a finite time."""

    def __init__(self, scheme: Batch) -> None:
        self._scheme, self._last = scheme, np.zeros(0)
        self._sizes: list[float] = []
        self._moves: list[float] = []

    def __call__(self, times: Array, J: Array) -> Stop | None:
        if not self._scheme.collapses:
            return None
        self._sizes.append(length(J))
        if len(self._last):
            self._moves.append(length(np.diff(padded([self._last, J]), axis=0)))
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
