"""The large-α approximation (section 7 of the paper)."""

from dataclasses import replace

from dynrep.theory import Estimate, PerceptronModel, Request

from .closure import Closed, Points
from .engine import refusal, solve_with

__all__ = ["refusal", "run"]


def run(model: PerceptronModel, request: Request) -> Estimate:
    estimate = solve_with(lambda alpha, resolution: centred, model, request)
    # There is no saddle point, and so no q.
    return replace(estimate, values={name: estimate.values[name] for name in estimate.errors}, series={})


def centred(points: Points) -> Closed:
    """φ = u − ū, with ū the node's mean."""
    return Closed(points.u - points.spread_out(points.mean(points.u)))
