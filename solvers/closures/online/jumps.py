"""The jump term of (12): what F gains when each of a node's fields is presented once."""

import math

import numpy as np

from dynrep.theory import Array, Indices, fast_kernel

from .profile import Profile, Samples, mass_within

_POINT = 0.05  # a cell that lands on less than this share of a cell's width counts as a point
_MOST_BEND = 0.99  # at 1, a cell's map to where it lands would cease to be monotone


def jump_gain(profile: Profile, start: Indices, samples: Samples, eta: float, gain: Array) -> None:
    """Fill `gain` with the cumulative distribution of X + ηG/√Δ, less F."""
    gain.fill(0.0)
    area = np.zeros(gain.size)
    _land(profile, start, samples, eta, area, gain)
    _keep_means(profile, start, area, gain)


@fast_kernel
def _land(profile: Profile, start: Indices, samples: Samples, eta: float, area: Array, rise: Array) -> None:
    """Carry every cell forward, so that the jump need not be monotone or continuous.

    rise[k] is the mass that lands between edges k − 1 and k, and area[k] its first moment about edge k.
    """
    edges, origin, force = profile.edges, samples.origin, samples.force
    for node in range(start.size - 1):
        lowest, highest = start[node] + 2, start[node + 1] - 2
        edge = lowest
        for cell in range(lowest - 1, highest):
            mass = profile.below[cell + 1] - profile.below[cell]
            left = origin[cell, 0] + eta * force[cell, 0]
            middle = origin[cell, 1] + eta * force[cell, 1]
            right = origin[cell, 2] + eta * force[cell, 2]
            low, high = (left, right) if left < right else (right, left)
            while edge > lowest and edges[edge - 1] >= low:
                edge -= 1
            while edge < highest and edges[edge] < low:
                edge += 1
            if high - low < _POINT * min(edges[cell + 1] - edges[cell], edges[edge] - edges[edge - 1]):
                _land_point(edges, edge, mass, (left + 4.0 * middle + right) / 6, area, rise)
                continue
            bend = min(max(4.0 * (middle - left) / (right - left) - 2.0, -_MOST_BEND), _MOST_BEND)
            placed = 0.0
            while True:
                stop = min(edges[edge], high) if edge < highest else high
                halfway = _landed_below((low + stop) / 2, profile, cell, left, right, bend)
                total = _landed_below(stop, profile, cell, left, right, bend) if stop < high else mass
                rise[edge] += total - placed
                area[edge] += (stop - low) * (4.0 * halfway + total - 5.0 * placed) / 6
                area[edge] += (total - placed) * (edges[edge] - stop)
                if not stop < high:
                    break
                low, placed, edge = stop, total, edge + 1


@fast_kernel
def _land_point(edges: Array, edge: int, mass: float, position: float, area: Array, rise: Array) -> None:
    """Share a point's mass between the cells beside its nearest edge, so that F varies smoothly with it."""
    area[edge] += mass * (edges[edge] - position)
    nearest = edge - 1 if 2.0 * position < edges[edge] + edges[edge - 1] else edge
    share = (edges[nearest] + edges[nearest + 1] - 2.0 * position) / (edges[nearest + 1] - edges[nearest - 1])
    moved = mass * min(max(share, 0.0), 1.0)
    rise[nearest] += moved
    rise[nearest + 1] += mass - moved
    # The area under the landed F must not change with this sharing.
    moved -= mass if nearest == edge else 0.0
    area[nearest + 1] -= moved * (edges[nearest + 1] - edges[nearest])


@fast_kernel
def _landed_below(x: float, profile: Profile, cell: int, left: float, right: float, bend: float) -> float:
    """The part of a cell's mass that lands below x, if its point τ goes to τ + bend·τ(1 − τ) of the way."""
    way = (x - left) / (right - left)
    fraction = 2.0 * way / (1.0 + bend + math.sqrt((1.0 + bend) ** 2 - 4.0 * bend * way))
    within = mass_within(profile, cell, fraction)
    return within if left < right else float(profile.below[cell + 1] - profile.below[cell] - within)


@fast_kernel
def _keep_means(profile: Profile, start: Indices, area: Array, gain: Array) -> None:
    """Turn what `_land` left into the gain, corrected so that its edge values imply the true integral.

    The integral is how far the mean field moves. Without the correction, which is of fourth order where
    the gain is smooth, each kink in it would shift the mean at second order.
    """
    edges, below, density = profile
    for node in range(start.size - 1):
        first, last = start[node], start[node + 1] - 1
        landed = gain[first] + gain[first + 1]
        gain[first] = gain[first + 1] = area[first + 1] = area[last] = 0.0
        for k in range(first + 2, last):
            width = edges[k] - edges[k - 1]
            area[k] += width * (
                landed - (below[k - 1] + below[k]) / 2 - width * (density[k - 1] - density[k]) / 12
            )
            landed += gain[k]
            gain[k] = landed - below[k]
        gain[last - 1] = gain[last] = curvature = 0.0
        for k in range(first + 2, last):
            width, after = edges[k] - edges[k - 1], edges[k + 1] - edges[k]
            bend = 2.0 * ((gain[k + 1] - gain[k]) / after - (gain[k] - gain[k - 1]) / width) / (width + after)
            area[k] -= width * ((gain[k - 1] + gain[k]) / 2 - width * width * (curvature + bend) / 24)
            curvature = bend
        for k in range(first + 2, last - 1):
            gain[k] += (area[k] + area[k + 1]) / (edges[k + 1] - edges[k - 1])
