"""The fields' distributions as histograms: the paper's P±(x), and the joint P[x, y, z]."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler.syntax import parse_count
from ..errors import InputError
from ..model.compiling import compile_model
from ..numerics.arrays import Array
from .curve import Curve
from .snapshot import Snapshot

MAX_CELLS = 50_000_000
_MASS_LEFT_OUT = 1e-5
_HALVINGS = 0.5 ** np.arange(1, 6)
"""The two bins at x = 0 are split like this for a rule that breaks there, since fields pile up against it."""


class Atom(NamedTuple):
    """The probability that sits at exactly one x, among the examples that noise left alone and flipped."""

    t: float
    x: float
    plus: float
    minus: float


@dataclass(frozen=True, eq=False)
class Fields:
    """Densities averaged over bins in x. With the atoms, `plus + minus` integrates to 1 at each time."""

    curve: Curve
    edges: Array
    """[times, bins + 1]. The bins need not be equally wide."""
    plus: Array
    """[times, bins]: P⁺(x), over the examples whose label z has the sign of the teacher's output y."""
    minus: Array
    """[times, bins]: P⁻(x), over the others."""
    atoms: tuple[Atom, ...]
    y: Array
    z: Array
    """[nodes], like `y`. A theory gives z = ±1 where the rule needs only the sign."""
    joint: Array
    """[times, nodes, bins]: the density of x at a node, times the node's probability."""

    @property
    def t(self) -> Array:
        return self.curve.t

    @property
    def x(self) -> Array:
        """[times, bins]: the bins' centres."""
        return (self.edges[:, 1:] + self.edges[:, :-1]) / 2

    @classmethod
    def from_curve(cls, curve: Curve, bins: int = 120) -> "Fields":
        """Bin the snapshots of a curve that was run with `Request(fields=True)`."""
        bins = parse_count("bins", bins, 2, 10_000)
        snapshots = [_unfolded(snapshot) for snapshot in curve.snapshots]
        pairs = [snapshot.y + 1j * snapshot.z for snapshot in snapshots]
        nodes = np.unique(np.concatenate([np.zeros(0, complex), *pairs]))
        unit = np.linspace(-1, 1, 2 * (bins // 2) + 1)
        unit[bins // 2] = 0.0
        if compile_model(curve.scenario).rule.breaks_at_zero:
            unit = np.union1d(unit, np.outer([-1, 1], _HALVINGS) / (bins // 2))
        if len(snapshots) * len(nodes) * len(unit) > MAX_CELLS:
            raise InputError(
                f"times: the joint law would hold over {MAX_CELLS:,} numbers; ask for fewer times"
            )
        sizes = np.sqrt(curve.Q if curve.b is None else curve.Q + curve.b**2)
        edges = np.outer(list(map(_reach, snapshots, sizes)), unit)
        joint = np.zeros((len(snapshots), len(nodes), len(unit) - 1))
        for snapshot, pair, row, density in zip(snapshots, pairs, edges, joint, strict=True):
            mass = np.maximum(np.diff(snapshot.below(row)), 0) * snapshot.weight[:, None]
            np.add.at(density, np.searchsorted(nodes, pair), mass / np.diff(row))
        agree = _agree(nodes.real, nodes.imag)
        atoms = tuple(
            atom for t, snapshot in zip(curve.t, snapshots, strict=True) for atom in _atoms(t, snapshot)
        )
        plus, minus = joint[:, agree].sum(axis=1), joint[:, ~agree].sum(axis=1)
        return cls(replace(curve, snapshots=()), edges, plus, minus, atoms, nodes.real, nodes.imag, joint)


def _agree(y: Array, z: Array) -> NDArray[np.bool_]:
    return np.equal(np.sign(y), np.sign(z))


def _unfolded(half: Snapshot) -> Snapshot:
    """The snapshot with its mirror image written out."""
    if not half.mirrored:
        return half
    spread_out = 1 - sum((mass for _, mass in half.atoms), np.zeros(len(half.y)))

    def below(edges: Array) -> Array:
        return np.concatenate([half.below(edges), spread_out[:, None] - half.below(-edges[::-1])[:, ::-1]])

    atoms = [(np.concatenate([x, -x]), np.tile(mass, 2)) for x, mass in half.atoms]
    y, z = np.concatenate([half.y, -half.y]), np.concatenate([half.z, -half.z])
    return Snapshot(y, z, np.tile(half.weight, 2) / 2, False, below, atoms)


def _reach(snapshot: Snapshot, size: float) -> float:
    """A round bound on |x| that holds nearly all of the mass, where x is of about this `size`."""
    candidates = (size or 1.0) * 3.0 * 1.15 ** np.arange(40)
    mass = snapshot.weight @ snapshot.below(np.concatenate([-candidates[::-1], candidates]))
    inside = mass[len(candidates) :] - mass[len(candidates) - 1 :: -1]
    return float(f"{candidates[np.argmax(inside >= inside[-1] - _MASS_LEFT_OUT)]:.2g}")


def _atoms(t: float, snapshot: Snapshot) -> list[Atom]:
    totals: dict[float, Array] = defaultdict(lambda: np.zeros(2))
    flipped = ~_agree(snapshot.y, snapshot.z)
    for places, mass in snapshot.atoms:
        for place, side, share in zip(places, flipped, mass * snapshot.weight, strict=True):
            totals[float(place) + 0.0][int(side)] += share
    return [
        Atom(float(t), x, *map(float, sides)) for x, sides in sorted(totals.items()) if sides.sum() > 1e-12
    ]
