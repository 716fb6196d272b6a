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
    Rows,
    dot,
    fast_kernel,
    filled,
    kernel,
    load,
    rule_over,
    store,
)

from .visits import LATE, REDONE, Visits
from .weights import Weights

CHUNK = 32
"""Visits handled together, few enough for their histories to stay in cache between the stages."""


class Blocks(NamedTuple):
    mass: Array  # [block]: the share of all examples that one of its examples stands for
    y: Rows  # [block]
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
    kick: Array  # [lane]
    stein: Array  # [step]


@fast_kernel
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
        cavity = filled(weights.R[k] * scale) * load(blocks.y, block)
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


@kernel
def present(
    blocks: Blocks, visits: Visits, chunk: Indices, rule: int, rates: Array, decay: float, scratch: Scratch
) -> float:
    """f_k: take back the provisional kicks, then add ηG(x, z) for each presentation in turn.

    `rates` has η for each kind of presentation. Returns what the redoing added to Et.
    """
    fields, x, G, kick, _ = scratch
    provisional, kicks = blocks.provisional, blocks.kicks
    k = visits.step[chunk[0]]
    unit, last_unit = blocks.unit[k], blocks.unit[max(k - 1, 0)]
    scale, late_scale = 1 / unit, 1 / (unit * decay)
    added = 0.0
    for place in range(len(chunk)):
        visit = chunk[place]
        block = visits.block[visit]
        z = blocks.z[block]
        for lane in range(LANES):
            kick[lane] = -last_unit * provisional[block, lane]
            x[lane] = unit * fields[place, lane] + kick[lane]
        for kind in range(3):
            rate, count = rates[kind], visits.counts[visit, kind]
            if kind == LATE:
                for lane in range(LANES):
                    kicks[visit, lane] = kick[lane] * scale
                    kick[lane] = 0.0
            for _ in range(count):
                rule_over(rule, x, z, G)
                for lane in range(LANES):
                    x[lane] += rate * G[lane]
                    kick[lane] += rate * G[lane]
            if kind == REDONE and count:
                flips = 0
                for lane in range(LANES):
                    flips += _sign(fields[place, lane] * z[lane]) - _sign(x[lane] * z[lane])
                added += flips * blocks.mass[block] / 2
        for lane in range(LANES):
            provisional[block, lane] = kick[lane] * scale
            kicks[visit, lane] += kick[lane] * late_scale
    return added


@kernel
def _sign(value: float) -> int:
    return int(value > 0) - int(value < 0)


@fast_kernel
def tally(
    blocks: Blocks, visits: Visits, weights: Weights, chunk: Indices, alpha: float, stein: Array
) -> tuple[float, float]:
    """Add to Cov(u_k, u_l) = αE[f_k f_l] and to Γ_k, from LᵀΓ_k = αE[f_k e].

    Returns the chunk's parts of αE[f_k y] and αE[f_k].
    """
    step, factor, unit, feedback = visits.step, blocks.factor, blocks.unit, weights.feedback
    k = step[chunk[0]]
    covariance = weights.sources[k + 1]
    pull = push = 0.0
    for visit in chunk:
        block = visits.block[visit]
        first = visits.first[block]
        count = visit - first + 1
        kick = load(blocks.kicks, visit)
        scale = alpha * blocks.mass[block] * unit[k]
        pull += scale * dot(kick, load(blocks.y, block))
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
    return pull, push
