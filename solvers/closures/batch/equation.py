"""Batch learning: fields follow the characteristics of (12) and keep their order, so quantiles move.

du/dt = ηG/(α√Δ) − ηκ(u − φ)
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from dynrep.theory import Array, Indices, Nodes, PerceptronModel, Rule, Snapshot

from ...shared.order_parameters import Averages, OrderParameters, drift_of
from ..closure import Closure
from ..resolution import Resolution
from .quantiles import REACH, Quantiles, quantile_snapshot, share_below_zero
from .sticking import Ramp, ShareOnTheLeft, jumps_of, ramp_shift

_MEMORY = slice(2, 5)
_AGE = 5
_QUANTILES = slice(6, None)
_PILE_ALPHA = 1e3  # a pile holds about 1/α of the fields, so past this it needs no care
_SETTLING_STEP = 0.625  # of the time to settle on a ramp: the longest stable step while any field is held


def may_pile_up(rule: Rule) -> bool:
    """Whether fields can gather at a jump of G, or where they change sign. Et is then only of first order."""
    return rule.jumps or rule.breaks_at_zero


class BatchEquation:
    """A `FieldEquation` whose unknowns are u at fixed quantiles of each node.

    Before them come ⟨uG⟩, ⟨yG⟩ and ⟨φG⟩ as they were a moment ago. These place the ramps of `sticking`,
    which would otherwise need an iteration, since a stuck field's G enters the drift that it resists.
    Then comes the ramps' age, in units of the time that a field takes to settle on one.
    """

    def __init__(
        self, model: PerceptronModel, nodes: Nodes, closure: Closure, resolution: Resolution
    ) -> None:
        self._model, self._nodes, self._closure = model, nodes, closure
        self._jumps = jumps_of(model.rule, nodes.z)
        self.work = 1 + len(self._jumps)  # each jump of G takes another pass over the quantiles
        self._at_zero = [ShareOnTheLeft(jump) for jump in self._jumps]
        self._piles_up = piles_up = may_pile_up(model.rule)
        self._gap, stride = resolution.quantile_gap(piles_up)
        self._e_folds = 2 * resolution.spacing if piles_up else 2.0  # of the fastest decay, in one step
        self._y, self._z = nodes.y[:, None], nodes.z[:, None]
        self._quantiles = Quantiles(nodes.weight, self._gap, stride)
        self._scores, self._mass = self._quantiles.scores, self._quantiles.mass
        self._share = self._mass * nodes.weight[:, None]
        self._greatest_fall = max((float(np.abs(jump.fall).max()) for jump in self._jumps), default=0.0)

    def start(self, parameters: OrderParameters, eta: float) -> Array:
        u = self._scores
        G = self._model.rule(parameters.spread * (u + parameters.signal * self._y), self._z)
        self._pinned_y = np.zeros_like(self._y)
        return np.concatenate([parameters, self._averages(G, u, u), [0.0], u.ravel()])

    def adapt(self, state: Array, eta: float) -> Array:
        """Hold x/√Δ in place of u on nodes that reach x = 0, so that a field keeps its sign however small."""
        if not self._piles_up or self._model.alpha > _PILE_ALPHA:
            return state
        signal = OrderParameters.of(state).signal
        pinned_y = np.where(np.abs(signal * self._y) < 2 * REACH, self._y, 0.0)
        state[_QUANTILES] += (signal * (pinned_y - self._pinned_y)).repeat(self._scores.shape[1])
        self._pinned_y = pinned_y
        return state

    def rate(self, state: Array, eta: float) -> Array:
        self._parameters, self._eta = OrderParameters.of(state), eta
        spread, alpha = self._parameters.spread, self._model.alpha
        held, signal = state[_QUANTILES].reshape(self._scores.shape), self._parameters.signal
        self._u = u = held - signal * self._pinned_y
        self._x = spread * (held + signal * (self._y - self._pinned_y))
        self.closed = self._quantiles.close(self._closure, u)
        self._phi = phi = self.closed.phi
        G = self._rule_with_ramps(state[_MEMORY])
        self._now = averages = self._averages(G, u, phi)
        drift = drift_of(self._model, self._parameters, Averages(*(averages / spread).tolist()), eta)
        # The time that a field takes to settle on a ramp is also how long the averages are remembered.
        self._settling = eta * self._greatest_fall / (alpha * spread * self._gap)
        rate = np.empty(state.size)
        rate[:2] = drift.log_norm, drift.tilt
        rate[_MEMORY] = self._settling * (averages - state[_MEMORY])
        rate[_AGE], self._age = self._settling, float(state[_AGE])
        u_rate = eta / (alpha * spread) * G - drift.relaxation * (u - phi)
        rate[_QUANTILES] = (u_rate + drift.signal * self._pinned_y).ravel()
        return rate

    def size(self, change: Array) -> float:
        return float(self._share.ravel() @ np.abs(change[4:]))

    def implicit(self) -> Callable[[float], Callable[[Array], None]]:
        settling = self._settling

        def solve(scale: float, vector: Array) -> None:
            vector[_MEMORY] /= 1 + scale * settling

        return lambda scale: partial(solve, scale)

    def longest_step(self) -> float:
        """Fields move explicitly. The data's largest eigenvalue, (1 + 1/√α)², multiplies the slope of G.

        Fields that creep up to a kink at 0 have to be followed in relative terms, or they would overshoot.
        """
        rule, x, probe = self._model.rule, self._x[:, ::4], 1e-6 * self._parameters.spread
        G = rule(x, self._z)
        above, below = np.abs(rule(x + probe, self._z) - G), np.abs(rule(x - probe, self._z) - G)
        slope = (np.minimum(above, below) if rule.jumps else np.maximum(above, below)) / probe
        typical = 4 * np.vdot(self._share[:, ::4], slope)
        stiffness = (math.sqrt(typical) + math.sqrt(slope.max() / self._model.alpha)) ** 2
        held = sum(
            self._share[ramp.node, ramp.quantile] @ (ramp.left_share * (1 - ramp.left_share))
            for ramp in self._ramps
        )
        settling = self._settling / _SETTLING_STEP if held > 1e-9 else 0.0
        return 1 / (self._eta * stiffness / self._e_folds + settling + 1e-300)

    def activity(self) -> float:
        return math.inf  # quantiles keep their relative precision, so G never dies out

    def tail_growth(self) -> float:
        return 0.0  # ⟨G²⟩ does not enter

    def training_error(self) -> float:
        """A field stuck at 0 is wrong for the share of the time that it takes G from the wrong side."""
        nodes, rows = self._nodes, np.arange(len(self._x))
        own = self._model.rule(np.zeros(rows.size), nodes.z) / self._model.alpha
        negative = share_below_zero(
            self._x, self._scores, lambda at: own + self._force_of_others(self._now, rows, at)
        )
        for at_zero, ramp in zip(self._at_zero, self._ramps, strict=True):
            negative = at_zero(negative, ramp, self._x, self._mass, self._age)
        return float(nodes.weight @ np.where(nodes.z > 0, negative, 1 - negative))

    def snapshot(self) -> Snapshot:
        stuck = []
        for jump, ramp in zip(self._jumps, self._ramps, strict=True):
            on_it = np.zeros(self._x.shape, np.bool_)
            on_it[ramp.node, ramp.quantile] = ramp.stuck
            stuck.append((jump.x[:, 0], on_it & (jump.fall > 0)))
        return quantile_snapshot(self._nodes, self._x, self._scores, stuck)

    def _averages(self, G: Array, u: Array, phi: Array) -> Array:
        weighted = self._share * G
        return np.array([np.vdot(weighted, u), weighted.sum(axis=1) @ self._nodes.y, np.vdot(weighted, phi)])

    def _force_of_others(self, averages: Array, node: Indices, quantile: Indices) -> Array:
        """What all the other examples add to dx/dt = η(G/α − γx + …)."""
        uG, yG, phiG = averages
        u, phi = self._u[node, quantile], self._phi[node, quantile]
        return np.asarray(phiG * u + (uG - phiG) * phi + yG * self._nodes.y[node])

    def _rule_with_ramps(self, memory: Array) -> Array:
        """G at each quantile, with each of its jumps replaced by a ramp."""
        model, x, width = self._model, self._x, self._gap * self._parameters.spread
        G = model.rule(x, self._z)
        self._ramps = []
        for jump in self._jumps:
            node, quantile = near = np.nonzero((np.abs(x - jump.x) < width) & (jump.fall != 0))
            offset, fall = x[near] - jump.x[node, 0], jump.fall[node, 0]
            others = self._force_of_others(memory, node, quantile) - model.update.gamma * jump.x[node, 0]
            hold = -(jump.right[node, 0] + min(model.alpha, 1e100) * others) / fall
            left_share = (ramp_shift(hold) - offset / width).clip(0.0, 1.0)
            # G's own value on the breakpoint is a convention that must not matter.
            G[near] = np.where(offset == 0, jump.right[node, 0], G[near]) + fall * (left_share - (offset < 0))
            self._ramps.append(Ramp(node, quantile, offset / width, hold, left_share))
        return G
