"""A start on which the rule never acts, such as AdaTron from J = 0. Only the decay then moves J.

Such a state may be unstable, so a solver that perturbed it, however slightly, would leave it.
"""

from itertools import product

import numpy as np

from dynrep.theory import Array, Estimate, Request, UnitModel

from .shared.outputs import fresh_estimate, fresh_points

_SAMPLES = 16
"""The lengths of J, and the times, at which the rule is tested."""


def applies(model: UnitModel, request: Request) -> bool:
    student, update, end = model.student, model.update, float(request.times[-1])
    if student.delta0 > 0 or update.temperature or np.isinf(end) or request.two_time:
        return False
    if update.gamma and student.q0 and (update.step or update.feedback):  # the decay has no closed form
        return False
    start = student.R0[0]
    y, z, _ = fresh_points(model, start, 0.0, student.b0)
    shares = np.geomspace(1, max(_kept(model, request.times[-1:])[0], 1e-30), _SAMPLES)
    times = [*np.linspace(0, end, _SAMPLES), *model.time_knots(end) * (1 + 1e-9)]
    for t, share in product(times if "t" in model.rule.uses else [0.0], np.unique(shares)[::-1]):
        rule = model.rule.at(t, share**2 * student.q0, share * student.r0)
        if rule(share * start @ y + student.b0, z).any():
            return False
    return True


def run(model: UnitModel, request: Request) -> Estimate:
    start, kept, zero = model.student.R0[0], _kept(model, request.times), np.zeros_like(request.times)
    length = float(np.linalg.norm(start))
    cosine = zero[:, None] + start / (length or 1.0)
    return fresh_estimate(model, length * kept, cosine, zero, request.fields, zero + model.student.b0)


def _kept(model: UnitModel, times: Array) -> Array:
    update = model.update
    return np.exp(-(0.0 if update.spherical else update.gamma) * update.schedule.integral(times))
