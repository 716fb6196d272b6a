"""The rule in a batch step, made implicit in each example's own kick.

The force g solves g = G(x̂ + b·(g − g_last), z), where x̂ is the field extrapolated to the step's middle.
The correction is of second order in the step. It keeps any step stable, and where G jumps it gives a
stuck field the value between the two sides that holds it there.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Rule, kernel, rule_over


class Forces(NamedTuple):
    rule: int
    z: Array
    points: Array  # [example, breakpoint]
    below: Array  # G just below each
    above: Array
    g: Array  # the force of the last step
    stuck_at: Array  # the breakpoint that holds the field, or NaN
    scratch: Array  # [3, example]


def start_forces(rule: Rule, x: Array, z: Array) -> Forces:
    points = np.ascontiguousarray(rule.breakpoints(z), float)
    finite = np.where(np.isfinite(points), points, 0.0)
    margin = 1e-12 * np.abs(finite) + 1e-200
    below, above = (np.ascontiguousarray(rule(finite + side * margin, z[:, None])) for side in (-1, 1))
    g = np.array(rule(x, z), float)
    return Forces(
        rule.vector_address, z, points, below, above, g, np.full(len(z), np.nan), np.empty((3, len(z)))
    )


@kernel
def update_forces(forces: Forces, predicted: Array, stiffness: float) -> float:
    """Solve for g, with x̂ `predicted` and b `stiffness`. Returns Et in the middle of the step.

    A field stuck at 0 is wrong for the share of the time that gives it its force.
    """
    rule, z, points, below, above, g, stuck_at, scratch = forces
    first, trial, second = scratch[0], scratch[1], scratch[2]
    rule_over(rule, predicted, z, first)
    for i in range(len(z)):
        trial[i] = predicted[i] + stiffness * (first[i] - g[i])
    rule_over(rule, trial, z, second)
    wrong = 0.0
    for i in range(len(z)):
        base = predicted[i] - stiffness * g[i]
        low, G_low, high, G_high = predicted[i], first[i], trial[i], second[i]
        if high < low:
            low, G_low, high, G_high = high, G_high, low, G_low
        if G_low < G_high:  # G rises, so nothing holds the field back
            low, G_low, high, G_high = predicted[i], first[i], predicted[i], first[i]
        stuck_at[i] = np.nan
        for place in range(points.shape[1]):
            point = points[i, place]
            if low <= point <= high:
                if point - base < stiffness * above[i, place]:
                    low, G_low = point, above[i, place]
                elif point - base > stiffness * below[i, place]:
                    high, G_high = point, below[i, place]
                else:
                    low, G_low, high, G_high = point, below[i, place], point, above[i, place]
                    stuck_at[i] = point
        span = high - low + stiffness * (G_low - G_high)
        share = min(max((base + stiffness * G_low - low) / span, 0.0), 1.0) if span > 0 else 0.5
        g[i] = G_low + share * (G_high - G_low)
        x = low + share * (high - low)
        negative = 1 - share if low == high == 0 else 1.0 * (x < 0)
        wrong += negative if z[i] > 0 else 1 - negative
    return wrong / len(z)
