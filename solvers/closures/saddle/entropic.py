"""The functional saddle point (14) at a given ρ: entropic optimal transport from p to a Gaussian.

With Π(s|u) ∝ 𝒩(s) exp(bus − g(s)), where g = ln ζ, the marginal p(u) holds by construction. Newton's
method finds the g that makes the marginal of s standard normal.
"""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, fast_kernel

from .coupling import Centred, NormalGrid, coupling_strength, fast_exp

_MOST_ITERATIONS = 60
_TRUST = 2.0  # the most that Newton's step may change a difference in g: its model of exp(−g) fails beyond


class _Work(NamedTuple):
    given_u: Array
    """[s, u]: Π(s|u)."""
    scratch: Array
    """[u]."""
    marginal: Array
    given_s: Array
    """E[u|s]."""
    hessian: Array
    step: Array


def transport(
    fields: Centred, grid: NormalGrid, rho2: float, tolerance: float, g: Array
) -> tuple[Array, float, float]:
    """φ = E[s|u]/ρ, ⟨(E[u|s] − ρs)²⟩, and the mean distance that is left between the marginal of s and 𝒩.

    g[node, s] holds a first guess, and is left holding the solution.
    """
    size, longest = grid.s.size, int((fields.start[1:] - fields.start[:-1]).max())
    marginal, given_s, step = np.empty((3, size))
    given_u, hessian = np.empty((size, longest)), np.empty((size, size))
    work = _Work(given_u, np.empty(longest), marginal, given_s, hessian, step)
    phi = np.zeros(fields.u.size)
    return phi, *_solve_nodes(fields, grid, math.sqrt(rho2), coupling_strength(rho2), tolerance, g, work, phi)


@fast_kernel
def _solve_nodes(
    fields: Centred,
    grid: NormalGrid,
    rho: float,
    b: float,
    tolerance: float,
    g: Array,
    work: _Work,
    phi: Array,
) -> tuple[float, float]:
    mismatch = total_error = 0.0
    for node in range(fields.weight.size):
        first, end = fields.start[node], fields.start[node + 1]
        u, mass, own_phi = fields.u[first:end], fields.mass[first:end], phi[first:end]
        allowed = tolerance / min(max(fields.weight[node] * fields.weight.size, 0.01), 1.0)
        trust, last_error, error = _TRUST, math.inf, math.inf
        for _ in range(_MOST_ITERATIONS):
            error = _condition(u, mass, grid, b, g[node], work)
            if not error > allowed:
                break
            trust = min(1.2 * trust, _TRUST) if error < last_error else trust / 2
            last_error = error
            _improve(mass, grid, trust, g[node], work)
        total_error += fields.weight[node] * error
        for j in range(grid.s.size):
            row, scaled = work.given_u[j], grid.s[j] / rho
            for i in range(u.size):
                own_phi[i] += scaled * row[i]
            gap = fields.mean[node] + work.given_s[j] - rho * grid.s[j]
            mismatch += fields.weight[node] * grid.weight[j] * gap * gap
    return mismatch, total_error


@fast_kernel
def _condition(u: Array, mass: Array, grid: NormalGrid, b: float, g: Array, work: _Work) -> float:
    """Fill in Π(s|u), the marginal of s and E[u|s]. Returns the marginal's distance from 𝒩."""
    scratch = work.scratch
    for i in range(u.size):
        scratch[i] = -math.inf
    for j in range(g.size):
        row, slope, offset = work.given_u[j], b * grid.s[j], g[j] + grid.s[j] * grid.s[j] / 2
        for i in range(u.size):
            row[i] = slope * u[i] - offset
            scratch[i] = row[i] if row[i] > scratch[i] else scratch[i]
    for j in range(g.size):
        row = work.given_u[j]
        for i in range(u.size):
            row[i] = fast_exp(row[i] - scratch[i])
    for i in range(u.size):
        scratch[i] = 0.0
    for j in range(g.size):
        row = work.given_u[j]
        for i in range(u.size):
            scratch[i] += row[i]
    for i in range(u.size):
        scratch[i] = 1.0 / scratch[i]
    error = 0.0
    for j in range(g.size):
        row, total, moment = work.given_u[j], 0.0, 0.0
        for i in range(u.size):
            row[i] *= scratch[i]
            total += mass[i] * row[i]
            moment += mass[i] * row[i] * u[i]
        work.marginal[j], work.given_s[j] = total, moment / total
        error += abs(total - grid.weight[j])
    return error


@fast_kernel
def _improve(mass: Array, grid: NormalGrid, trust: float, g: Array, work: _Work) -> None:
    """A Newton step on ln(marginal) = ln 𝒩 that changes no difference g[j + 1] − g[j] by over `trust`."""
    hessian, marginal, step, weighted = work.hessian, work.marginal, work.step, work.scratch
    for j in range(g.size):
        row = work.given_u[j]
        for i in range(mass.size):
            weighted[i] = mass[i] * row[i]
        for k in range(j + 1):
            other, overlap = work.given_u[k], 0.0
            for i in range(mass.size):
                overlap += weighted[i] * other[i]
            hessian[j, k] = marginal[j] * marginal[k] - overlap  # the first term fixes g's free constant
        hessian[j, j] += (1 + 1e-6) * marginal[j]
        step[j] = marginal[j] * math.log(marginal[j] / grid.weight[j])
    _cholesky_solve(hessian, step)
    middle = g.size // 2
    for direction in range(-1, 2, 2):
        change = 0.0
        for distance in range(1, middle + 1):
            j = middle + direction * distance
            change += min(max(step[j] - step[j - direction], -trust), trust)
            g[j] += change


@fast_kernel
def _cholesky_solve(matrix: Array, vector: Array) -> None:
    """Solve in place, given the lower triangle. The factor's diagonal is stored inverted."""
    for j in range(vector.size):
        row = matrix[j]
        for k in range(j + 1):
            other, rest = matrix[k], row[k]
            for i in range(k):
                rest -= row[i] * other[i]
            row[k] = rest * other[k] if k < j else 1.0 / math.sqrt(rest)
        rest = vector[j]
        for k in range(j):
            rest -= row[k] * vector[k]
        vector[j] = rest * row[j]
    for j in range(vector.size - 1, -1, -1):
        row = matrix[j]
        solved = vector[j] = vector[j] * row[j]
        for k in range(j):
            vector[k] -= row[k] * solved
