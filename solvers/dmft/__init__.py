"""Dynamical mean-field theory: the exact learning curves of any rule. docs/dmft.md has the mathematics."""

from dynrep.theory import Estimate, Model, NotCovered, Request

from .direct import solve_directly
from .limits import beyond_limits
from .runaway import until_divergence
from .small_steps import lump_size, solve_by_lumps


def refusal(model: Model, request: Request) -> str | None:
    reason = beyond_limits(model, request)
    shorter = until_divergence(model, request) if reason else None
    return reason if shorter is None else beyond_limits(model, shorter) and reason


def run(model: Model, request: Request) -> Estimate:
    """The learning curves as N → ∞."""
    shorter = until_divergence(model, request)
    reason = shorter and beyond_limits(model, request)
    if not (shorter and reason):
        return _solve(model, request)
    estimate = _solve(model, shorter)
    if estimate.diverged_at is None:
        raise NotCovered(f"dmft cannot do this job: {reason}; use method gaussian (an approximation)")
    return estimate


def _solve(model: Model, request: Request) -> Estimate:
    lump = lump_size(model, request)
    return solve_directly(model, request) if lump == 1 else solve_by_lumps(model, request, lump)
