"""The start, where u = (x − Ry)/√Δ may not exist yet."""

import math

import numpy as np

from dynrep.theory import Array, Model, Nodes

from ...shared.order_parameters import MOST_SIGNAL, Order


def starting_order(model: Model, nodes: Nodes, times: Array, spacing: float) -> Order:
    """The start, with √Δ₀ raised to a sliver of one update, or of what learning adds by the first time.

    The sliver shrinks with the spacing, so the error estimate covers it.
    """
    clocks = model.schedule.integral(times)
    first = int(np.argmax(clocks > 0))
    reach = float(clocks[first])  # how far a field moves by then, for G = 1
    if not model.batch and reach:
        # Δ₀ then only adds to the variance of the updates' noise, but J may never outgrow one update.
        reach = 30 * min(reach, float(model.schedule.integral(times[first], 2)) / reach, 1.0)
    elif reach > 1:
        reach = 1.0
    # Decay alone may carry fields to where the rule acts.
    overlaps = model.r0 * np.exp(-model.gamma * np.linspace(0, clocks[-1], 9))[:, None]
    push = math.sqrt(np.max(model.rule(overlaps * nodes.y, nodes.z) ** 2 @ nodes.weight))
    sliver = 1e-3 * spacing**2 * reach * min(push, 1.0)
    if model.batch and model.delta0 > 0:  # quantiles can start from any scale; a mesh cannot hold any jump
        sliver = 0.0
    spread = max(math.sqrt(model.delta0), sliver, abs(model.r0) / MOST_SIGNAL) or 1e-9
    return Order(math.log(math.hypot(spread, model.r0)), math.asinh(model.r0 / spread))
