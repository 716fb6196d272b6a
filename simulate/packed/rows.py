"""The operations of on-line learning on a few packed inputs.

Four rows share each pass over the weights, which is what limits the speed once they outgrow the first-level
cache. Rows are picked from a list; past its end, the last one is repeated.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import cycle

from numba import types

from dynrep.theory import Buffer, Simd, Value, routine

from .bits import BITS_TYPE, BLOCK_WORDS, WORD_BITS

TOGETHER = 4

_ROWS, _SINGLES = types.int64[::1], types.float32[::1]
_ADDITION = types.float32(BITS_TYPE, _ROWS, _SINGLES, types.intp, types.intp, _SINGLES)
_Changes = Callable[[Value], Iterator[tuple[int, Value]]]
"""From a position in the rows to each bit there, with the change of the weights that it stands for."""


@routine(types.void(BITS_TYPE, _ROWS, types.intp, _SINGLES, types.float64[::1], types.intp))
def dot_rows(
    simd: Simd, bits: Buffer, rows: Buffer, first: Value, weights: Buffer, out: Buffer, at: Value
) -> None:
    """Put weights·ξ for four of `rows`, from `first`, into `out` from `at`. The next four are prefetched."""
    upcoming = _row_starts(simd, bits, rows, simd.offset(first, TOGETHER), TOGETHER)
    # Where the registers cannot hold the sums of four rows, two take their turn on each block.
    at_once, per_row = (TOGETHER, 2) if simd.registers >= 32 else (2, 3)
    one, sums = simd.floats(1.0), simd.accumulator_array(TOGETHER * per_row)

    def add_block(block: Value, member: Value) -> None:
        starts = _row_starts(simd, bits, rows, simd.offset(first, member), at_once)
        with simd.loop(BLOCK_WORDS, simd.lanes) as lane:
            words = [simd.load(simd.at(start, block, lane)) for start in starts]
            for bit in range(WORD_BITS):
                vector = simd.load(simd.at(weights.data, (block, WORD_BITS), bit * BLOCK_WORDS, lane))
                for index, word in enumerate(words):
                    running = simd.at(sums, (member, per_row), index * per_row + bit % per_row)
                    simd.accumulate(running, vector, simd.signed(one, word, bit))

    with simd.loop(bits.shape[1], BLOCK_WORDS) as block:
        for start in upcoming:
            simd.prefetch(simd.at(start, block))
        with simd.loop(TOGETHER, at_once) as member:
            add_block(block, member)
    for member in range(TOGETHER):
        total = simd.total([simd.at(sums, member * per_row + index) for index in range(per_row)])
        simd.store_double(total, simd.at(out.data, at, member))


@routine(_ADDITION)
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

    def changes(word: Value) -> Iterator[tuple[int, Value]]:
        words = [simd.load(simd.at(start, word)) for start in starts]
        for phase in range(4):
            indices = [simd.interleave([words[member] for member in group], phase) for group in groups]
            for bit in range(phase, WORD_BITS, 4):
                shifted = (simd.shift(index, bit - phase) for index in indices)
                yield bit, reduce(simd.add, map(simd.look_up, tables, shifted))

    return _add_to_weights(simd, changes, bits.shape[1], n, weights)


@routine(_ADDITION)
def add_row(
    simd: Simd, bits: Buffer, rows: Buffer, factors: Buffer, first: Value, n: Value, weights: Buffer
) -> Value:
    """The same for one row, which is the usual case for a rule that learns only from its errors."""
    (start,) = _row_starts(simd, bits, rows, first, 1)
    factor = simd.broadcast(simd.ir.load(simd.at(factors.data, first)))

    def changes(word: Value) -> Iterator[tuple[int, Value]]:
        words = simd.load(simd.at(start, word))
        for bit in range(WORD_BITS):
            yield bit, simd.signed(factor, words, bit)

    return _add_to_weights(simd, changes, bits.shape[1], n, weights)


@routine(types.int32(BITS_TYPE, types.intp, types.intp))
def differences(simd: Simd, bits: Buffer, row: Value, other: Value) -> Value:
    """The number of components in which two inputs differ, which is (N − ξ·ξ')/2."""
    width, counts = bits.shape[1], simd.accumulators(1, words=True)
    with simd.loop(width, simd.lanes) as word:
        both = [simd.load(simd.at(bits.data, (each, width), word)) for each in (row, other)]
        simd.accumulate(counts[0], simd.count_bits(simd.ir.xor(*both)))
    return simd.total(counts)


def _add_to_weights(simd: Simd, changes: _Changes, width: Value, n: Value, weights: Buffer) -> Value:
    squares = simd.accumulators(simd.registers // 4)

    def add_block(block: Value, padding: bool) -> None:
        with simd.loop(BLOCK_WORDS, simd.lanes) as lane:
            for running, (bit, change) in zip(cycle(squares), changes(simd.offset(block, lane))):
                position = simd.offset((block, WORD_BITS), bit * BLOCK_WORDS, lane)
                vector = simd.add(simd.load(simd.at(weights.data, position)), change)
                if padding:
                    vector = simd.first_lanes(vector, simd.ir.sub(n, position))
                simd.store(vector, simd.at(weights.data, position))
                simd.accumulate(running, vector, vector)

    last_block = simd.offset(width, -BLOCK_WORDS)
    with simd.loop(last_block, BLOCK_WORDS) as block:
        add_block(block, padding=False)
    add_block(last_block, padding=True)
    return simd.total(squares)


def _row_starts(simd: Simd, bits: Buffer, rows: Buffer, first: Value, count: int) -> Sequence[Value]:
    last = simd.offset(rows.shape[0], -1)
    places = [simd.least(simd.offset(first, member), last) for member in range(count)]
    return [simd.at(bits.data, (simd.ir.load(simd.at(rows.data, place)), bits.shape[1])) for place in places]
