"""A start on which the rule never acts, such as AdaTron from J = 0. Only the decay then moves J.

Such a state may be unstable, so a solver that perturbed it, however slightly, would leave it.
"""

import numpy as np

from dynrep.theory import Array, Estimate, Model, Request, Snapshot

from .shared.snapshots import normal_snapshot

_NODES = 200


def refusal(model: Model, request: Request) -> str | None:
    if model.delta0 > 0 or np.isinf(request.times[0]) or request.two_time:
        return "the start is not on the teacher's axis"
    nodes = model.teacher.nodes(_NODES, model.rule, width=1e-3)
    lengths = model.r0 * np.geomspace(1, max(_kept(model, request.times[-1:])[0], 1e-30), 16)
    return "the rule acts on the start" if model.rule(np.outer(lengths, nodes.y), nodes.z).any() else None


def run(model: Model, request: Request) -> Estimate:
    R = model.r0 * _kept(model, request.times)
    zero = np.zeros_like(R)
    Eg = zero + (1 - np.sign(model.r0)) / 2
    Et = model.teacher.fresh_error(zero + model.r0, zero)
    snapshots: list[Snapshot] = []
    if request.fields:
        nodes = model.teacher.nodes(_NODES, model.rule)
        snapshots = [normal_snapshot(nodes, length * nodes.y, 0 * nodes.y) for length in R]
    return Estimate(R**2, R, Eg, Et, zero, zero, zero, zero, snapshots=snapshots)


def _kept(model: Model, times: Array) -> Array:
    return np.exp(-model.gamma * model.schedule.integral(times))
