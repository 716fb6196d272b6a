"""What a run costs, and how to spend a bounded effort. Costs are counted, never timed, so results repeat.

The unit of cost is about a second on one core.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Model

from .arrivals import EXTRA_SHARE, LONG_WAIT, Timing
from .lanes import LANES

MAX_STEPS = 2000
MAX_COST = 60.0  # of the smallest useful ensemble
MEMORY = 700e6  # bytes, for all threads together
FEWEST_REPLICAS = 6
FIRST_REPLICAS = 12
PAIRED_SHARE = 4  # one replica in so many is repeated on the coarse grid

_FEWEST_SAMPLES, _MOST_SAMPLES = 1 << 12, 1 << 22
_CACHE = 18e6  # bytes; a replica that outgrows this runs slower
_WORST_BIAS = 0.05
_WANTED_BIAS = 2.5  # in tolerances; Eg and Et move by under a tenth of the relative bias of Δ


class Cost(NamedTuple):
    """Of one replica."""

    fixed: float
    per_sample: float
    fixed_bytes: float
    sample_bytes: float
    crowding: float  # the sample-size bias times the number of samples
    fewest_samples: int = _FEWEST_SAMPLES

    def time(self, samples: int) -> float:
        return self.fixed + self.per_sample * samples

    def memory(self, samples: int) -> float:
        return self.fixed_bytes + self.sample_bytes * samples

    def ensemble_time(self, replicas: int, samples: int) -> float:
        return (replicas + 0.7 * replicas / PAIRED_SHARE) * self.time(samples)


def budget(tol: float) -> float:
    return 7.0 * float(np.clip(1e-3 / tol, 0.5, 8))


def crowding(timing: Timing, end: float, times: Array, visits: Array) -> Array:
    """The relative excess of Δ that sampling Γ causes on-line, times the number of samples.

    Each innovation in Stein's lemma adds a share α/samples of the kicks' variance to the weights, and over
    an example's history there are half as many as `visits`. For the chance of when it was last presented, a
    whole block counts as one example.
    """
    repeated = -np.expm1(-times / timing.epoch / 2) * (timing.order != "cyclic")
    return np.asarray((1 + visits / 2 + LANES * repeated) * max(timing.epoch * timing.seen_share(end), 1))


def batch_cost(steps: int, new_directions: float) -> Cost:
    rank = new_directions * steps
    slowness = 0.15 + 0.25 * min(rank / 250, 1)  # as the basis outgrows the cache
    return Cost(1e-4 * steps, steps * (7 + slowness * rank) * 1e-9, 8 * steps**2, 8 * rank + 150, 0.6 * rank)


def online_cost(model: Model, nodes: Array, long_waits: int, watched: int) -> Cost:
    steps = len(nodes)
    epoch, end = model.alpha, float(nodes[-1])
    timing = Timing(model.order, epoch)
    seen = timing.seen_share(end)
    blocks = 1 + EXTRA_SHARE * min(long_waits, max(end / epoch - LONG_WAIT + 1, 0))
    expected = 1.5 * np.diff(nodes) / epoch
    visits = (
        float((-np.expm1(-expected) if model.order == "random" else np.minimum(expected, 1)).sum()) / seen
    )
    arrivals = end / epoch / seen
    excess = float(crowding(timing, end, nodes[-1:], np.array([visits]))[0])
    learning = visits * (90 + 7 * visits + 0.1 * visits**2) + 60 * arrivals
    reading = watched * (30 + 3 * visits + 0.03 * visits**2)
    return Cost(
        1e-3 + 1.2e-10 * steps**3,
        blocks * (30 + (learning + reading) / LANES) * 1e-9,
        14 * steps**2,
        blocks * (80 + 8 * visits + (4 * visits**2 + 100 * (visits + arrivals)) / LANES),
        excess,
        max(_FEWEST_SAMPLES, _power_of_two(excess / _WORST_BIAS)),
    )


def choose_samples(cost: Cost, tol: float, allowance: float) -> int:
    """Examples per replica: enough to make their bias negligible, if the first wave may cost `allowance`."""
    usual = next((size for size in (64, 32) if cost.memory(1024 * size) <= _CACHE), 16) / tol
    samples = min(_power_of_two(max(usual, cost.crowding / (_WANTED_BIAS * tol))), _MOST_SAMPLES)
    while samples > cost.fewest_samples and (
        cost.memory(samples) > MEMORY / 2 or cost.ensemble_time(FEWEST_REPLICAS, samples) > allowance
    ):
        samples //= 2
    return max(samples, cost.fewest_samples)


def _power_of_two(least: float) -> int:
    return 1 << max(int(np.ceil(np.log2(max(least, 1)))), 0)
