"""The example's process in on-line learning, for blocks of examples that are presented together.

An example needs its cavity field h only when it is visited. So each block grows its own small Cholesky
factor L of C on its visits, with h = Le, and Stein's lemma involves only those few innovations e.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import (
    LANES,
    Array,
    Indices,
    Lanes,
    Rows,
    dot,
    filled,
    inlined,
    load,
    narrowed,
    rule_over,
    store,
    subroutine,
    widened,
    zero_rows,
)

from ..optimiser import Controls
from .visits import LATE, REDONE, Visits
from .weights import Weights

CHUNK = 32
"""Visits handled together, few enough for their histories to stay in cache between the stages."""


class Blocks(NamedTuple):
    mass: Array  # [block]: the share of all examples that one of its examples stands for
    y: Rows  # [block, teacher field]
    z: Array  # [block, lane]
    provisional: Rows  # [block]: the kicks of the last half step, which the next visit redoes
    innovations: Rows  # [visit]: e
    kicks: Rows  # [visit]: f
    unit: Array  # [step]: fields and kicks are stored in this unit, which keeps them in float32's range
    factor: Array  # each block's L, packed by rows, with 1/L_nn on the diagonal
    factor_start: Indices  # [block]


class Scratch(NamedTuple):
    fields: Rows  # [CHUNK]
    x: Array  # [lane]
    G: Array  # [lane]
    stein: Array  # [step]
    single: Array  # [1]: the mean of a step's squared single kicks, where it has an inertia


def no_scratch(steps: int) -> Scratch:
    return Scratch(zero_rows(CHUNK), np.zeros(LANES), np.zeros(LANES), np.zeros(steps), np.zeros(1))


@inlined
def signal(y: Rows, block: int, R: Array, row: int, scale: float) -> Lanes:
    """scale × R[row]·y."""
    total, fields = filled(0.0), R.shape[1]
    for field in range(fields):
        total = total + filled(scale * R[row, field]) * load(y, block * fields + field)
    return total


@subroutine
def draw_fields(
    blocks: Blocks, visits: Visits, weights: Weights, chunk: Indices, jitter: float, fields: Rows
) -> None:
    """x_k = R_k y + b_k + h_k + Σ_l K_kl f_l for visits of one step. `jitter` adds to the variance of h_k."""
    step, factor, unit = visits.step, blocks.factor, blocks.unit
    k = step[chunk[0]]
    covariance, response, scale = weights.C[k], weights.response[k], 1 / unit[k]
    for place in range(len(chunk)):
        visit = chunk[place]
        block = visits.block[visit]
        first = visits.first[block]
        count = visit - first
        row = np.uint64(blocks.factor_start[block])
        new_row = row + np.uint64(count * (count + 1) // 2)
        variance = covariance[k]
        cavity = signal(blocks.y, block, weights.R, k, scale)
        memory = filled(weights.b[k] * scale)
        for past in range(count):
            then = np.uint64(step[np.uint64(first + past)])
            entry = covariance[then]
            for column in range(np.uint64(past)):
                entry -= factor[row + column] * factor[new_row + column]
            row += np.uint64(past + 1)
            entry *= factor[row - np.uint64(1)]
            factor[new_row + np.uint64(past)] = entry
            variance -= entry * entry
            cavity = cavity + filled(entry * scale) * load(blocks.innovations, first + past)
            echo = response[then + np.uint64(1)] * unit[then] * scale
            memory = memory + filled(echo) * load(blocks.kicks, first + past)
        spread = np.sqrt(max(variance, 0.0) + jitter)
        factor[new_row + np.uint64(count)] = 1 / spread if spread > 0 else 0.0
        cavity = cavity + filled(spread * scale) * load(blocks.innovations, visit)
        store(fields, place, memory + cavity)


@subroutine
def present(
    blocks: Blocks,
    visits: Visits,
    chunk: Indices,
    rule: int,
    error: int,
    rates: Array,
    gain: float,
    controls: Controls,
    scratch: Scratch,
) -> float:
    """f_k: take back the provisional kicks, then add ηG(x, z) for each presentation in turn.

    `rates` has η for each kind of presentation, and `gain` is the `own_gain`.
    Returns what the redoing added to Et, unless `error` is 0.
    """
    fields, x, G, _, single = scratch
    k = visits.step[chunk[0]]
    unit, last_unit = blocks.unit[k], blocks.unit[max(k - 1, 0)]
    added, reach = 0.0, gain * unit

    def total_error(z: Array) -> float:
        rule_over(error, x, z, G)
        total = 0.0
        for lane in range(LANES):
            total += G[lane]
        return total

    for place in range(len(chunk)):
        visit = chunk[place]
        block = visits.block[visit]
        z, field = blocks.z[block], widened(load(fields, place), unit)
        measured = error and visits.counts[visit, REDONE]
        if measured:
            store(x, 0, field)
            added -= blocks.mass[block] * total_error(z)
        kick = settled = filled(-last_unit / unit) * load(blocks.provisional, block)
        for kind in range(3):
            if kind == LATE:
                field, settled, kick = field + widened(kick, reach), kick, filled(0.0)
            for _ in range(visits.counts[visit, kind]):
                store(x, 0, field + widened(kick, reach))
                rule_over(rule, x, z, G, controls.before if kind == REDONE else controls.after)
                one = narrowed(load(G, 0), rates[kind] / unit)
                kick = kick + one
                if gain < 1 and kind != REDONE:
                    single[0] += blocks.mass[block] * unit * unit * dot(one, one)
            if measured and kind == REDONE:
                store(x, 0, field + widened(kick, reach))
                added += blocks.mass[block] * total_error(z)
        store(blocks.provisional, block, kick)
        store(blocks.kicks, visit, settled + filled(1 / controls.decay[0]) * kick)
    return added


@subroutine
def tally(
    blocks: Blocks, visits: Visits, weights: Weights, chunk: Indices, alpha: float, stein: Array
) -> float:
    """Add to Cov(u_k, u_l) = αE[f_k f_l] and to Γ_k, from LᵀΓ_k = αE[f_k e].

    Add to the pull αE[f_k y], and return the chunk's part of αE[f_k].
    """
    step, factor, unit, feedback = visits.step, blocks.factor, blocks.unit, weights.feedback
    k = step[chunk[0]]
    covariance = weights.sources[k + 1]
    push, fields = 0.0, weights.R.shape[1]
    for visit in chunk:
        block = visits.block[visit]
        first = visits.first[block]
        count = visit - first + 1
        kick = load(blocks.kicks, visit)
        scale = alpha * blocks.mass[block] * unit[k]
        for field in range(fields):
            weights.R[k + 1, field] += scale * dot(kick, load(blocks.y, block * fields + field))
        push += scale * dot(kick, filled(1.0))
        for past in range(np.uint64(count)):
            other = first + np.int64(past)
            then = np.uint64(step[np.uint64(other)])
            covariance[then + np.uint64(1)] += scale * unit[then] * dot(kick, load(blocks.kicks, other))
            stein[past] = dot(kick, load(blocks.innovations, other))
        for past in range(count - 1, -1, -1):
            row = np.uint64(blocks.factor_start[block] + past * (past + 1) // 2)
            entry = stein[np.uint64(past)] * factor[row + np.uint64(past)]
            feedback[np.uint64(step[np.uint64(first + past)])] += scale * entry
            for column in range(np.uint64(past)):
                stein[column] -= entry * factor[row + column]
    return push
