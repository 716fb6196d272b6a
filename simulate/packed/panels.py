"""The fields of many weight vectors at once, by the method of the Four Russians.

Each lane holds one vector. The signed sums of six or seven weights are tabulated in the first-level cache,
and a row then adds one entry for those of its bits.
"""

from functools import reduce
from itertools import accumulate

import numpy as np
from numba import types

from dynrep.theory import Array, Buffer, Simd, Value, aligned, kernel, routine

from .bits import BITS_TYPE, BLOCK, BLOCK_WORDS, Bits, Singles, block_columns

PANEL = 16
"""Vectors in one pass. An entry of a table is then one cache line."""

_WIDTHS = (6, 6, 6, 7, 7)  # of the indices that a word is cut into; their tables take 28 kB
_LOW_BITS = (0, *accumulate(_WIDTHS))
_FIRST_ENTRIES = (0, *accumulate(2**width for width in _WIDTHS))
_ROWS = 2048  # that reuse a word's tables
_BLOCKS = 8  # summed in float32


def panel_fields(bits: Bits, start: int, stop: int, weights: Singles, out: Array) -> None:
    """Add ξ·w to `out` [vector, row] for the rows from `start` to `stop`, given padded weights."""
    panels: Singles = aligned((-(-len(weights) // PANEL), weights.shape[1], PANEL), np.float32)
    for first in range(0, len(weights), PANEL):
        part = weights[first : first + PANEL]
        panels[first // PANEL, :, : len(part)], panels[first // PANEL, :, len(part) :] = part.T, 0
    _add_panels(bits, start, stop, panels, aligned((_ROWS, PANEL), np.float32), out[: len(weights)])


@kernel
def _add_panels(bits: Bits, start: int, stop: int, panels: Singles, sums: Singles, out: Array) -> None:
    columns, blocks = np.empty((BLOCK_WORDS, _ROWS + BLOCK_WORDS), np.uint32), panels.shape[1] // BLOCK
    for first in range(start, stop, _ROWS):
        count = min(_ROWS, stop - first)
        for early in range(0, blocks, _BLOCKS):
            for panel in range(len(panels)):
                sums.fill(0)
                for block in range(early, min(early + _BLOCKS, blocks)):
                    _add_block(bits, first, count, block, panels[panel], columns, sums)
                for vector in range(min(PANEL, len(out) - panel * PANEL)):
                    for row in range(count):
                        out[panel * PANEL + vector, first + row] += sums[row, vector]


@routine(
    types.void(
        BITS_TYPE, types.intp, types.intp, types.intp, types.float32[:, ::1], BITS_TYPE, types.float32[:, ::1]
    )
)
def _add_block(
    simd: Simd,
    bits: Buffer,
    start: Value,
    count: Value,
    block: Value,
    panel: Buffer,
    columns: Buffer,
    sums: Buffer,
) -> None:
    lanes, parts = simd.lanes, range(0, PANEL, simd.lanes)
    tables = simd.scratch(_FIRST_ENTRIES[-1] * len(parts))

    def fill_table(word: Value, table: int, part: int) -> None:
        """By doubling: setting a bit of the index takes twice its weight off the sum."""
        places = [((block, BLOCK), bit * BLOCK_WORDS, word) for bit in range(*_LOW_BITS[table : table + 2])]
        weights = [simd.load(simd.at(panel.data, (simd.offset(*place), PANEL), part)) for place in places]
        entries = simd.at(tables, _FIRST_ENTRIES[table] * PANEL + part)
        simd.store(reduce(simd.add, weights), entries)
        for bit, weight in enumerate(weights):
            with simd.loop(PANEL << bit, PANEL) as entry:
                negated = simd.multiply_add(weight, simd.floats(-2.0), simd.load(simd.at(entries, entry)))
                simd.store(negated, simd.at(entries, entry, PANEL << bit))

    def add_look_ups(word: Value, row: Value) -> None:
        signs = simd.ir.load(simd.at(columns.data, (word, columns.shape[1]), row))
        signs = simd.ir.zext(signs, row.type)
        entries = []
        for low, width, first in zip(_LOW_BITS, _WIDTHS, _FIRST_ENTRIES, strict=False):
            index = simd.ir.and_(simd.ir.lshr(signs, simd.offset(low)), simd.offset(2**width - 1))
            entries.append(simd.at(tables, (index, PANEL), first * PANEL))
        for part in parts:
            found = reduce(simd.add, (simd.load(simd.at(entry, part)) for entry in entries))
            place = simd.at(sums.data, (row, PANEL), part)
            simd.store(simd.add(simd.load(place), found), place)

    with simd.loop(count, lanes) as row:
        for word, column in block_columns(
            simd, bits, simd.offset(start, row), simd.offset((block, BLOCK_WORDS))
        ):
            simd.store(column, simd.at(columns.data, (word, columns.shape[1]), row))
    with simd.loop(BLOCK_WORDS) as word:
        for table in range(len(_WIDTHS)):
            for part in parts:
                fill_table(word, table, part)
        with simd.loop(count) as row:
            add_look_ups(word, row)
