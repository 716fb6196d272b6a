"""A job that is too long is still covered if learning diverges well before its end."""

import math

import numpy as np

from dynrep.theory import Q_LIMIT, Model, Request

_HUGE = 1e10
_MARGIN = 1.2


def until_divergence(model: Model, request: Request) -> Request | None:
    """The request, ended at a time by which Q would have passed its limit on fresh examples."""
    eta = model.schedule.constant
    if eta is None:
        return None
    _, z, weight, _ = model.teacher.nodes(8, model.rule)
    with np.errstate(all="ignore"):
        _, tilted, second = model.rule.gaussian_averages(np.zeros(1), np.full(1, _HUGE), z)
        # The law (11) for ln Q, far from the teacher.
        growth = 2 * eta * (weight @ tilted / _HUGE - model.gamma) + eta**2 * (weight @ second) / _HUGE**2
    if not 0 < growth < math.inf:
        return None
    end = _MARGIN * math.log(Q_LIMIT) / growth
    return request.at(np.append(request.times[request.times < end], end)) if end < request.times[-1] else None
