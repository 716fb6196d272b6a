"""The random numbers of the examples in on-line learning."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import LANES, Array, Model, Rows, empty_rows, kernel, random_net, uniforms, zero_rows

from ...sampling.normals import NORMAL_BITS, normal_index, normal_table
from .blocks import Blocks
from .visits import Visits

_LANE_LEVELS = LANES.bit_length() - 1
_SHARED = 2
"""The Sobol coordinates are the teacher's first, e₀, its second, e₁, its third, and then e₂, e₃, …

So many innovations alternate with the teacher's. Any further ones of the teacher come before e₂."""


class _Normals(NamedTuple):
    """A block's normals in a coordinate are table[starts[coordinate, block] ^ offsets[coordinate]]."""

    table: Rows
    starts: NDArray[np.uint16]
    offsets: NDArray[np.uint16]
    spare: NDArray[np.uint16]  # [visit]: a start for those that only redo, whose innovation is small


def draw_blocks(model: Model, visits: Visits, weight: Array, steps: int, rng: np.random.Generator) -> Blocks:
    """A presentation keeps its Sobol coordinate on any grid, which correlates the grids' errors."""
    count, total = len(weight), len(visits.step)
    first, second = rng.spawn(2)
    needed = model.teacher.uniform_count(model.mirrored)
    further = max(needed - _SHARED - 1, 0)
    net = random_net(
        LANES << (count - 1).bit_length(), 6 + further + int(visits.draw.max(initial=0)) // 2, first
    )
    starts, offsets = net.points(_LANE_LEVELS)[:, :count], net.offsets(_LANE_LEVELS)
    teacher = np.arange(needed) + np.minimum(np.arange(needed), _SHARED)
    bits = (starts[teacher, :, None] ^ offsets[teacher, None, :]).reshape(len(teacher), -1)
    y, z = model.teacher.sample(uniforms(bits), model.mirrored)

    # One allocation for the bulk of a run's memory lets the allocator reuse it, with no fresh pages.
    innovations, kicks = empty_rows(2, total)
    spare = second.integers(1 << NORMAL_BITS, size=total, dtype=np.uint16)
    _fill(
        _Normals(normal_table(), normal_index(starts), normal_index(offsets), spare),
        visits,
        further,
        innovations,
    )
    sizes = np.diff(visits.first)
    ends = np.cumsum(triangles := sizes * (sizes + 1) // 2)
    y_rows = empty_rows(count, len(y))
    y_rows[:] = y.reshape(-1, count, LANES).swapaxes(0, 1)
    z = np.ascontiguousarray(z).reshape(count, LANES)
    factor = np.empty(ends[-1])
    return Blocks(
        weight / LANES,
        y_rows,
        z,
        zero_rows(count),
        innovations,
        kicks,
        np.ones(steps),
        factor,
        ends - triangles,
    )


@kernel
def _fill(normals: _Normals, visits: Visits, further: int, out: Rows) -> None:
    table, starts, offsets, spare = normals
    for visit in range(len(out)):
        turn, redoing = visits.draw[visit] // 2, visits.draw[visit] & 1
        coordinate = turn + min(turn, _SHARED) + 1 + redoing + further * (turn >= _SHARED)
        start = spare[visit] if redoing else starts[coordinate, visits.block[visit]]
        for lane in range(LANES):
            out[visit, lane] = table[np.uint32(start ^ offsets[coordinate, lane])]
