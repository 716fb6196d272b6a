"""On-line learning: the field equation (12) for each node's cumulative distribution F.

    ∂F/∂t = (F after one jump − F)/α − v ∂F/∂u + D ∂²F/∂u²,    v = −Du − ηκ(u − φ)

Within a step a mesh is at rest in u, unless it has edges on breakpoints: then it follows those.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from dynrep.theory import Array, Indices, Nodes, PerceptronModel, Snapshot

from ...shared.order_parameters import Averages, OrderParameters, drift_of
from ..closure import Closure, Points
from ..resolution import Resolution
from .banded import add_transport, band_solver
from .jumps import jump_gain
from .mesh import new_meshes
from .profile import Layout, Profile, ScaledRule, below_at, differentiate, empty_samples, sample
from .sizing import Criteria, size_cells

_RIPPLE_SHARE = 0.1
"""Of ⟨G²⟩. Past it, the law for Q has lost even its first digit."""
_TAIL = 8.0  # in u: a standard normal p is below rounding there
_LEAST_IMPORTANCE = 0.1  # even a light node keeps half of a typical one's cells
_MOST_ERROR = 0.1  # in F on any node in one step: however light it is, it must not become unstable
_JUMPS_PER_STEP = 1 / 0.85  # presentations of an example, since the jump term is explicit
_GROWTH_PER_STEP = 1 / 3  # of ln√Δ under a mesh at rest in x, which the fields would otherwise outgrow
_FORCE_LIMIT = 10  # times the greatest |G| on the fields, which leaves them room to move within a step


class OnlineEquation:
    """A `FieldEquation` whose unknowns are F at the edges."""

    work = 3

    def __init__(
        self, model: PerceptronModel, nodes: Nodes, closure: Closure, resolution: Resolution
    ) -> None:
        self._model, self._nodes, self._closure, self._spacing = model, nodes, closure, resolution.spacing
        self._rule, self._limit = model.rule.scalar_address, math.inf
        self._breakpoints = model.rule.breakpoints(nodes.z)
        self._importance = np.clip(nodes.weight / (nodes.weight @ nodes.weight), _LEAST_IMPORTANCE, 1.0)
        self._least_weight = resolution.step_error / _MOST_ERROR
        self._reach = _TAIL + 4 / math.sqrt(model.alpha)  # in u: the bulk of the fields stays within this

    def start(self, parameters: OrderParameters, eta: float) -> Array:
        count, u = self._nodes.y.size, np.linspace(-_TAIL, _TAIL, math.ceil(2 * _TAIL / self._spacing))
        self._lay_out((parameters.signal * self._nodes.y[:, None] + u).ravel(), u.size * np.arange(count + 1))
        state = self._standard_normal(self._profile.edges, parameters)
        for _ in range(3):  # each pass may refine fourfold
            state = self._standard_normal(self._adapted(eta).edges, parameters)
        return state

    def adapt(self, state: Array, eta: float) -> Array:
        self._read(state)
        profile = self._adapted(eta)
        self._anchor(profile.edges, self._parameters)
        return np.concatenate([state[:2], profile.below])

    def rate(self, state: Array, eta: float) -> Array:
        self._read(state)
        self._eta = eta
        layout, samples, profile = self._layout, self._samples, self._profile
        points = Points(samples.u, samples.mass, self._scores, self._point_start, self._nodes.weight)
        self.closed = self._closure(points)
        u, phi = samples.u, self.closed.phi
        ug, yg, phi_g = (float(factor @ samples.weighted_force) for factor in (u, self._point_y, phi))
        averages = Averages(ug, yg, phi_g, self._mean_square)
        self._drift = drift = drift_of(self._model, self._parameters, averages, eta)

        velocity = drift.relaxation * phi[::2] - (drift.diffusion + drift.relaxation) * u[::2]
        velocity += drift.signal * self._pinned_y
        if self._fixed is not None:
            velocity += drift.log_spread * self._fixed * profile.edges
        rate = np.empty(state.size)
        rate[0], rate[1], dF = drift.log_norm, drift.tilt, rate[2:]
        jump_gain(profile, layout.start, samples, eta, dF)
        dF /= self._model.alpha
        add_transport(profile, layout.inner, self._stencils, velocity, drift.diffusion, self._band, dF)
        return rate

    def size(self, change: Array) -> float:
        largest = np.maximum.reduceat(np.abs(change), self._layout.start[:-1])
        return float(max(self._nodes.weight @ largest, self._least_weight * largest.max()))

    def implicit(self) -> Callable[[float], Callable[[Array], None]]:
        return partial(band_solver, self._band.copy())

    def longest_step(self) -> float:
        origin, force = self._samples.origin, self._samples.force
        cells_jumped = self._eta * (np.abs(force[:, 1]) / (origin[:, 2] - origin[:, 0] + 1e-300)).max()
        growth = 0.0 if self._fixed is None else abs(self._drift.log_spread)
        jump_rate = min(cells_jumped, 1.0) / self._model.alpha
        return float(1 / max(jump_rate / _JUMPS_PER_STEP, growth / _GROWTH_PER_STEP, 1e-300))

    def activity(self) -> float:
        return math.sqrt(self._mean_square)

    def tail_growth(self) -> float:
        """Cells of negative mass show how much of ⟨G²⟩ lies below the mesh's ripple."""
        deficit = np.minimum(np.diff(self._profile.below), 0.0) * self._layout.inner[:-1]
        ripple = -float((deficit * self._layout.weight[:-1]) @ self._samples.force[:-1, 1] ** 2)
        return self._eta**2 * ripple if ripple > _RIPPLE_SHARE * self._mean_square else 0.0

    def training_error(self) -> float:
        nodes, count = self._nodes, self._nodes.y.size
        negative = below_at(self._profile, self._layout.start, np.zeros(count), np.arange(count + 1))
        return float(nodes.weight @ np.where(nodes.z > 0, negative, 1 - negative))

    def snapshot(self) -> Snapshot:
        nodes, start, spread = self._nodes, self._layout.start, self._parameters.spread
        profile = Profile(*(column.copy() for column in self._profile))

        def below(x: Array) -> Array:
            count = nodes.y.size
            values = below_at(profile, start, np.tile(x / spread, count), x.size * np.arange(count + 1))
            return np.maximum.accumulate(values.reshape(count, x.size).clip(0.0, 1.0), axis=1)

        return Snapshot(*nodes, below)

    def _scores(self) -> Array:
        return np.asarray(ndtri(self._samples.below.clip(1e-10, 1 - 1e-10)))

    def _standard_normal(self, edges: Array, parameters: OrderParameters) -> Array:
        """Make the state in which every p is standard normal, and read it."""
        self._anchor(edges, parameters)
        below = self._with_ends(ndtr(edges - parameters.signal * self._layout.y))
        state = np.concatenate([parameters, below])
        self._read(state)
        return state

    def _with_ends(self, below: Array) -> Array:
        """F, made exactly 0 or 1 on the outer edges."""
        return np.where(self._layout.inner, below, below.round())

    def _lay_out(self, edges: Array, start: Indices) -> None:
        """Make room for new meshes."""
        nodes, counts = self._nodes, np.diff(start)
        inner = np.ones(edges.size, np.bool_)
        inner[start[:-1]] = inner[start[:-1] + 1] = inner[start[1:] - 2] = inner[start[1:] - 1] = False
        self._counts = counts
        self._layout = Layout(start, inner, *np.repeat([nodes.y, nodes.z, nodes.weight], counts, axis=1))
        self._point_start, self._point_y = 2 * start, nodes.y.repeat(2 * counts)
        self._profile = Profile(edges, np.empty(edges.size), np.empty(edges.size))
        self._samples = empty_samples(edges.size)
        self._stencils, self._band = np.empty((edges.size, 4, 3)), np.zeros((edges.size, 4))

    def _nearby_breakpoints(self, parameters: OrderParameters) -> Array:
        positions = self._breakpoints / parameters.spread
        near = np.abs(positions - parameters.signal * self._nodes.y[:, None]) < self._reach
        return np.where(near, positions, np.inf)

    def _anchor(self, edges: Array, parameters: OrderParameters) -> None:
        """Choose how each mesh moves from here: at rest in u, in x/√Δ (a breakpoint at 0) or in x."""
        near = self._nearby_breakpoints(parameters) < np.inf
        fixed = (near & (self._breakpoints != 0)).any(axis=1)
        self._base, self._base_parameters = edges, parameters
        self._pinned_y = (near.any(axis=1) * self._nodes.y).repeat(self._counts)
        self._free_y = self._layout.y - self._pinned_y
        self._fixed = fixed.astype(np.float64).repeat(self._counts) if fixed.any() else None

    def _read(self, state: Array) -> None:
        """Reconstruct the distributions in `state`, and evaluate the rule on them."""
        self._parameters = parameters = OrderParameters.of(state)
        signal, spread = parameters.signal, parameters.spread
        edges = self._base + (signal - self._base_parameters.signal) * self._free_y
        if self._fixed is not None:
            edges += (self._base_parameters.spread / spread - 1) * self._fixed * self._base
        self._profile = profile = Profile(edges, state[2:], self._profile.density)
        differentiate(profile, self._layout.inner, self._stencils)
        rule = ScaledRule(self._rule, signal, spread, self._limit)
        self._mean_square = max(sample(profile, self._layout, rule, self._samples), 0.0)

    def _adapted(self, eta: float) -> Profile:
        """The edges and F last read, with new meshes where the old ones no longer fit."""
        alpha, profile, start = self._model.alpha, self._profile, self._layout.start
        criteria = Criteria(
            spacing=self._spacing,
            eta=eta if alpha < math.inf else 0.0,
            mean_square=self._mean_square,
            layer=eta * math.sqrt(self._mean_square * min(alpha, 1e100) / 2),
            breakpoints=self._nearby_breakpoints(self._parameters),
            importance=self._importance,
        )
        sizing = size_cells(profile, start, self._stencils, self._samples, criteria)
        self._limit = _FORCE_LIMIT * float(sizing.strongest.max()) or math.inf
        if not sizing.stale.any():
            return profile
        mesh = new_meshes(profile.edges, start, criteria.breakpoints, sizing)
        below = below_at(profile, start, *mesh)
        self._lay_out(*mesh)
        return self._profile._replace(below=self._with_ends(below))
