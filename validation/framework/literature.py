"""Comparing with figures as the literature gives them: rounded, and often as a limit of long times."""

import numpy as np

from dynrep.theory import Curve, Scenario

from .check import Evidence
from .evidence import Comparison, Trend
from .lab import Lab
from .observables import bound, compared, subject


def half_digit(figure: str) -> float:
    """What rounding may have done to a figure as it is quoted."""
    return 0.5 * 0.1 ** len(figure.partition(".")[2])


def quoted(curve: Curve, name: str, figure: str) -> Comparison:
    return compared(curve, name, float(figure), half_digit(figure) + bound(curve, name))


def late_limit(lab: Lab, scenario: Scenario, power: float, limit: float, rounding: float = 0.0) -> Evidence:
    """That Eg·t^power has reached `limit` by t = 10⁵."""
    curve = lab.solve(scenario, "infinite", (1e1, 1e2, 1e3, 1e4, 1e5))
    scaled, error = curve.Eg * curve.t**power, bound(curve, "Eg") * curve.t**power
    name = {0: "Eg", 1 / 3: "t^⅓·Eg", 1: "t·Eg"}[power]
    earlier, last = np.abs(np.diff(scaled[-3:]))
    allowance = max(last, earlier / 10**0.5) / (10**0.5 - 1) + error[-1] + rounding
    yield Comparison(subject(curve), name, limit, scaled[-1], allowance, curve.t[-1], widest=0.01 * limit)
    if power:
        yield Trend(subject(curve), name, "t", curve.t, np.abs(scaled / limit - 1))


LATE = (
    "Corrections fall at least as 1/√t, so what is left at t = 10⁵ is at most 1/(√10 − 1) of the last "
    "decade's change. Two corrections can cancel in one decade, so the change before it, over √10, counts "
    "if it is larger. The solver's error bound is added, and half the last digit of a quoted figure. "
    "The sum counts up to 1% of the limit."
)
