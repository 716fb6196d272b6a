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
from .layer import Layer, find_forces, find_output
from .moments import Moments
from .presentations import Counts
from .weights import Layout


class Step(NamedTuple):
    """What one step does to an example."""

    error: int
    """The address of the error, or 0 where it is not wanted."""
    rate: float
    last_rate: float
    kick_unit: float
    last_kick_unit: float
    averaged: bool
    timed: bool
    """Whether G depends on t, and so may differ between the two sides of the step's start."""
    gain: float
    """The share of a kick that reaches the example's own field within the step."""
    stiff: bool
    """Whether `Moments.single` is wanted."""


class Pending(NamedTuple):
    """What the next step needs in order to redo the last half step."""

    provisional: Rows  # [force, block]: its kicks
    redo: Indices  # [block]: how many presentations gave those
    single: Rows  # [force, block]: the kick that one presentation would have given
    chance: Array  # [block]: its `late_chance`


class Kicks(NamedTuple):
    """One tile's kicks in the step's `kick_unit`, and room to find them."""

    total: Rows  # [force, place]: f
    single: Rows  # the same: the kick that one presentation would give
    late: Rows  # the same, for one in the late half
    again: Rows  # the same: the kick that redoing one would give
    places: Indices  # those that count in the moments come first
    weighted: Rows  # [place]
    parts: Rows  # [force, 2]: one block's kicks that will not be redone, and those that will


def nothing_pending(forces: int, blocks: int) -> Pending:
    provisional, single = zero_rows(2, forces, blocks)
    return Pending(provisional, np.zeros(blocks, np.int64), single, np.zeros(blocks))


def no_kicks(forces: int) -> Kicks:
    total, single, late, again = zero_rows(4, forces, TILE)
    return Kicks(total, single, late, again, np.arange(TILE), zero_rows(TILE), zero_rows(forces, 2))


@inlined
def present(
    layout: Layout,
    blocks: Blocks,
    pending: Pending,
    tile: int,
    unit: Array,
    step: Step,
    controls: Controls,
    layer: Layer,
    counts: Counts,
    kicks: Kicks,
    out: Moments,
) -> int:
    """Redo the provisional kicks, then add ηG for each presentation. Returns how many `places` count."""
    units, count, scale = layout.units, len(blocks.z), 1 / step.kick_unit
    parts, force, forces, errors, counted = kicks.parts, layer.forces, len(layer.forces), out.errors, 0

    def find_fields(place: int) -> None:
        for i in range(units):
            row = layout.teachers + i
            field = widened(load(blocks.rows, tile * len(unit) + row * TILE + place), unit[row])
            field = field + widened(filled(1.0), controls.bias[i])
            own = widened(load(parts, 2 * i) + load(parts, 2 * i + 1), step.gain * step.kick_unit)
            store(layer.x, i, field + own)
        find_output(layer)

    def mean_error(block: int) -> float:
        total = 0.0
        if step.error:
            rule_over(step.error, layer.output, blocks.z[block], layer.G)
            for lane in range(LANES):
                total += blocks.mass[block, lane] * layer.G[lane]
        return total

    def kick(part: int, rate: float) -> None:
        for i in range(forces):
            store(parts, 2 * i + part, load(parts, 2 * i + part) + narrowed(load(force, i), scale * rate))

    def keep_kick(rows: Rows, place: int, rate: float, decayed: float) -> None:
        for i in range(forces):
            share = 1 + decayed * (controls.decay[i] - 1)
            store(rows, i * TILE + place, narrowed(load(force, i), scale * rate * share))

    def add_single(block: int, weight: float) -> None:
        for i in range(units):
            weighted = load(blocks.mass, block) * narrowed(load(force, i), scale * step.rate)
            for j in range(i + 1):
                out.single[i, j] += weight * dot(weighted, narrowed(load(force, j), scale * step.rate))

    for place in range(TILE):
        block = tile + place
        redo, early, turns = (
            pending.redo[block],
            counts.early[block],
            counts.early[block] + counts.late[block],
        )
        for i in range(forces):
            store(kicks.total, i * TILE + place, filled(0.0))
        if not (redo or turns or step.error or step.averaged):
            continue
        for part in range(2 * forces):
            store(parts, part, filled(0.0))
        find_fields(place)
        wrong = mean_error(block)
        errors[0] += wrong
        for i in range(forces if redo else 0):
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
                find_forces(layer, blocks.z[block], controls.before if turn < last else controls.after)
            if step.averaged and not turn:
                keep_kick(kicks.again, place, step.last_rate, 1.0)
            if turn < redo:
                kick(0, step.last_rate)
        if step.averaged:
            keep_kick(kicks.single, place, step.rate, 0.5)
        for turn in range(max(turns, (early + 1) * step.averaged)):
            if turn:
                find_fields(place)
                find_forces(layer, blocks.z[block], controls.after)
            if step.averaged and turn == early:
                keep_kick(kicks.late, place, step.rate, 0.0)
            if step.stiff:
                add_single(block, counts.chance[block] if step.averaged and not turn else turn < turns)
            if turn < turns:
                kick(int(turn >= early), step.rate)
        if redo or turns or step.averaged:
            kicks.places[counted], counted = place, counted + 1
            for i in range(forces):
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
    units, forces, places = len(out.square), len(kicks.total), kicks.places[:counted]
    for i in range(forces if counted else 0):
        for j in range(0 if i < units else i, i + 1):  # an output weight needs only the mean
            means, squares, unforeseen = filled(0.0), filled(0.0), filled(0.0)
            for place in places:
                mass, kick = load(blocks.mass, tile + place), load(kicks.total, i * TILE + place)
                square = kick * load(kicks.total, j * TILE + place)
                if step.averaged:
                    change, extra, spread = _averaged(pending, tile, place, i, j, step, decay, counts, kicks)
                    kick, square, unforeseen = kick + change, square + extra, unforeseen + mass * spread
                store(kicks.weighted, place, mass * kick)
                means, squares = means + mass * kick, squares + mass * square
            if i < units:
                out.square[i, j] += dot(squares, filled(1.0))
                out.unforeseen[i, j] += dot(unforeseen, filled(1.0))
        out.mean[i] += dot(means, filled(1.0))
        if i < units:
            add_products(blocks.rows, tile, places, kicks.weighted, out.cross[i])
    for place in places:
        block = tile + place
        pending.redo[block] = counts.late[block]
        for i in range(forces if step.averaged else 0):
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
