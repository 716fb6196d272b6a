"""The noise that turns a clean label c into z = ±(c + σn), for the teachers that add it last."""

from collections.abc import Iterator

import numpy as np
import scipy  # its submodules load on first use

from ...numerics.arrays import Array, Indices
from ...numerics.lines import Panels, resolving_steps
from ...numerics.quadrature import hermite
from .base import FreshNodes, Probe, Teacher

NEGLIGIBLE = {1: 1e-15, 2: 1e-9, 3: 1e-6}
"""By the number of fields: the most weight that the lightest nodes, which are dropped, may have together."""


class NoisyLabels(Teacher):
    label_noise: float

    def noisy(self, clean: Array, rng: "np.random.Generator") -> Array:
        """Draw z for each clean label."""
        z = clean + self.label_noise * rng.standard_normal(clean.shape)
        return np.where(rng.random(clean.shape) < self.output_noise, -z, z)

    @property
    def _noise_count(self) -> int:
        return (self.output_noise > 0) + (self.label_noise > 0)

    def _sampled(self, clean: Array, rows: Iterator[Array]) -> Array:
        """z, from the next `_noise_count` rows of uniforms."""
        z = clean + self.label_noise * scipy.special.ndtri(next(rows)) if self.label_noise else clean
        return np.where(next(rows) < self.output_noise, -z, z) if self.output_noise else z

    @property
    def _flips(self) -> list[tuple[float, float]]:
        """Each sign that can multiply a label, with its chance."""
        both = (1.0, 1 - self.output_noise), (-1.0, self.output_noise)
        return [(sign, chance) for sign, chance in both if chance]

    def _gaps(self, probe: Probe, mean: Array, sd: float, z: Array) -> Array:
        """How far the mean field is from each cut of the probe, in standard deviations."""
        flips = self._flips[:1] if probe.rule.fixed_cuts else self._flips
        width = np.maximum(np.hypot(sd, probe.widths), 1e-12 * np.abs(probe.R).max() + 1e-300)
        with np.errstate(over="ignore"):
            return np.concatenate([(mean[..., None] - probe.cuts(sign * z)) / width for sign, _ in flips], -1)

    def _with_noise(self, clean: FreshNodes, probe: Probe, order: int) -> FreshNodes:
        """From nodes whose z is the clean label."""
        node, z, weight = np.arange(len(clean.z)), clean.z, clean.weight
        if self.label_noise:
            node, z, chance = self._label_nodes(clean, probe, order)
            weight = weight[node] * chance
        kept = weight > NEGLIGIBLE[self.fields] / weight.size
        node, z, weight = node[kept], z[kept], weight[kept] / weight[kept].sum()
        signs, chances = np.transpose(self._flips)
        y = np.tile(clean.y[:, node], len(signs))
        return clean._replace(y=y, z=np.outer(signs, z).ravel(), weight=np.outer(chances, weight).ravel())

    def _label_nodes(self, clean: FreshNodes, probe: Probe, order: int) -> tuple[Indices, Array, Array]:
        """A quadrature over c + σn at each clean node: the clean node's index, the label and its chance."""
        rule, sigma, count = probe.rule, self.label_noise, len(clean.z)
        line = np.arange(count)
        if rule.sign_only:
            z = np.tile([1.0, -1.0], (count, 1))
            chance = scipy.special.ndtr(z * clean.z[:, None] / sigma)
        elif rule.smooth_in_z and (sigma <= 1 or rule.averages_formula is not None):
            u, chance = hermite(max(order, 5) if rule.averages_formula else round(order * (1 + sigma)))
            z = clean.z[:, None] + sigma * u
        else:
            cuts = (rule.z_levels - clean.z[:, None]) / sigma
            parts = Panels.between(count, np.repeat(line, cuts.shape[1]), cuts.ravel())
            if not rule.fixed_cuts:
                mean, sd = clean.field(probe.R, probe.Delta, probe.b)
                parts = resolving_steps(
                    parts, lambda i, u: self._gaps(probe, mean[i], sd, clean.z[i] + sigma * u)
                )
            line, (u, chance) = parts.line, parts.nodes(order)
            z = clean.z[line, None] + sigma * u
        return np.repeat(line, z.shape[1]), z.ravel(), np.broadcast_to(chance, z.shape).ravel()


def mirror(y: Array, z: Array) -> tuple[Array, Array]:
    """Each example with z < 0 replaced by its image."""
    return np.where(z < 0, -y, y), np.maximum(np.abs(z), np.finfo(np.float32).tiny)
