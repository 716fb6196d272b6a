"""The large-α approximation (section 7 of the paper)."""

from dataclasses import replace

from dynrep.theory import Estimate, Model, Request

from .closure import Closed, Points
from .engine import refusal, solve_with

__all__ = ["refusal", "run"]


def run(model: Model, request: Request) -> Estimate:
    estimate = solve_with(lambda alpha, resolution: centred, model, request)
    return replace(estimate, q=None, series={})  # there is no saddle point


def centred(points: Points) -> Closed:
    """φ = u − ū, with ū the node's mean."""
    return Closed(points.u - points.spread_out(points.mean(points.u)))
