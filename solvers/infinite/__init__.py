"""An infinite training set: x is Gaussian about R·y + b, the paper's (17), and the laws (11) close."""

from functools import partial

import numpy as np

from dynrep.theory import Estimate, Request, UnitModel

from ..shared.budget import Budget, schedule_refusal
from ..shared.refinement import EXACT_TOL, refine_uniformly
from . import flow, steps

_AIMS = {1: EXACT_TOL, 2: 1e-4, 3: 1e-3}
"""By the teacher's number of fields: the tolerance that is met, whatever looser one was asked for."""


def refusal(model: UnitModel, request: Request) -> str | None:
    if not np.isinf(model.alpha):
        return "it needs alpha = inf"
    return schedule_refusal(model, request) if model.update.step is None else steps.refusal(model, request)


def run(model: UnitModel, request: Request) -> Estimate:
    at_level = flow.at_level if model.update.step is None else steps.at_level
    levels = map(
        partial(at_level, model, request, Budget(request.progress)), range(len(model.teacher.orders))
    )
    return refine_uniformly(
        levels, model.metric, min(request.tol, _AIMS[model.teacher.fields]), local=bool(model.extras)
    )
