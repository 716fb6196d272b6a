"""On-line learning by very many small steps, which is what large mini-batches amount to.

At fixed ∫η dt the curves depend smoothly on the size of a step, and size 0 is batch learning. So we solve
with steps that are `lump` times larger and fewer, and interpolate between that and batch learning.
Where batch learning is no guide, we extrapolate from two sizes.
"""

from dataclasses import replace

import numpy as np

from dynrep.theory import Array, Estimate, Model, Request

from .clock import learning_times
from .direct import solve_directly
from .estimate import overlap
from .plan import guess_plan

_LUMPED_EPOCHS = 60  # few enough for a time step to resolve an epoch
_LARGEST_KICK = 0.15  # relative to the fields
_LEAST_LUMP = 3.0
_FAR_FROM_BATCH = 1.0  # in ln Q


def lump_size(model: Model, request: Request) -> float:
    """How many presentations to merge into one; 1 if the job is better solved as it stands."""
    wanted = float(request.times[-1]) / model.alpha / _LUMPED_EPOCHS
    if model.batch or wanted < _LEAST_LUMP:
        return 1.0
    plan, _ = guess_plan(model, request, learning_times(model, request.times)[0])
    lump = min(wanted, _LARGEST_KICK / max(plan.pace.kick, 1e-300))
    return lump if lump >= _LEAST_LUMP else 1.0


def lumped(model: Model, request: Request, lump: float) -> tuple[Model, Request]:
    return replace(model, schedule=model.schedule.slowed(1 / lump)), request.at(request.times / lump)


def solve_by_lumps(model: Model, request: Request, lump: float) -> Estimate:
    share = 1 / lump
    # Stuck fields are wrong for a share of the time that depends on the order, however small the steps.
    tends_to_batch = model.order == "random" or not model.rule.jumps
    tol = min(request.tol * max(lump / 4, 1), 0.1) if tends_to_batch else request.tol
    near = solve_directly(*lumped(model, _stage(request, 0, tol), lump)).with_clock_scaled(lump)
    if tends_to_batch:
        batch = solve_directly(replace(model, order="batch"), _stage(request, 1, 0.8 * request.tol))
        if len(batch.Q) == len(near.Q) and (model.rule.degree == 1 or _close(batch.Q, near.Q)):
            # The error allows for a dependence on the square root of the step's size.
            return _blend(model, batch, near, share, 0.6 * (np.sqrt(share) - share))
    far = solve_directly(*lumped(model, _stage(request, 2, tol), 2 * lump)).with_clock_scaled(2 * lump)
    return _blend(model, near, far, share - 1, 0.5)


def _stage(request: Request, stage: int, tol: float) -> Request:
    return replace(request, tol=tol, progress=lambda done: request.progress((stage + done) / 3))


def _close(Q: Array, other: Array) -> bool:
    return bool(np.all(np.maximum(Q, other) <= np.exp(_FAR_FROM_BATCH) * np.minimum(Q, other)))


def _blend(model: Model, main: Estimate, other: Estimate, share: float, doubt: float) -> Estimate:
    """main + share·(other − main), with `doubt` times the difference added to the errors."""
    count = min(len(main.Q), len(other.Q))

    def mix(values: list[Array], errors: list[Array]) -> tuple[Array, Array]:
        gap = values[1][:count] - values[0][:count]
        error = abs(1 - share) * errors[0][:count] + abs(share) * errors[1][:count] + doubt * np.abs(gap)
        return values[0][:count] + share * gap, error

    Eg, Eg_err = mix([main.Eg, other.Eg], [main.Eg_err, other.Eg_err])
    Et, Et_err = mix([main.Et, other.Et], [main.Et_err, other.Et_err])
    sizes = [np.sqrt(np.maximum(each.Q, 1e-300)) for each in (main, other)]
    relative = [each.Q_err / (2 * size**2) for each, size in zip((main, other), sizes, strict=True)]
    if model.rule.degree == 1:  # |J| changes exponentially, at a rate that depends on the step
        logarithm, error = mix([np.log(size) for size in sizes], relative)
        size = np.exp(logarithm)
        error = size * np.expm1(np.minimum(error, 50))
    else:  # |J| may settle at the size of a step
        size, error = mix(sizes, [part * size for part, size in zip(relative, sizes, strict=True)])
    size, Eg = np.where(main.Q[:count] > 0, np.maximum(size, 0), 0.0), np.clip(Eg, 0, 1)
    Q, Q_err = size**2, error * (2 * size + error)
    R, R_err = overlap(Q, Q_err, Eg, Eg_err)
    return replace(
        main,
        Q=Q,
        Q_err=Q_err,
        R=R,
        R_err=R_err,
        Eg=Eg,
        Eg_err=Eg_err,
        Et=np.clip(Et, 0, 1),
        Et_err=Et_err,
        snapshots=main.snapshots[:count],
        two_time=main.two_time if count == len(main.Q) else None,
        diverged_at=main.diverged_at if count == len(main.Q) else other.diverged_at,
    )
