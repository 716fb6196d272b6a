"""The examples' side of the bounded memory: their rows, and the linear algebra of one pass over them.

Examples go in blocks that share their presentations, and blocks in tiles that stay in the first cache. A tile
is named by its first block. Each row is stored in its own unit, which keeps it within the range of float32.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import LANES, Array, Indices, Rows, dot, filled, inlined, load, store, zero_rows

from .weights import Layout

TILE = 8
"""Blocks."""

_NOT_DENORMAL = 1e-15
"""Added to each change, in its row's unit. A sum that faded to a denormal would be very slow."""


class Blocks(NamedTuple):
    rows: Rows  # [tile, row, place in the tile]: y, x, the sums of Δx, and the sums of f
    z: Array  # [block, lane]
    mass: Rows  # [block]: the share of all examples that each one stands for
    normals: Rows  # [unit, block]: for the next move


class Scaled(NamedTuple):
    """A step's coefficients, in the units of the rows."""

    slopes: Array  # [unit, row]
    noise: Array  # [unit, unit]
    keep: Array  # [row]
    take: Array  # [row]
    unit_of: Indices  # [row]
    unit: Array  # [row]: the true value of a stored 1


def blocks_of(layout: Layout, fields: Array, z: Array, mass: Array) -> Blocks:
    """At the start, given y and x in the rows' units."""
    count = len(z) // LANES
    rows, masses = zero_rows(count // TILE, layout.size, TILE), zero_rows(count)
    rows[:, : len(fields)] = fields.reshape(len(fields), -1, TILE, LANES).swapaxes(0, 1)
    masses[:] = mass.reshape(count, LANES)
    return Blocks(rows, z.reshape(count, LANES), masses, zero_rows(layout.units, count))


def stored_fields(layout: Layout, blocks: Blocks) -> Array:
    """[unit, example], in the rows' units."""
    rows = blocks.rows[:, layout.teachers : layout.teachers + layout.units]
    return rows.swapaxes(0, 1).reshape(layout.units, -1).astype(float)


@inlined
def move_fields(layout: Layout, blocks: Blocks, tile: int, scaled: Scaled, change: Rows) -> None:
    """Add Δx to one tile's fields, and to their running sums."""
    rows, size, units, count = blocks.rows, len(scaled.keep), layout.units, len(blocks.z)
    for i in range(units):
        for place in range(0, TILE, 2):  # two blocks at a time, to keep enough sums in flight
            one, two = filled(0.0), filled(0.0)
            for j in range(i + 1):
                noise, at = filled(scaled.noise[i, j]), j * count + tile + place
                one, two = one + noise * load(blocks.normals, at), two + noise * load(blocks.normals, at + 1)
            for row in range(size):
                slope, at = filled(scaled.slopes[i, row]), tile * size + row * TILE + place
                one, two = one + slope * load(rows, at), two + slope * load(rows, at + 1)
            store(change, i * TILE + place, one)
            store(change, i * TILE + place + 1, two)
    _blend(rows, tile, layout.teachers, layout.teachers + units, scaled, change, 0.0)
    _blend(rows, tile, layout.teachers + units, size - layout.sums * units, scaled, change, _NOT_DENORMAL)


@inlined
def sum_kicks(layout: Layout, blocks: Blocks, tile: int, scaled: Scaled, kicks: Rows) -> None:
    """Add one tile's kicks to their running sums."""
    size = len(scaled.keep)
    _blend(blocks.rows, tile, size - layout.sums * layout.units, size, scaled, kicks, _NOT_DENORMAL)


@inlined
def _blend(rows: Rows, tile: int, start: int, stop: int, scaled: Scaled, changes: Rows, least: float) -> None:
    """Some rows of a tile become keep × themselves + take × their unit's change."""
    for row in range(start, stop):
        keep, take = scaled.keep[row], scaled.take[row]
        at, own = tile * len(scaled.keep) + row * TILE, scaled.unit_of[row] * TILE
        for place in range(TILE if take != 0 or keep != 1 else 0):
            added = filled(take) * load(changes, own + place) + filled(least)
            store(rows, at + place, filled(keep) * load(rows, at + place) + added)


@inlined
def add_products(rows: Rows, tile: int, places: Indices, values: Rows, sums: Array) -> None:
    """Add each row's product with `values`, over some places of a tile. The rows go in pairs, for speed."""
    size = len(sums)
    for row in range(0, size if len(places) else 0, 2):
        other, one, two = min(row + 1, size - 1), filled(0.0), filled(0.0)
        for place in places:
            value = load(values, place)
            one = one + value * load(rows, tile * size + row * TILE + place)
            two = two + value * load(rows, tile * size + other * TILE + place)
        sums[np.uint64(row)] += dot(one, filled(1.0))
        sums[np.uint64(other)] += dot(two, filled(1.0)) * (other > row)
