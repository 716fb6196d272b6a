"""How fast learning moves at each time, which sets the density of the time steps."""

from typing import NamedTuple

import numpy as np
import scipy

from dynrep.theory import Array, Model

from .forces import jumps_at_zero
from .replica import Replica
from .sobol import normal_index, normal_table, random_net, uniforms

_PROBES = 256
_FORGETTING = 0.75  # transients die, so steps grow as this power of the learning that is done
_SETTLED = 0.125  # on-line, the density never falls below this share of the rates that last


class Pace(NamedTuple):
    """Cumulative counts on a fine mesh. A step of size h advances `progress` by h."""

    mesh: Array
    progress: Array
    stiffness: Array  # ∫ of the fastest relaxation rate: a step must add well under 1 to it
    kick: float = 0.0  # the mean size of an on-line step in its own field, relative to the fields


class Sketch(NamedTuple):
    """A rough course of learning, against τ = ∫η dt."""

    clock: Array
    R: Array
    Delta: Array
    speed: Array  # |dJ/dτ|/|J| in batch mode, else |d ln|J|/dτ|


class Pacer:
    """Rates from the rule's averages over Gaussian fields. Batch learning has `times` in τ."""

    def __init__(self, model: Model, times: Array) -> None:
        self._model, end = model, float(times[-1])
        bits = random_net(_PROBES, 4, np.random.default_rng(0)).points()
        self._y, self._z = model.teacher.sample(uniforms(bits[:3]), False)
        self._u = normal_table()[normal_index(bits[3])].astype(float)
        inner = () if model.batch else model.schedule.breakpoints(end)
        self.edges = np.array([0, *sorted({t for t in inner if 0 < t < end}), end])
        shares = np.union1d(
            np.geomspace(1e-9 * np.clip(np.sqrt(model.q0), 1e-60, 1) if model.q0 else 1e-9, 1, 160),
            np.linspace(0, 1, 1 + max(8, 1024 // len(self.edges))),
        )
        self._mesh = np.union1d(self.edges[:-1, None] + np.outer(np.diff(self.edges), shares[:-1]), end)
        middles = (self._mesh[1:] + self._mesh[:-1]) / 2
        self._eta = np.ones(len(middles)) if model.batch else model.schedule(middles)
        self._clock = np.r_[0, np.cumsum(self._eta * np.diff(self._mesh))]
        # Growth from J = 0 is self-similar, so it is followed only from well before it can matter.
        seen = np.interp(times, self._mesh, self._clock)
        epoch = model.alpha * (1.0 if model.batch else float(self._eta.max()))
        self._earliest = 0.02 * min(
            float(seen[seen > 0].min(initial=np.inf)), epoch, max(epoch / model.alpha, 1)
        )
        self._earliest = self._earliest or 1.0
        # A jump at x = 0 may hold J at 0 in the flow, though any finite step leaves it. So we take one.
        self.opening = 0.0
        self._may_stay_small = model.batch and model.q0 > 0 and jumps_at_zero(model.rule, self._z)
        if model.batch and model.q0 == 0 and jumps_at_zero(model.rule, self._z):
            self.opening = self._earliest = self._earliest / 10
        elif self._may_stay_small:  # then even a tiny start decides the direction of J
            self._earliest = min(self._earliest, 0.02 * float(np.sqrt(model.q0)))

    def first_sketch(self) -> Sketch:
        """J grows from nothing up to the size of the rule's own kicks, or else keeps its size."""
        model = self._model
        clock = self._clocks()
        kick = float(np.mean(model.rule(np.zeros(_PROBES), self._z) ** 2))
        early = np.minimum(clock, max(1, self._eta.max()) / (1 + model.gamma))
        growth = kick * early * (early * (1 + 1 / model.alpha) + (0 if model.batch else self._eta.max()))
        Delta = np.maximum(model.delta0, 0 * growth if self._may_stay_small else growth)
        return Sketch(clock, np.full(len(clock), model.r0), Delta, np.zeros(len(clock)))

    def sketch(self, nodes: Array, replica: Replica) -> Sketch:
        reached = np.interp(nodes[: len(replica.R)], self._mesh, self._clock)
        clock = np.union1d(self._clocks(), reached[reached > self._earliest][::4])
        size = np.sqrt(np.maximum(replica.Delta + replica.R**2, 1e-300))
        speed = np.zeros(len(clock))
        if self._model.batch and len(size) > 1:
            speed = np.interp(clock, reached[1:], self._batch_speed(reached, size, replica.speed))
        elif len(clock) > 1:
            born = np.argmax(size > 1e-150)  # leaving J = 0 is not exponential growth
            speed = np.abs(np.gradient(np.interp(clock, reached[born:], np.log(size[born:])), clock))
        if len(size) < len(nodes):
            speed[clock > reached[-1]] = 0 if self._model.batch and self._model.rule.jumps else speed[-1]
        return Sketch(
            clock, np.interp(clock, reached, replica.R), np.interp(clock, reached, replica.Delta), speed
        )

    def pace(self, sketch: Sketch) -> Pace:
        model, eta, spans = self._model, self._eta, np.diff(self._mesh)
        clock = (self._clock[1:] + self._clock[:-1]) / 2
        slope, drift, kick, speed = (
            np.interp(clock, sketch.clock, values) for values in (*self._averages(sketch), sketch.speed)
        )
        if model.batch:
            rate = slope * (1 + 1 / model.alpha) + drift + kick * (model.alpha**-0.5 + 0.5 / model.alpha)
            rate = np.minimum.accumulate(rate + model.gamma)
            # A long step lags behind the force, by a time that must stay short beside that of the motion.
            lag = np.sqrt(slope * speed) * (1 + model.alpha**-0.5) / 2
            density = np.maximum(self._fading(rate) + speed / 2, lag)
            return Pace(self._mesh, _running(density * spans), np.zeros(len(self._mesh)))
        stiffness = eta * (slope * (1 + 2 / np.sqrt(model.alpha)) + model.gamma)
        lasting = stiffness + (eta * kick) ** 2 + eta * speed
        rate = lasting + eta * drift + np.minimum(eta * kick, 1) / model.alpha
        turning = np.abs(np.gradient(eta)) / max(float(eta.max()), 1e-300) * np.minimum(1, 50 * rate * spans)
        density = np.maximum(self._fading(rate), _SETTLED * lasting)
        return Pace(
            self._mesh,
            _running(density * spans + _SETTLED * turning),
            _running(stiffness * spans),
            float(np.average(eta * np.maximum(kick, slope), weights=eta * spans + 1e-300)),
        )

    def _batch_speed(self, clock: Array, size: Array, speed: Array) -> Array:
        rule = self._model.rule
        if rule.jumps:  # J may vanish in a finite time, which no grid can follow to the end
            return np.asarray(speed / np.maximum(size, 0.1 * np.maximum.accumulate(size))[1:])
        relative = speed / np.maximum(size[1:], size[:-1])
        if self._model.gamma or not rule.breakpoints(self._z).size or len(speed) < 2:
            return np.asarray(relative)
        # Fields that creep up to a kink must not overshoot it, however close they are.
        ahead = np.maximum.accumulate(relative[::-1])[::-1]
        fading = -np.gradient(np.log(np.maximum(ahead, 1e-11 * ahead[0] + 1e-300)), clock[1:])
        return np.asarray(relative + np.abs(scipy.ndimage.uniform_filter1d(fading, 5)))

    def _clocks(self) -> Array:
        return np.geomspace(self._earliest, max(self._clock[-1], 2 * self._earliest), 24)

    def _averages(self, sketch: Sketch) -> tuple[Array, Array, Array]:
        """The mean of |∂G/∂x|, and the drift and the root mean square of G relative to |J|."""
        size = np.sqrt(sketch.Delta + sketch.R**2)[:, None]
        size = np.where(size > 0, size, 1.0)
        x = np.outer(sketch.R, self._y) + np.outer(np.sqrt(sketch.Delta), self._u)
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = (self._model.rule(x + side * size / 4, self._z) / size for side in (-1, 1))
            G = (low + high) / 2
            drift = np.hypot((G * self._y).mean(axis=1), (G * self._u).mean(axis=1))
            found = 2 * np.abs(high - low).mean(axis=1), drift, np.sqrt(((low**2 + high**2) / 2).mean(axis=1))
        slope, drift, kick = np.minimum(np.nan_to_num(found, nan=1e30), 1e30)
        return slope, drift, kick

    def _fading(self, rate: Array) -> Array:
        """The rate, discounted by the learning done before, as a mean over each cell of the mesh."""
        spans, power = np.diff(self._mesh), 1 - _FORGETTING
        return np.asarray(np.diff((1 + _running(rate * spans)) ** power) / (power * spans))


def _running(parts: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum(parts)])
