"""The normals that move the examples' fields, stratified by the examples' states.

Examples in a like state form a cell, and take their normals in turn from one randomly shifted lattice. Each
normal is still independent of its example's past. But every cell gets the whole Gaussian in its exact
proportions, so little of the noise is left in a mean over the examples. This is Array-RQMC (L'Ecuyer, Lécot
and Tuffin), with cells in place of a sort.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import LANES, Array, Indices, Rows, dot, filled, inlined, load, store, zero_rows

from ...sampling.normals import normal_table
from .examples import TILE, Blocks, Scaled, add_products
from .moments import Moments
from .weights import Layout

_FIELD_CELLS, _KICK_CELLS, _TEACHER_CELLS = 16, 8, 4
_CELLS = _FIELD_CELLS * _KICK_CELLS * _TEACHER_CELLS
_TABLE_BITS = 11  # small enough for the first cache; the fourth moment is then 2.99
_STRIDE_BITS = 10
_WORD = 32
_WIDTH, _NARROWEST = 1.5, 1e-15
_KICK_REACH, _TEACHER_REACH = 2.5, 1.4  # in root mean squares; the outer cells take the tails


class Noise(NamedTuple):
    table: NDArray[np.float32]
    strides: NDArray[np.uint32]
    key: int
    stratified: bool
    """If not, each example keeps one cell, so that nearby scenarios share their normals."""
    originals: int
    """The blocks after so many are their mirror images, and share their normals."""
    lattices: NDArray[np.uint32]  # [unit, 2, cell]: the latest point and the stride, as fractions of 2³²
    cells: NDArray[np.uint32]  # [place, lane]
    places: Indices  # all those of a tile
    weighted: Rows  # [place]


def noise_for(units: int, stratified: bool, originals: int, rng: np.random.Generator) -> Noise:
    drawn = normal_table(_TABLE_BITS), _strides(), int(rng.integers(2**62))
    room = np.zeros((units, 2, _CELLS), np.uint32), np.zeros((TILE, LANES), np.uint32)
    return Noise(*drawn, stratified, originals, *room, np.arange(TILE), zero_rows(TILE))


@cache
def _strides() -> NDArray[np.uint32]:
    """Numbers whose continued fractions have small digits. Any run of their multiples is spread evenly."""
    fractions = np.zeros(1 << _STRIDE_BITS)
    for digits in np.random.default_rng(0).integers(1, 4, (24, len(fractions))):
        fractions = 1 / (digits + fractions)
    return np.asarray(fractions * 2**_WORD, np.uint32)


@inlined
def shift_lattices(noise: Noise, step: int) -> None:
    lattices = noise.lattices
    for i in range(len(lattices)):
        for cell in range(_CELLS):
            bits = _hashed(np.uint64(noise.key + (step * len(lattices) + i) * _CELLS + cell))
            lattices[i, 0, cell] = bits >> np.uint64(_WORD)
            lattices[i, 1, cell] = noise.strides[bits & np.uint64((1 << _STRIDE_BITS) - 1)]


@inlined
def draw_normals(
    layout: Layout,
    blocks: Blocks,
    tile: int,
    scaled: Scaled,
    noise: Noise,
    kicks: Rows,
    kick_unit: float,
    bias: Array,
    out: Moments,
) -> None:
    """Draw one tile's normals for the next move, and add their chance correlations to the moments."""
    normals, count = blocks.normals, len(blocks.z)
    for i in range(layout.units):
        if tile < noise.originals:
            field = layout.teachers + i
            # An example's fate varies with its field on all scales from one move to the fields' size.
            width = _WIDTH * np.sqrt(scaled.noise[i, i] * scaled.take[field]) + _NARROWEST
            rows, sums = blocks.rows[tile // TILE], len(scaled.unit) - layout.sums * layout.units
            _find_cells(
                noise,
                tile,
                rows[field],
                kicks[i],
                kick_unit / scaled.unit[field],
                bias[i] / max(scaled.unit[field], 1e-300),
                width,
                rows[sums + i],
                rows[0],
            )
            _draw(noise.table, noise.lattices[i], noise.cells, normals[i, tile : tile + TILE])
        squares = filled(0.0)
        for place in range(TILE):
            drawn = load(normals, i * count + tile % noise.originals + place)
            store(normals, i * count + tile + place, drawn)
            store(noise.weighted, place, load(blocks.mass, tile + place) * drawn)
            squares = squares + load(noise.weighted, place) * drawn
        out.normal_square[i] += dot(squares, filled(1.0))
        add_products(blocks.rows, tile, noise.places, noise.weighted, out.normal_cross[i])


@inlined
def _find_cells(
    noise: Noise,
    tile: int,
    x: Rows,
    kick: Rows,
    share: float,
    offset: float,
    width: float,
    kicked: Rows,
    y: Rows,
) -> None:
    """By the field x + share × kick + offset, the sum of all earlier kicks, and the teacher's field."""
    cells, own, scale = noise.cells, np.float32(min(share, 1 / _NARROWEST)), np.float32(width)
    shift = np.float32(min(max(offset, -1 / _NARROWEST), 1 / _NARROWEST))
    for place in range(TILE):
        for lane in range(LANES):
            field = x[place, lane] + own * kick[place, lane] + shift
            cell = _refined(np.int32(0), field / (scale + abs(field)), 1.0, _FIELD_CELLS)
            cell = _refined(cell, kicked[place, lane], _KICK_REACH, _KICK_CELLS)
            cell = _refined(cell, y[place, lane], _TEACHER_REACH, _TEACHER_CELLS)
            fixed = np.int32((tile + place) * LANES + lane)
            cells[place, lane] = (cell if noise.stratified else fixed) & np.int32(_CELLS - 1)


@inlined
def _refined(cell: np.int32, value: np.float32, reach: float, count: int) -> np.int32:
    """Split a cell into `count`, by equal parts of the values from −reach to reach."""
    part = np.float32(count / 2) + np.float32(count / 2 / reach) * value
    return np.int32(cell * count + np.int32(min(max(part, np.float32(0)), np.float32(count - 1))))


@inlined
def _draw(
    table: NDArray[np.float32], lattices: NDArray[np.uint32], cells: NDArray[np.uint32], out: Rows
) -> None:
    for place in range(TILE):
        for lane in range(LANES):
            cell = cells[place, lane]
            point = np.uint32(lattices[0, cell] + lattices[1, cell])
            lattices[0, cell], out[place, lane] = point, table[point >> np.uint32(_WORD - _TABLE_BITS)]


@inlined
def _hashed(value: np.uint64) -> np.uint64:
    """SplitMix64."""
    value *= np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
