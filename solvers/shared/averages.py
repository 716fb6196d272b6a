"""Averages over examples whose field is Gaussian about R·y + b, as it is before the student has seen them."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from dynrep.theory import Array, Probe, Rule, UnitModel


class Response(Protocol):
    """A function of the field, as `Rule` is."""

    def cuts(self, z: Array) -> Array: ...

    def gaussian_averages(
        self, mean: Array, sd: Array, z: Array, order: int
    ) -> tuple[Array, Array, Array]: ...


class FreshAverages(NamedTuple):
    W: Array
    """[M]: ⟨yG⟩."""
    d: float
    """⟨(x − R·y − b)G⟩."""
    Z: float
    """⟨G²⟩."""
    G: float
    """⟨G⟩."""
    nodes: int
    """How many it took."""


def fresh_averages(
    response: Response,
    model: UnitModel,
    R: ArrayLike,
    Delta: float,
    b: float,
    order: int,
    probe: Probe | None = None,
) -> FreshAverages:
    """G is a `response` with the rule's symmetries. `order` is one of the teacher's `orders`.

    A response that is not a `Rule` needs a `probe`, which places the nodes.
    """
    R = np.atleast_1d(np.asarray(R, float))
    if probe is None:
        assert isinstance(response, Rule)
        probe = Probe.of(response, R, Delta, b)
    nodes = model.teacher.fresh_nodes(probe, order, model.mirrored)
    (mean, sd), weight = nodes.field(R, Delta, b), nodes.weight
    if sd == 0 and isinstance(response, Rule):
        first = response(mean, nodes.z)
        second, derivative = first**2, 0.0
    else:
        first, tilted, second = response.gaussian_averages(mean, np.asarray(sd), nodes.z, order)
        derivative = float(weight @ tilted) / sd  # ⟨∂G/∂x⟩, by Stein's lemma
    W = nodes.y @ (weight * first) + R * nodes.y_variance * derivative
    return FreshAverages(
        W,
        Delta * derivative,
        float(weight @ second),
        0.0 if nodes.mirrored else float(weight @ first),
        len(weight),
    )
