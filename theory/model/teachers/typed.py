"""A teacher that is typed as a function of its fields, and the nested quadrature that follows its jumps."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ...compiler.generated import Formula
from ...numerics.arrays import Array, Indices
from ...numerics.lines import Panels, resolving, resolving_steps, sign_changes
from ...numerics.quadrature import scattered
from .base import FreshNodes, Probe
from .noise import NEGLIGIBLE, NoisyLabels, mirror

_SCAN_POINTS = {1: 4000, 2: 500, 3: 120}
"""By the number of fields: the points of a line between which jumps are sought."""
_RESOLUTION = {1: 1e-11, 2: 1e-7, 3: 1e-4}
"""Likewise: the relative error of one panel's integral of the label."""
_OFF_AXIS = np.array([1.1e-14, 1.3e-14, 1.7e-14])
"""A label such as y1·(1 + y2) shows its jump at y2 = −1 only where y1 is not exactly 0."""
_INNER_OFFSETS = {2: (-3.0, -1.0, 0.0, 1.0, 3.0), 3: (-2.0, 0.0, 2.0)}
"""An outer field is cut where a jump passes these values of the inner one, which it may sweep quickly."""
_BLUR = np.array([-6.0, -2.5, 0.0, 2.5, 6.0])
"""Label noise spreads a jump in z over so many σ of the clean label."""


@dataclass(frozen=True)
class TeacherFunction:
    expression: str
    fields: int
    formula: Formula
    """(y1, …) → the clean label."""
    switches: Formula
    """(y1, …) → a tuple of functions. The label is smooth wherever none of them is 0."""
    has_zeros: bool = False
    """Whether it is 0 on a whole region."""

    def __call__(self, y: Array) -> Array:
        return np.array(np.broadcast_to(self.formula(*y), y.shape[1:]), float)


class _Lines(NamedTuple):
    """Nodes over all fields but one, and the panels of that one. Fields are in standard deviations."""

    origin: Array
    """[M, line]. The inner field is not set."""
    weight: Array
    panels: Panels


@dataclass(frozen=True)
class TypedTeacher(NoisyLabels):
    """z = ±(f(y + Σn) + σn′)."""

    function: TeacherFunction
    output_noise: float = 0.0
    weight_noise: float = 0.0
    label_noise: float = 0.0

    @property
    def fields(self) -> int:
        return self.function.fields

    @property
    def spread(self) -> float:
        """The standard deviation of y + Σn."""
        return float(np.hypot(1.0, self.weight_noise))

    @cached_property
    def _probes(self) -> tuple[Array, Array]:
        y = scattered(self.fields) * self.spread
        return y, self.function(y)

    @property
    def has_zero_labels(self) -> bool:
        return self.function.has_zeros

    def has_symmetry(self, matrix: Array, z_sign: int, sign_only: bool = False) -> bool:
        y, z = self._probes
        image = self.function(matrix @ y)
        if sign_only and not self.label_noise:
            z, image = np.sign(z), np.sign(image)
        signs = (1, -1) if self.output_noise == 0.5 else (z_sign,)
        return any(np.allclose(sign * z, image, 1e-12, 1e-13 * np.abs(z).mean()) for sign in signs)

    def output(self, y: Array) -> Array:
        return self.function(np.asarray(y, float))

    def label(self, y: Array, rng: "np.random.Generator") -> Array:
        return self.noisy(self.output(y + self.weight_noise * rng.standard_normal(y.shape)), rng)

    def uniform_count(self, mirrored: bool) -> int:
        return self.fields * (1 + (self.weight_noise > 0)) + self._noise_count

    def sample(self, uniforms: Array, mirrored: bool) -> tuple[Array, Array]:
        rows, ndtri = iter(uniforms), scipy.special.ndtri
        y = ndtri([next(rows) for _ in range(self.fields)])
        y[y == 0] = np.finfo(np.float32).tiny  # the label may have a stray value there, as sgn has
        z = self._sampled(self.output(self.spread * y), rows)
        if self.weight_noise:
            y = (y + self.weight_noise * ndtri([next(rows) for _ in range(self.fields)])) / self.spread
        return mirror(y, z) if mirrored else (y, z)

    def fresh_nodes(self, probe: Probe, order: int, mirrored: bool = False) -> FreshNodes:
        """The inner integral is over the field that x depends on most, so it crosses the probe's cuts."""
        spread, R = self.spread, probe.R
        inner = int(np.argmax(np.abs(R) * (1 + 0.01 * np.arange(self.fields))))  # rounding must not pick
        levels = tuple(probe.rule.z_levels)
        origin, outer_weight, parts = _lines(self.function, spread, levels, self.label_noise, inner, order)
        y_variance = (self.weight_noise / spread) ** 2
        sd = float(probe.Delta + R @ R * y_variance) ** 0.5
        blur = 0.0 if probe.rule.fixed_cuts else self.label_noise

        def gaps(line: Indices, u: Array) -> Array:
            points = _moved(origin, inner, line, u)
            mean, z = R @ points / spread + probe.b, self.function(spread * points)
            # Label noise can bring either sign of z, whose cuts may differ.
            labels = (z, -z) if self.label_noise and not probe.rule.fixed_cuts else (z,)
            found = [self._gaps(probe, mean, sd, label) for label in labels]
            return np.hstack(found + [self._gaps(probe, mean, np.hypot(sd, blur), z)] * bool(blur))

        if R[inner] or not probe.rule.fixed_cuts:
            parts = resolving_steps(parts, gaps)
        points, weight = _nodes(_Lines(origin, outer_weight, parts), inner, order)
        clean = FreshNodes(points / spread, y_variance, self.function(spread * points), weight)
        return self._with_noise(clean, probe, order)


@lru_cache(32)
def _lines(
    function: TeacherFunction, spread: float, levels: tuple[float, ...], blur: float, inner: int, order: int
) -> _Lines:
    """Each field in turn is cut where the label jumps or passes a level, with the later fields near 0."""
    count = function.fields

    def cut(origin: Array, weight: Array, axis: int) -> _Lines:
        def label(line: Indices, u: Array) -> Array:
            return function(spread * _moved(origin, axis, line, u))

        def features(line: Indices, u: Array) -> Array:
            found = []
            for offset in (0.0,) if axis == inner else _INNER_OFFSETS[count]:
                y = spread * _moved(origin, axis, line, u)
                y[inner] += spread * offset
                z = function(y)
                found += [z, *function.switches(*y), *(z - level for level in passed if level)]
            return np.stack(np.broadcast_arrays(*found), axis=-1)

        passed = np.unique(np.add.outer(levels, blur * _BLUR * (axis == inner)))
        parts = Panels.between(len(weight), *sign_changes(features, len(weight), _SCAN_POINTS[count]))
        return _Lines(origin, weight, resolving(parts, label, max(order, 4), _RESOLUTION[count]))

    origin, weight = _OFF_AXIS[:count, None], np.ones(1)
    for axis in (axis for axis in range(count) if axis != inner):
        origin, weight = _nodes(cut(origin, weight, axis), axis, order)
    return cut(origin, weight, inner)


def _nodes(lines: _Lines, axis: int, order: int) -> tuple[Array, Array]:
    u, weight = lines.panels.nodes(order)
    weight *= lines.weight[lines.panels.line, None]
    panel, node = np.nonzero(weight > NEGLIGIBLE[len(lines.origin)] / weight.size)
    return _moved(lines.origin, axis, lines.panels.line[panel], u[panel, node]), weight[panel, node]


def _moved(origin: Array, axis: int, line: Indices, u: Array) -> Array:
    """The fields at positions u of these lines."""
    points = np.empty((len(origin), *np.broadcast(line, u).shape))
    points[:] = origin[:, line]
    points[axis] = u
    return points
