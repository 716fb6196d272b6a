"""Dynamical mean-field theory: the exact learning curves of any rule. docs/dmft.md has the mathematics."""

from dynrep.theory import Estimate, Model, Request

from .direct import solve_directly
from .limits import refusal
from .small_steps import lump_size, solve_by_lumps

__all__ = ["refusal", "run"]


def run(model: Model, request: Request) -> Estimate:
    """The learning curves as N → ∞."""
    lump = lump_size(model, request)
    return solve_directly(model, request) if lump == 1 else solve_by_lumps(model, request, lump)
