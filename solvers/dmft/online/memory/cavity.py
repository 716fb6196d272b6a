"""A control variate for the forces' moments, where the examples' own kicks move their fields little.

Without those kicks the fields would be the cavity fields, which are exactly Gaussian. So the moments at those
can be found twice: from the run's own normals, and far more accurately from the Sobol points of the start.
The difference is 0 in the limit, and it cancels much of the sampling noise of the true moments.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import (
    LANES,
    Array,
    Indices,
    Rows,
    filled,
    load,
    narrowed,
    store,
    subroutine,
    widened,
    zero_rows,
)

from ..optimiser import Controls
from .algebra import clear, factorise, sum_levels
from .examples import TILE, Blocks, Scaled, add_products
from .layer import Layer, find_forces, find_output
from .moments import Moments
from .weights import Layout


class Cavity(NamedTuple):
    blocks: Blocks
    """The examples as they would be if their sums of kicks stayed 0. It has no rows if it is not used."""
    start: Rows  # [unit, block]: the normals of the start
    gram: Array  # of the teachers and the units
    root: Array  # its Cholesky factor
    fields: Rows  # [y, x, 1 and then G_i; place]
    weighted: Rows  # [force, place]
    places: Indices  # all those of a tile
    sums: Array  # [force, row of `fields`]: the difference, in the rows' units


def cavity_of(layout: Layout, blocks: Blocks, start: Array, forces: int, used: bool) -> Cavity:
    size, count = layout.teachers + layout.units, len(blocks.z) * used
    rows, normals = zero_rows(count // TILE, layout.size, TILE), zero_rows(layout.units, count)
    rows[:], normals[:] = blocks.rows[: len(rows)], start.reshape(layout.units, -1, LANES)[:, :count]
    fields, (gram, root) = zero_rows(size + 1 + layout.units, TILE), np.zeros((2, size, size))
    fields[size] = 1
    weighted, sums = zero_rows(forces, TILE), np.zeros((forces, len(fields)))
    return Cavity(blocks._replace(rows=rows), normals, gram, root, fields, weighted, np.arange(TILE), sums)


@subroutine
def prepare(cavity: Cavity, gram: Array) -> None:
    clear(cavity.sums)
    sum_levels(gram, cavity.gram)
    factorise(cavity.gram, len(cavity.gram), cavity.root)


@subroutine
def compare(
    layout: Layout,
    cavity: Cavity,
    tile: int,
    scaled: Scaled,
    controls: Controls,
    layer: Layer,
    force_unit: float,
    shift: int,
) -> None:
    """Add one tile's part of the difference, once its cavity fields have moved.

    Each block takes the normals of the block whose number differs by the bits of `shift`. That shifts their
    Sobol points anew, so that the small error of these does not add up over the steps.
    """
    blocks, fields, teachers, size = cavity.blocks, cavity.fields, layout.teachers, len(cavity.root)
    for sign in -1.0, 1.0:
        for place in range(TILE):
            for row in range(size):
                field = load(blocks.rows, tile * len(scaled.unit) + row * TILE + place)
                if sign > 0 and row >= teachers:
                    field, scale = filled(0.0), 1 / max(scaled.unit[row], 1e-300)
                    for a in range(teachers):
                        field = field + filled(scale * cavity.root[row, a]) * load(fields, a * TILE + place)
                    for i in range(row + 1 - teachers):
                        normal = load(cavity.start, i * len(blocks.z) + ((tile + place) ^ shift))
                        field = field + filled(scale * cavity.root[row, teachers + i]) * normal
                store(fields, row * TILE + place, field)
            for i in range(layout.units):
                own = widened(load(fields, (teachers + i) * TILE + place), scaled.unit[teachers + i])
                store(layer.x, i, own + widened(filled(1.0), controls.bias[i]))
            find_output(layer)
            find_forces(layer, blocks.z[tile + place], controls.after)
            for i in range(len(layer.forces)):
                force = narrowed(load(layer.forces, i), 1 / force_unit)
                if i < layout.units:
                    store(fields, (size + 1 + i) * TILE + place, force)
                store(
                    cavity.weighted, i * TILE + place, filled(sign) * load(blocks.mass, tile + place) * force
                )
        for i in range(len(layer.forces)):
            add_products(fields, 0, cavity.places, cavity.weighted[i], cavity.sums[i])


@subroutine
def correct(cavity: Cavity, unit: Array, mean_kick: float, kick: float, moments: Moments) -> None:
    """Put the difference in the moments. One unit of force gives this `kick`, and that mean in the step."""
    size = len(cavity.root)
    for i in range(len(cavity.sums)):
        moments.mean[i] += mean_kick * cavity.sums[i, size]
    for i in range(len(moments.correction)):
        for row in range(size):
            moments.correction[i, row] = mean_kick * unit[row] * cavity.sums[i, row]
        for j in range(i + 1):
            moments.square[i, j] += mean_kick * kick * cavity.sums[i, size + 1 + j]
            moments.single[i, j] += mean_kick * kick * cavity.sums[i, size + 1 + j]
