"""The examples' side of the bounded memory: one pass over all of them for each time step.

Examples go in blocks that share their presentations, and blocks in tiles that stay in the first cache.
Each row is stored in its own unit, which keeps it within the range of float32.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import (
    LANES,
    Array,
    Indices,
    Lanes,
    Rows,
    dot,
    filled,
    load,
    load_from,
    rule_over,
    store,
    subroutine,
    zero_rows,
)

from .weights import Layout, Moments

TILE = 8
"""Blocks."""

_NOT_DENORMAL = (
    1e-15  # added to each change, in its row's unit; a sum that faded to a denormal would be very slow
)


class Blocks(NamedTuple):
    rows: Rows  # [block, row]: y, x, the sums of Δx, and the sums of f
    z: Array  # [block, lane]
    mass: Rows  # [block]: each example's importance weight
    normals: Rows  # [block, unit]: for the next move
    provisional: Rows  # [block, unit]: the kicks of the last half step, which the next step redoes
    redo: Indices  # [block]: how many presentations gave those
    single: Rows  # [block, unit]: the kick that one presentation would have given in the last step
    redo_chance: Array  # [block]: the last step's `late_chance`


class Scaled(NamedTuple):
    """A step's coefficients, in the units of the rows."""

    slopes: Array  # [unit, row]
    noise: Array  # [unit, unit]
    keep: Array  # [row]
    take: Array  # [row]
    unit_of: Indices  # [row]
    unit: Array  # [row]: the true value of a stored 1


class Noise(NamedTuple):
    """A block's normals are neighbours in a shuffled table, from a place that its key and the step select."""

    table: NDArray[np.float32]
    keys: NDArray[np.uint64]  # [block]
    draws: int
    """For each step. With two, a coarse grid sees the sums of the fine grid's normals."""


class Step(NamedTuple):
    """What one step does to an example."""

    force: int
    error: int
    """The addresses of G and of the error. The second is 0 where the error is not wanted."""
    rate: float
    last_rate: float
    decay: float
    kick_unit: float
    last_kick_unit: float
    averaged: bool


class Counts(NamedTuple):
    """Each block's presentations in one step."""

    early: Indices
    late: Indices
    chance: Array
    late_chance: Array
    """Of any presentation, and of any in the late half; 0 unless the moments average over them."""
    weight: Array
    """The share of all examples that one of the block's examples stands for."""


class Scratch(NamedTuple):
    change: Rows  # [block of the tile, unit]: Δx
    kick: Rows  # the same: f
    single: Rows  # the same: the kick that one presentation would give
    again: Rows  # the same: the kick that redoing one would give
    drive: Rows  # [block of the tile]
    x: Array  # [unit, lane], like the next three
    force: Array
    settled: Array  # the kicks that will not be redone
    late: Array
    z: Array  # [lane]
    error: Array  # [lane]


def blocks_of(layout: Layout, fields: Array, z: Array, mass: Array) -> Blocks:
    """At the start, given y and x in the rows' units."""
    count = len(z) // LANES
    rows, masses = zero_rows(count, layout.size), zero_rows(count)
    normals, provisional, single = zero_rows(3, count, layout.units)
    rows[:, : len(fields)] = fields.reshape(-1, count, LANES).swapaxes(0, 1)
    masses[:], redo = mass.reshape(count, LANES), np.zeros(count, np.int64)
    return Blocks(rows, z.reshape(count, LANES), masses, normals, provisional, redo, single, np.zeros(count))


def scratch_for(units: int) -> Scratch:
    change, kick, single, again = zero_rows(4, TILE, units)
    x, force, settled, late = np.zeros((4, units, LANES))
    z, error = np.zeros((2, LANES))
    return Scratch(change, kick, single, again, zero_rows(TILE), x, force, settled, late, z, error)


@subroutine
def move_fields(layout: Layout, blocks: Blocks, tile: int, scaled: Scaled, change: Rows) -> None:
    """Add Δx to one tile's fields, and to their running sums."""
    rows, size, units = blocks.rows, len(scaled.keep), layout.units
    for i in range(units):
        for place in range(0, TILE, 2):  # two blocks at a time, to keep enough sums in flight
            block, one, two = tile + place, filled(0.0), filled(0.0)
            for j in range(i + 1):
                noise = filled(scaled.noise[i, j])
                one = one + noise * load(blocks.normals, block * units + j)
                two = two + noise * load(blocks.normals, (block + 1) * units + j)
            for row in range(size):
                slope = filled(scaled.slopes[i, row])
                one = one + slope * load(rows, block * size + row)
                two = two + slope * load(rows, (block + 1) * size + row)
            store(change, place * units + i, one)
            store(change, (place + 1) * units + i, two)
    for row in range(layout.teachers, size - layout.sums * units):
        _blend(rows, tile, row, scaled, change, units, _NOT_DENORMAL * (row >= layout.teachers + units))


@subroutine
def _blend(rows: Rows, tile: int, row: int, scaled: Scaled, changes: Rows, units: int, least: float) -> None:
    """One row of a tile becomes keep × itself + take × its unit's change."""
    size, keep, take, own = len(scaled.keep), scaled.keep[row], scaled.take[row], scaled.unit_of[row]
    if take != 0 or keep != 1:
        for place in range(TILE):
            added = filled(take) * load(changes, place * units + own) + filled(least)
            at = (tile + place) * size + row
            store(rows, at, filled(keep) * load(rows, at) + added)


@subroutine
def present(
    layout: Layout,
    blocks: Blocks,
    tile: int,
    unit: Array,
    step: Step,
    counts: Counts,
    scratch: Scratch,
    errors: Array,
) -> None:
    """One tile's kicks: redo the provisional ones, then add ηG for each presentation in turn."""
    rows, provisional, units = blocks.rows, blocks.provisional, layout.units
    x, z, force, settled, late = scratch.x, scratch.z, scratch.force, scratch.settled, scratch.late
    scale = 1 / step.kick_unit
    for place in range(TILE):
        block = tile + place
        redo, early, turns = blocks.redo[block], counts.early[block], counts.early[block] + counts.late[block]
        for i in range(units):
            store(scratch.kick, place * units + i, filled(0.0))
        if not (redo or turns or step.error or step.averaged):
            continue
        for lane in range(LANES):
            z[lane] = blocks.z[block, lane]
        for i in range(units):
            size = unit[layout.teachers + i]
            for lane in range(LANES):
                x[i, lane] = size * rows[block, layout.teachers + i, lane]
                settled[i, lane] = late[i, lane] = 0.0
        wrong = _mean_error(step.error, blocks.mass, block, x, z, scratch.error)
        errors[0] += counts.weight[block] * wrong
        for i in range(units if redo else 0):
            for lane in range(LANES):
                settled[i, lane] = -step.last_kick_unit * provisional[block, i, lane]
                x[i, lane] += settled[i, lane]
        for turn in range(redo + 1 if turns or step.averaged else redo):
            rule_over(step.force, x, z, force)
            if step.averaged and not turn:
                _store_kicks(scale * step.last_rate * step.decay, force, scratch.again, place)
            if turn < redo:
                _kick(step.last_rate, force, x, settled)
        wrong = _mean_error(step.error, blocks.mass, block, x, z, scratch.error) if redo else wrong
        errors[1] += counts.weight[block] * wrong
        if step.averaged:
            _store_kicks(scale * step.rate * (1 + step.decay) / 2, force, scratch.single, place)
        for turn in range(turns):
            if turn:
                rule_over(step.force, x, z, force)
            if turn < early:
                _kick(step.rate, force, x, settled)
            else:
                _kick(step.rate, force, x, late)
        for i in range(units if redo or turns else 0):
            for lane in range(LANES):
                scratch.kick[place, i, lane] = scale * (step.decay * settled[i, lane] + late[i, lane])
                provisional[block, i, lane] = scale * late[i, lane]


@subroutine
def _kick(rate: float, force: Array, x: Array, kicks: Array) -> None:
    for i in range(len(x)):
        for lane in range(LANES):
            x[i, lane] += rate * force[i, lane]
            kicks[i, lane] += rate * force[i, lane]


@subroutine
def _store_kicks(rate: float, force: Array, out: Rows, place: int) -> None:
    for i in range(len(force)):
        for lane in range(LANES):
            out[place, i, lane] = rate * force[i, lane]


@subroutine
def _mean_error(address: int, mass: Rows, block: int, x: Array, z: Array, error: Array) -> float:
    total = 0.0
    if address:
        rule_over(address, x, z, error)
        for lane in range(LANES):
            total += mass[block, lane] * error[lane]
    return total


@subroutine
def tally(
    layout: Layout,
    blocks: Blocks,
    tile: int,
    scaled: Scaled,
    step: Step,
    counts: Counts,
    scratch: Scratch,
    out: Moments,
) -> None:
    """Add one tile's kicks to the moments, and then to their running sums."""
    kick, drive, size, units = scratch.kick, scratch.drive, len(scaled.keep), layout.units
    for i in range(units):
        for j in range(i + 1):
            squares, unforeseen = filled(0.0), filled(0.0)
            for place in range(TILE):
                mass = filled(counts.weight[tile + place]) * load(blocks.mass, tile + place)
                change, square = filled(0.0), load(kick, place * units + i) * load(kick, place * units + j)
                if step.averaged:
                    change, extra, spread = _averaged(blocks, tile, place, i, j, step, counts, scratch)
                    square, unforeseen = square + extra, unforeseen + mass * spread
                store(drive, place, mass * (load(kick, place * units + i) + change))
                squares = squares + mass * square
            out.square[i, j] += dot(squares, filled(1.0))
            if step.averaged and j == i:
                out.unforeseen[i] += dot(unforeseen, filled(1.0))
        _add_products(blocks.rows, tile, drive, out.cross, i)
    for row in range(size - layout.sums * units, size):
        _blend(blocks.rows, tile, row, scaled, kick, units, _NOT_DENORMAL)
    for block in range(tile, tile + TILE):
        blocks.redo[block], blocks.redo_chance[block] = counts.late[block], counts.late_chance[block]
        for i in range(units if step.averaged else 0):
            store(blocks.single, block * units + i, load(scratch.single, (block - tile) * units + i))


@subroutine
def _averaged(
    blocks: Blocks, tile: int, place: int, i: int, j: int, step: Step, counts: Counts, scratch: Scratch
) -> tuple[Lanes, Lanes, Lanes]:
    """What to add to f_i and to f_i f_j, to count a block's first presentation and first redoing by chance.

    A redone kick then adds the change in its square as new variance, in place of its correlation with F.
    The third result is the covariance that the two chances give.
    """
    block, units = tile + place, len(scratch.x)
    chance, redo_chance = counts.chance[block], blocks.redo_chance[block]
    lack = filled(chance - (counts.early[block] + counts.late[block] > 0) if chance else 0.0)
    redone = -1.0 if redo_chance and blocks.redo[block] else 0.0
    back = filled(-step.last_kick_unit / step.kick_unit * step.decay if redo_chance else 0.0)
    single_i, single_j = load(scratch.single, place * units + i), load(scratch.single, place * units + j)
    new_i, new_j = load(scratch.again, place * units + i), load(scratch.again, place * units + j)
    old_i, old_j = (
        back * load(blocks.single, block * units + i),
        back * load(blocks.single, block * units + j),
    )
    change = lack * single_i + filled(redo_chance + redone) * (new_i + old_i)
    singles, redoings = single_i * single_j, (new_i + old_i) * (new_j + old_j)
    square = lack * singles + filled(redone) * redoings
    square = square + filled(redo_chance) * (new_i * new_j + filled(-1.0) * old_i * old_j)
    spread = filled(chance * (1 - chance)) * singles + filled(redo_chance * (1 - redo_chance)) * redoings
    return change, square, spread


@subroutine
def draw_normals(
    blocks: Blocks, tile: int, noise: Noise, step: int, counts: Counts, drive: Rows, out: Moments
) -> None:
    """Draw one tile's normals for the next move, and add their chance correlations to the moments."""
    units, places = len(out.square), np.uint64(len(noise.table) - LANES - 1)
    for i in range(units):
        squares = filled(0.0)
        for place in range(TILE):
            block, normals = tile + place, filled(0.0)
            for draw in range(step * noise.draws, (step + 1) * noise.draws):
                start = _hashed(noise.keys[block] + np.uint64(draw * units + i)) & places
                normals = normals + load_from(noise.table, int(start))
            store(blocks.normals, block * units + i, normals)
            store(drive, place, filled(counts.weight[block]) * load(blocks.mass, block) * normals)
            squares = squares + load(drive, place) * normals
        out.normal_square[i] += dot(squares, filled(1.0))
        _add_products(blocks.rows, tile, drive, out.normal_cross, i)


@subroutine
def _add_products(rows: Rows, tile: int, values: Rows, sums: Array, unit: int) -> None:
    size = sums.shape[1]
    for row in range(size):
        products = filled(0.0)
        for place in range(TILE):
            products = products + load(values, place) * load(rows, (tile + place) * size + row)
        sums[unit, row] += dot(products, filled(1.0))


@subroutine
def _hashed(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
