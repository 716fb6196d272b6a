"""A start on which the rule never acts, such as AdaTron from J = 0. Only the decay then moves J.

Such a state may be unstable, so a solver that perturbed it, however slightly, would leave it.
"""

import numpy as np

from dynrep.theory import Array, Estimate, PerceptronModel, Request

from .shared.outputs import fresh_estimate


def applies(model: PerceptronModel, request: Request) -> bool:
    if model.student.delta0 > 0 or np.isinf(request.times[0]) or request.two_time:
        return False
    nodes = model.nodes(200, width=1e-3)
    lengths = model.student.r0 * np.geomspace(1, max(_kept(model, request.times[-1:])[0], 1e-30), 16)
    return not model.rule(np.outer(lengths, nodes.y), nodes.z).any()


def run(model: PerceptronModel, request: Request) -> Estimate:
    r0, kept, zero = model.student.r0, _kept(model, request.times), np.zeros_like(request.times)
    return fresh_estimate(model, abs(r0) * kept, zero + np.sign(r0), zero, request.fields)


def _kept(model: PerceptronModel, times: Array) -> Array:
    return np.exp(-model.update.gamma * model.update.schedule.integral(times))
