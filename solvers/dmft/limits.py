"""The jobs that the method declines."""

import math

from dynrep.theory import Model, Request

from . import effort
from .clock import learning_times
from .direct import without_decay
from .plan import guess_plan
from .small_steps import lump_size, lumped

MAX_OWN_NODES = 500  # output times, when each needs fields or two-time functions
MAX_EPOCHS = 20_000
_STABLE_STEP = 0.6  # in relaxation times


def beyond_limits(model: Model, request: Request) -> str | None:
    """Why the job is not covered, or None."""
    if math.isinf(model.alpha):
        return "it needs a finite alpha"
    if math.isinf(request.times[-1]):
        return "it follows learning through finite times only"
    if (request.fields or request.two_time) and len(request.times) > MAX_OWN_NODES:
        return f"it gives fields and two-time functions at up to {MAX_OWN_NODES} times"
    if model.batch:  # its steps are stable at any length, and its effort is bounded
        return None
    model, request = lumped(model, request, lump_size(model, request))
    times, _ = learning_times(model, request.times)
    plan, _ = guess_plan(without_decay(model), request, times)
    if times[-1] / model.alpha > MAX_EPOCHS:
        return f"it follows up to {MAX_EPOCHS:,} epochs (t/alpha) of steps of this size"
    steps = plan.pace.stiffness[-1] / _STABLE_STEP
    if steps > effort.MAX_STEPS:
        return f"it would need about {steps:,.0f} time steps, and its limit is {effort.MAX_STEPS:,}"
    cost = plan.cost(plan.grid(0.1).fine)
    samples = cost.fewest_samples
    if (
        cost.ensemble_time(effort.FEWEST_REPLICAS, samples) > effort.MAX_COST
        or cost.memory(samples) > effort.MEMORY
    ):
        return "each example's history over so long a time is past its limits of work and memory"
    return None
