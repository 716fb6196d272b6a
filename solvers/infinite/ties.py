"""Which order parameters stay equal for ever, by a symmetry of the start or because units are identical."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Model, Orbits, OrderParameters


class Ties(NamedTuple):
    pairs: Orbits
    """[K, M + K]: of R and Δ, side by side."""
    heads: Orbits
    biases: Orbits

    @classmethod
    def of(cls, model: Model) -> "Ties":
        symmetry, fields = model.symmetry, model.teacher.fields
        twins = symmetry.twins
        firsts = np.ix_(twins, np.r_[:fields, fields + twins])
        orbit, sign = symmetry.pairs.orbit[firsts], symmetry.pairs.sign[firsts]
        own, own_sign = orbit[:, fields:], sign[:, fields:]  # Δ is symmetric
        own_sign *= (own != own.T) | (own_sign == own_sign.T)
        own[:], own_sign[:] = np.minimum(own, own.T), np.where(own > own.T, own_sign.T, own_sign)
        heads, biases = (
            Orbits(part.orbit[twins], part.sign[twins]) for part in (symmetry.heads, symmetry.biases)
        )
        return cls(Orbits(orbit, sign), heads, biases)

    @property
    def overlaps(self) -> Orbits:
        """[K, M]: of R."""
        fields = slice(-len(self.pairs.sign))
        return Orbits(self.pairs.orbit[:, fields], self.pairs.sign[:, fields])

    def project(self, state: OrderParameters) -> OrderParameters:
        both, fields = self.pairs.average(np.concatenate(state[:2], axis=-1)), state.R.shape[-1]
        return OrderParameters(
            both[..., :fields], both[..., fields:], self.heads.average(state.a), self.biases.average(state.b)
        )


def least_asymmetry(start: OrderParameters) -> float:
    """How near the start is to a symmetry that it lacks, relative to its size. Learning amplifies that."""
    (R, _, a, b), size = start, start.Q.diagonal().max() ** 0.5 or 1.0
    least, none = 1.0, np.zeros(R.shape[1])
    for vectors, heads, biases in (R / size, a, b), (start.Q / size**2, a, b), (R.T / size, none, none):
        rows = np.column_stack([vectors, heads, biases])
        # A unit's negative has the same output if g is even, or with −a if g is odd.
        images = [np.column_stack([-vectors, sign * heads, -biases]) for sign in (1, -1)]
        gaps = np.abs(rows[:, None] - np.vstack([rows, *images])).max(axis=2)
        least = gaps[gaps > 0].min(initial=least)
    return float(least)


def parallel_refusal(model: Model) -> str | None:
    """Units such as ReLU with equal J/a stay parallel. But on-line noise parts them from the least error."""
    g, (firsts, factors) = model.student.activation, model.symmetry.multiples
    if g is None or not g.jumps or model.update.batch or (np.abs(factors) == 1).all():
        return None
    unit = np.argmax(np.abs(factors) != 1)
    return (
        f"units {firsts[unit] + 1} and {unit + 1} start parallel, and it cannot keep them so; "
        "give them equal a0, or directions of their own with q0"
    )
