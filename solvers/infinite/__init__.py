"""An infinite training set: x is Gaussian about R·y + b, the paper's (17), and the laws (11) close."""

from dataclasses import replace
from functools import partial

import numpy as np

from dynrep.theory import Estimate, Request, UnitModel

from ..shared.budget import Budget, schedule_refusal
from ..shared.refinement import EXACT_TOL, refine_uniformly
from . import flow, steps

_AIMS = {1: EXACT_TOL, 2: 1e-4, 3: 1e-3}
"""By the teacher's number of fields: the tolerance that is met, whatever looser one was asked for."""
_FIXED_POINT = "R = 0 is a fixed point; if it is unstable, a finite N will leave it; start off it with --r0"


def refusal(model: UnitModel, request: Request) -> str | None:
    if not np.isinf(model.alpha):
        return "it needs alpha = inf"
    return schedule_refusal(model, request) if model.update.step is None else steps.refusal(model, request)


def run(model: UnitModel, request: Request) -> Estimate:
    at_level = flow.at_level if model.update.step is None else steps.at_level
    levels = map(
        partial(at_level, model, request, Budget(request.progress)), range(len(model.teacher.orders))
    )
    found = refine_uniformly(
        levels, model.metric, min(request.tol, _AIMS[model.teacher.fields]), local=bool(model.extras)
    )
    # The driver explains an R that a symmetry holds at 0.
    if model.extras and not (model.stays_orthogonal or found.values["R"].any()) and _has_moved(model, found):
        return replace(found, events={**found.events, _FIXED_POINT: 0.0})
    return found


def _has_moved(model: UnitModel, found: Estimate) -> bool:
    return not np.allclose(found.values["Q"], model.student.q0)
