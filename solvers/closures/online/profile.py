"""Each node's cumulative distribution F on its own mesh: derivatives, values between edges, quadrature.

Positions are X = x/√Δ. All the meshes lie end to end in flat arrays. The two outer edges at each end of
a mesh hold F = 0 or F = 1, so a five-point stencil never reads another node.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Indices, fast_kernel, kernel, rule_at


class Layout(NamedTuple):
    """Which node each edge belongs to."""

    start: Indices
    """Node n owns the edges from start[n] up to start[n + 1]."""
    inner: NDArray[np.bool_]
    """The edges at which F evolves."""
    y: Array
    z: Array
    weight: Array


class Profile(NamedTuple):
    """F is the cubic with these values and slopes on each cell."""

    edges: Array
    below: Array
    density: Array


class ScaledRule(NamedTuple):
    """How to evaluate the rule."""

    address: int
    signal: float
    spread: float
    limit: float
    """A bound on |G|/√Δ. Without it, a rule such as exp(−x) would amplify the ripple in empty cells."""


class Samples(NamedTuple):
    """Simpson's rule on each cell. Entry 2i is at edge i, and entry 2i + 1 is the middle of cell i."""

    u: Array
    mass: Array
    below: Array
    weighted_force: Array
    """Node weight × mass × G/√Δ."""
    origin: Array
    """[cell, 3]: X just inside the cell's left edge, in its middle, and just inside its right edge."""
    force: Array
    """[cell, 3]: G/√Δ there."""


def empty_samples(edge_count: int) -> Samples:
    u, mass, below, weighted_force = np.zeros((4, 2 * edge_count))
    origin, force = np.zeros((2, edge_count, 3))
    return Samples(u, mass, below, weighted_force, origin, force)


@fast_kernel
def differentiate(profile: Profile, inner: NDArray[np.bool_], stencils: Array) -> None:
    """Fill in the density, and stencils[i, k]: the weights of F[j] − F[i] in F′, F″ and F⁗ at edge i.

    j is the k-th of i − 2, i − 1, i + 1 and i + 2.
    """
    edges, below = profile.edges, profile.below
    for i in range(edges.size):
        density = 0.0
        if inner[i]:
            here = edges[i]
            own, a, b, c = edges[i - 2] - here, edges[i - 1] - here, edges[i + 1] - here, edges[i + 2] - here
            for k in range(4):
                scale = 1.0 / (own * (own - a) * (own - b) * (own - c))
                first = -a * b * c * scale
                stencils[i, k, 0] = first
                stencils[i, k, 1] = 2.0 * (a * b + b * c + c * a) * scale
                stencils[i, k, 2] = 24.0 * scale
                density += first * (below[i + neighbour(k)] - below[i])
                own, a, b, c = a, b, c, own
        profile.density[i] = density


@kernel
def neighbour(k: int) -> int:
    return k - 2 + (k >> 1)


@fast_kernel
def sample(profile: Profile, layout: Layout, rule: ScaledRule, out: Samples) -> float:
    """Fill `out`, and return ⟨G²⟩/Δ. G may jump at an edge, so each cell reads it from inside."""
    edges, below, density = profile
    address, signal, spread, limit = rule
    mean_square, carried_mass, carried_force = 0.0, 0.0, 0.0
    for i in range(edges.size):
        width, mass, left, right, middle_force = 0.0, 0.0, 0.0, 0.0, 0.0
        out.mass[2 * i], out.weighted_force[2 * i] = carried_mass, carried_force
        carried_force = 0.0
        if i + 1 < edges.size and (layout.inner[i] or layout.inner[i + 1]):
            width, mass = edges[i + 1] - edges[i], below[i + 1] - below[i]
            left, right = width * density[i] / 6, width * density[i + 1] / 6
            inset = 1e-11 * abs(edges[i]) + 1e-8 * width
            for k in range(3):
                origin = edges[i] + 0.5 * k * width + (1 - k) * inset
                out.origin[i, k] = origin
                unbounded = rule_at(address, spread * origin, layout.z[i]) / spread
                out.force[i, k] = min(max(unbounded, -limit), limit)
            weight, force = layout.weight[i], out.force
            left_force, carried_force = weight * left * force[i, 0], weight * right * force[i, 2]
            middle_force = weight * (mass - left - right) * force[i, 1]
            out.weighted_force[2 * i] += left_force
            mean_square += left_force * force[i, 0] + middle_force * force[i, 1] + carried_force * force[i, 2]
        u = edges[i] - signal * layout.y[i]
        out.u[2 * i], out.u[2 * i + 1] = u, u + width / 2
        out.mass[2 * i] += left
        out.mass[2 * i + 1], out.weighted_force[2 * i + 1] = mass - left - right, middle_force
        out.below[2 * i], out.below[2 * i + 1] = below[i], below[i] + mass / 2 + 0.75 * (left - right)
        carried_mass = right
    return mean_square


@kernel
def mass_within(profile: Profile, cell: int, fraction: float) -> float:
    """The mass in the first `fraction` of a cell."""
    width = profile.edges[cell + 1] - profile.edges[cell]
    mass = profile.below[cell + 1] - profile.below[cell]
    rest = 1.0 - fraction
    slopes = profile.density[cell] * rest - profile.density[cell + 1] * fraction
    return float(fraction * (mass * fraction * (1.0 + 2.0 * rest) + width * rest * slopes))


def below_at(profile: Profile, start: Indices, positions: Array, position_start: Indices) -> Array:
    """F at `positions`, which are sorted within each node and divided among the nodes like the edges."""
    values = np.empty(positions.size)
    _below_at(profile, start, positions, position_start, values)
    return values


@kernel
def _below_at(
    profile: Profile, start: Indices, positions: Array, position_start: Indices, out: Array
) -> None:
    edges = profile.edges
    for node in range(start.size - 1):
        cell, last_cell = start[node], start[node + 1] - 2
        for k in range(position_start[node], position_start[node + 1]):
            while cell < last_cell and edges[cell + 1] <= positions[k]:
                cell += 1
            fraction = (positions[k] - edges[cell]) / (edges[cell + 1] - edges[cell])
            out[k] = profile.below[cell]
            if 0.0 < fraction < 1.0:
                out[k] += mass_within(profile, cell, fraction)
