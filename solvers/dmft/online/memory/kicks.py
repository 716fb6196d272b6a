"""The kicks that one step gives to a tile of examples, and their moments."""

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
    widened,
    zero_rows,
)

from ..optimiser import Controls
from .examples import TILE, Blocks, add_products
from .presentations import Counts
from .weights import Layout, Moments


class Step(NamedTuple):
    """What one step does to an example."""

    force: int
    error: int
    """The addresses of G and of the error. The second is 0 where the error is not wanted."""
    rate: float
    last_rate: float
    kick_unit: float
    last_kick_unit: float
    averaged: bool
    timed: bool
    """Whether G depends on t, and so may differ between the two sides of the step's start."""


class Pending(NamedTuple):
    """What the next step needs in order to redo the last half step."""

    provisional: Rows  # [unit, block]: its kicks
    redo: Indices  # [block]: how many presentations gave those
    single: Rows  # [unit, block]: the kick that one presentation would have given
    chance: Array  # [block]: its `late_chance`


class Kicks(NamedTuple):
    """One tile's kicks in the step's `kick_unit`, and room to find them."""

    total: Rows  # [unit, place]: f
    single: Rows  # the same: the kick that one presentation would give
    late: Rows  # the same, for one in the late half
    again: Rows  # the same: the kick that redoing one would give
    places: Indices  # those that count in the moments come first
    weighted: Rows  # [place]
    parts: Rows  # [unit, 2]: one block's kicks that will not be redone, and those that will
    x: Array  # [unit, lane]
    force: Array  # [unit, lane]


def nothing_pending(units: int, blocks: int) -> Pending:
    provisional, single = zero_rows(2, units, blocks)
    return Pending(provisional, np.zeros(blocks, np.int64), single, np.zeros(blocks))


def no_kicks(units: int) -> Kicks:
    (total, single, late, again), (x, force) = zero_rows(4, units, TILE), np.zeros((2, units, LANES))
    return Kicks(total, single, late, again, np.arange(TILE), zero_rows(TILE), zero_rows(units, 2), x, force)


@inlined
def present(
    layout: Layout,
    blocks: Blocks,
    pending: Pending,
    tile: int,
    unit: Array,
    step: Step,
    controls: Controls,
    counts: Counts,
    kicks: Kicks,
    errors: Array,
) -> int:
    """Redo the provisional kicks, then add ηG for each presentation. Returns how many `places` count."""
    units, count, scale = layout.units, len(blocks.z), 1 / step.kick_unit
    parts, x, force, counted = kicks.parts, kicks.x, kicks.force, 0

    def find_fields(place: int) -> None:
        for i in range(units):
            row = layout.teachers + i
            field = widened(load(blocks.rows, tile * len(unit) + row * TILE + place), unit[row])
            field = field + widened(filled(1.0), controls.bias[i])
            store(x, i, field + widened(load(parts, 2 * i) + load(parts, 2 * i + 1), step.kick_unit))

    def mean_error(block: int) -> float:
        total = 0.0
        if step.error:
            rule_over(step.error, x, blocks.z[block], force)
            for lane in range(LANES):
                total += blocks.mass[block, lane] * force[0, lane]
        return total

    def kick(part: int, rate: float) -> None:
        for i in range(units):
            store(parts, 2 * i + part, load(parts, 2 * i + part) + narrowed(load(force, i), scale * rate))

    def keep_kick(out: Rows, place: int, rate: float, decayed: float) -> None:
        for i in range(units):
            share = 1 + decayed * (controls.decay[i] - 1)
            store(out, i * TILE + place, narrowed(load(force, i), scale * rate * share))

    for place in range(TILE):
        block = tile + place
        redo, early, turns = (
            pending.redo[block],
            counts.early[block],
            counts.early[block] + counts.late[block],
        )
        for i in range(units):
            store(kicks.total, i * TILE + place, filled(0.0))
        if not (redo or turns or step.error or step.averaged):
            continue
        for part in range(2 * units):
            store(parts, part, filled(0.0))
        find_fields(place)
        wrong = mean_error(block)
        errors[0] += wrong
        for i in range(units if redo else 0):
            store(
                parts,
                2 * i,
                filled(-scale * step.last_kick_unit) * load(pending.provisional, i * count + block),
            )
        last = max(redo, step.averaged and step.timed)  # the turn that finds the force after the redoing
        for turn in range(last + 1 if turns or step.averaged or step.error else last):
            if redo:
                find_fields(place)
            if turn == last:
                errors[1] += mean_error(block) if redo else wrong
            if turn < last or turns or step.averaged:
                rule_over(
                    step.force, x, blocks.z[block], force, controls.before if turn < last else controls.after
                )
            if step.averaged and not turn:
                keep_kick(kicks.again, place, step.last_rate, 1.0)
            if turn < redo:
                kick(0, step.last_rate)
        if step.averaged:
            keep_kick(kicks.single, place, step.rate, 0.5)
        for turn in range(max(turns, (early + 1) * step.averaged)):
            if turn:
                find_fields(place)
                rule_over(step.force, x, blocks.z[block], force, controls.after)
            if step.averaged and turn == early:
                keep_kick(kicks.late, place, step.rate, 0.0)
            if turn < turns:
                kick(int(turn >= early), step.rate)
        if redo or turns or step.averaged:
            kicks.places[counted], counted = place, counted + 1
            for i in range(units):
                late = load(parts, 2 * i + 1)
                store(kicks.total, i * TILE + place, filled(controls.decay[i]) * load(parts, 2 * i) + late)
                store(pending.provisional, i * count + block, late)
    return counted


@inlined
def tally(
    blocks: Blocks,
    pending: Pending,
    tile: int,
    counted: int,
    step: Step,
    decay: Array,
    counts: Counts,
    kicks: Kicks,
    out: Moments,
) -> None:
    """Add one tile's kicks to the moments, and note what the next step must redo."""
    units, places = len(kicks.x), kicks.places[:counted]
    for i in range(units if counted else 0):
        for j in range(i + 1):
            means, squares, unforeseen = filled(0.0), filled(0.0), filled(0.0)
            for place in places:
                mass, kick = load(blocks.mass, tile + place), load(kicks.total, i * TILE + place)
                square = kick * load(kicks.total, j * TILE + place)
                if step.averaged:
                    change, extra, spread = _averaged(pending, tile, place, i, j, step, decay, counts, kicks)
                    kick, square, unforeseen = kick + change, square + extra, unforeseen + mass * spread
                store(kicks.weighted, place, mass * kick)
                means, squares = means + mass * kick, squares + mass * square
            out.square[i, j] += dot(squares, filled(1.0))
            if step.averaged and j == i:
                out.unforeseen[i] += dot(unforeseen, filled(1.0))
        out.mean[i] += dot(means, filled(1.0))
        add_products(blocks.rows, tile, places, kicks.weighted, out.cross[i])
    for place in places:
        block = tile + place
        pending.redo[block] = counts.late[block]
        for i in range(units if step.averaged else 0):
            store(pending.single, i * len(blocks.z) + block, load(kicks.late, i * TILE + place))
    for block in range(tile, tile + TILE):
        pending.chance[block] = counts.late_chance[block]


@inlined
def _averaged(
    pending: Pending,
    tile: int,
    place: int,
    i: int,
    j: int,
    step: Step,
    decay: Array,
    counts: Counts,
    kicks: Kicks,
) -> tuple[Lanes, Lanes, Lanes]:
    """What to add to f_i and to f_i f_j, to count a block's first presentation and first redoing by chance.

    A redone kick then adds the change in its square as new variance, in place of its correlation with F.
    The third result is the covariance that the two chances give.
    """
    block, count = tile + place, len(pending.redo)
    chance, redo_chance = counts.chance[block], pending.chance[block]
    lack = filled(chance - (counts.early[block] + counts.late[block] > 0) if chance else 0.0)
    redone = -1.0 if redo_chance and pending.redo[block] else 0.0
    back = filled(-step.last_kick_unit / step.kick_unit if redo_chance else 0.0)
    single_i, single_j = load(kicks.single, i * TILE + place), load(kicks.single, j * TILE + place)
    new_i, new_j = load(kicks.again, i * TILE + place), load(kicks.again, j * TILE + place)
    old_i = back * filled(decay[i]) * load(pending.single, i * count + block)
    old_j = back * filled(decay[j]) * load(pending.single, j * count + block)
    change = lack * single_i + filled(redo_chance + redone) * (new_i + old_i)
    singles, redoings = single_i * single_j, (new_i + old_i) * (new_j + old_j)
    square = lack * singles + filled(redone) * redoings
    square = square + filled(redo_chance) * (new_i * new_j + filled(-1.0) * old_i * old_j)
    spread = filled(chance * (1 - chance)) * singles + filled(redo_chance * (1 - redo_chance)) * redoings
    return change, square, spread
