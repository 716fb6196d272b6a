"""The operations of on-line learning on a few packed inputs.

Four rows share each pass over the weights, which is what limits the speed once they outgrow the first-level
cache. Rows are picked from a list; past its end, the last one is repeated.
"""

from collections.abc import Sequence

from numba import types

from .packed import BITS_TYPE, BLOCK_WORDS, WORD_BITS
from .simd import Buffer, Simd, Value, routine

TOGETHER = 4

_ROWS, _SINGLES = types.int64[::1], types.float32[::1]


@routine(types.void(BITS_TYPE, _ROWS, types.intp, _SINGLES, types.float64[::1], types.intp))
def dot_rows(
    simd: Simd, bits: Buffer, rows: Buffer, first: Value, weights: Buffer, out: Buffer, at: Value
) -> None:
    """Put weights·ξ for four of `rows`, from `first`, into `out` from `at`. The next four are prefetched."""
    starts = _row_starts(simd, bits, rows, first, 2 * TOGETHER)
    sums = [simd.accumulators(2) for _ in range(TOGETHER)]
    with simd.loop(bits.shape[1], BLOCK_WORDS) as block:
        for start in starts[TOGETHER:]:
            simd.prefetch(simd.at(start, block))
        with simd.loop(BLOCK_WORDS, simd.lanes) as lane:
            words = [simd.load(simd.at(start, block, lane)) for start in starts[:TOGETHER]]
            for bit in range(WORD_BITS):
                vector = simd.load(simd.at(weights.data, (block, WORD_BITS), bit * BLOCK_WORDS, lane))
                for pair, word in zip(sums, words, strict=True):
                    simd.accumulate(pair[bit % 2], vector, simd.signs(word, bit))
    for member, pair in enumerate(sums):
        simd.store_double(simd.total(pair), simd.at(out.data, at, member))


@routine(types.float32(BITS_TYPE, _ROWS, _SINGLES, types.intp, types.intp, _SINGLES))
def add_rows(
    simd: Simd, bits: Buffer, rows: Buffer, factors: Buffer, first: Value, n: Value, weights: Buffer
) -> Value:
    """Add factor × ξ for four of `rows`, from `first`, to n weights. Returns their sum of squares."""
    starts = _row_starts(simd, bits, rows, first, TOGETHER)
    size = TOGETHER if simd.table_bits >= TOGETHER else TOGETHER // 2
    groups = [range(start, start + size) for start in range(0, TOGETHER, size)]
    tables = [
        simd.signed_sums([simd.at(factors.data, first, member) for member in group]) for group in groups
    ]
    squares = simd.accumulators(4)

    def add_block(block: Value, padding: bool) -> None:
        with simd.loop(BLOCK_WORDS, simd.lanes) as lane:
            words = [simd.load(simd.at(start, block, lane)) for start in starts]
            for phase in range(4):
                indices = [simd.interleave([words[member] for member in group], phase) for group in groups]
                for bit in range(phase, WORD_BITS, 4):
                    position = simd.offset((block, WORD_BITS), bit * BLOCK_WORDS, lane)
                    vector = simd.load(simd.at(weights.data, position))
                    for table, index in zip(tables, indices, strict=True):
                        vector = simd.add(vector, simd.look_up(table, simd.shift(index, bit - phase)))
                    if padding:
                        vector = simd.first_lanes(vector, simd.ir.sub(n, position))
                    simd.store(vector, simd.at(weights.data, position))
                    simd.accumulate(squares[bit // 4 % len(squares)], vector, vector)

    last_block = simd.offset(bits.shape[1], -BLOCK_WORDS)
    with simd.loop(last_block, BLOCK_WORDS) as block:
        add_block(block, padding=False)
    add_block(last_block, padding=True)
    return simd.total(squares)


@routine(types.int32(BITS_TYPE, types.intp, types.intp))
def differences(simd: Simd, bits: Buffer, row: Value, other: Value) -> Value:
    """The number of components in which two inputs differ, which is (N − ξ·ξ')/2."""
    width, counts = bits.shape[1], simd.accumulators(1, words=True)
    with simd.loop(width, simd.lanes) as word:
        both = [simd.load(simd.at(bits.data, (each, width), word)) for each in (row, other)]
        simd.accumulate(counts[0], simd.count_bits(simd.ir.xor(*both)))
    return simd.total(counts)


def _row_starts(simd: Simd, bits: Buffer, rows: Buffer, first: Value, count: int) -> Sequence[Value]:
    last = simd.offset(rows.shape[0], -1)
    places = [simd.least(simd.offset(first, member), last) for member in range(count)]
    return [simd.at(bits.data, (simd.ir.load(simd.at(rows.data, place)), bits.shape[1])) for place in places]
