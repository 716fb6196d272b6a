"""An example's field at the end of batch learning: x = h + νG(x, z), where h is its field if left out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from dynrep.theory import (
    Array,
    PerceptronModel,
    Rule,
    Snapshot,
    gaussian_moments,
    kernel,
    normal_density,
    rule_at,
)

from ..shared.outputs import field_nodes


@dataclass(frozen=True)
class Settled:
    """G at the settled field, as a function of h."""

    rule: Rule
    nu: float

    def __call__(self, h: Array, z: Array) -> Array:
        values = np.empty(h.shape)
        labels = np.broadcast_to(z, h.shape).flatten()
        _settle(self.rule.scalar_address, self.nu, h.ravel(), labels, values.ravel())
        return values

    def cavity(self, x: Array, z: Array, side: float) -> Array:
        """The h that settles just to one `side` of x."""
        return np.asarray(x - self.nu * self.rule(x + side * 1e-14 * (np.abs(x) + 1e-100), z))

    def cuts(self, z: Array) -> Array:
        points = np.minimum(self.rule.cuts(z), 1e30)
        sides = (-1.0, 1.0) if self.rule.jumps else (1.0,)
        return np.nan_to_num(  # type: ignore[no-any-return]
            np.concatenate([self.cavity(points, z[..., None], side) for side in sides], axis=-1)
        )

    def gaussian_averages(self, mean: Array, sd: Array, z: Array, order: int) -> tuple[Array, Array, Array]:
        return gaussian_moments(self, self.cuts(z), mean, sd, z, order)


@dataclass(frozen=True)
class Wrong:
    """The square root of the chance of an error, so that `fresh_averages` gives Et as its Z."""

    settled: Settled

    def cuts(self, z: Array) -> Array:
        return np.stack([self.settled.cavity(0 * z, z, side) for side in (-1.0, 1.0)], axis=-1)

    def gaussian_averages(self, mean: Array, sd: Array, z: Array, order: int) -> tuple[Array, Array, Array]:
        low, high = np.moveaxis((self.cuts(z) - mean[:, None]) / sd, -1, 0)
        # A field stuck at 0 is on the left for the share of the time that gives G the value which holds it.
        left = ndtr(low)
        wide = high - low > 1e-6
        integral = [end * ndtr(end) + normal_density(end) for end in (low, high)]
        left[wide] = (integral[1] - integral[0])[wide] / (high - low)[wide]
        return 0 * left, 0 * left, np.where(z > 0, left, 1 - left)


def settled_snapshot(model: PerceptronModel, settled: Settled, R: float, Delta: float) -> Snapshot:
    nodes = field_nodes(model, np.array([R]), np.array([Delta]))
    z, points = nodes.z[:, None], model.rule.breakpoints(nodes.z)
    points = np.where(np.isfinite(points), points, 1e30)

    def chance_below(x: Array, side: float) -> Array:
        return np.asarray(ndtr((settled.cavity(x, z, side) - R * nodes.y[:, None]) / Delta**0.5))

    before = chance_below(points, -1)
    stuck = (chance_below(points, 1) - before) * model.rule.jumps

    def below(edges: Array) -> Array:
        # An edge may lie within rounding of an atom, so the atom's side is read from the same cavity field.
        chance = chance_below(edges, -1)
        passed = np.clip(chance[:, None] - before[..., None], 0, stuck[..., None])
        return np.asarray(chance - passed.sum(axis=1))

    return Snapshot(*nodes, below, list(zip(points.T, stuck.T, strict=True)))


@kernel
def _settle(address: int, nu: float, h: Array, z: Array, out: Array) -> None:
    """Solve g = G(h + νg, z) by the Illinois method. G never rises, so 0 and G(h) bracket g."""
    for i in range(len(h)):
        old, new = 0.0, min(max(rule_at(address, h[i], z[i]), -1e100), 1e100)
        old_miss, new_miss = new, rule_at(address, h[i] + nu * new, z[i]) - new
        for step in range(200):
            if abs(new_miss) <= 1e-14 * abs(new) or abs(new - old) <= 1e-14 * abs(new):
                break
            trial = (old * new_miss - new * old_miss) / (new_miss - old_miss)
            if step % 4 == 3 or not min(old, new) < trial < max(old, new):  # a jump of G defeats the secant
                trial = (old + new) / 2
            miss = rule_at(address, h[i] + nu * trial, z[i]) - trial
            if (miss > 0) != (new_miss > 0):
                old, old_miss = new, new_miss
            else:
                old_miss /= 2
            new, new_miss = trial, miss
        out[i] = new
