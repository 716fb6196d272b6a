"""Where batch learning of a convex loss ends.

Each field is x = h + νG(x, z), with h normal about Ry with variance Δ. R, Δ and ν solve W = γR,
V = γQ and Δ = αν²Z.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import root

from dynrep.theory import Array, ComputationError, Estimate, NotCovered, PerceptronModel, Probe, Request

from ..shared.averages import fresh_averages
from ..shared.outputs import estimate_of, fresh_estimate
from ..shared.refinement import EXACT_TOL, refine_uniformly
from .cavity import Settled, Wrong, settled_snapshot

_LARGEST_ALPHA = 1e13
"""Stands for α = ∞, where Δ = 0. It leaves Eg at about 1e-7."""
_LEAST_DECAY = 1e-10
"""Stands for γ = 0, once the solution has been seen to settle on the way there."""
_ON_THE_TEACHER = 10.0
"""Past this asinh(R/√Δ), Eg is under 3e-5. A rule that can match the teacher soon loses Δ to rounding."""


def refusal(model: PerceptronModel, request: Request) -> str | None:
    if not model.update.batch:
        return "on-line weights never come to rest, and their jitter is known only for the Hebbian rule"
    if not model.rule.monotone:
        return "the loss is not convex, so where learning ends depends on its path"
    if not model.update.schedule.constant:
        return "an end state needs a constant, positive rate"
    if model.update.gamma == 0 and _zero_is_best(model):
        return "J = 0 has the least loss, as has any J that makes no error, so the end depends on the path"
    return None


def run(model: PerceptronModel, request: Request) -> Estimate:
    model = replace(model, alpha=min(model.alpha, _LARGEST_ALPHA))
    if _zero_is_best(model):
        events = {"J = 0, which has no direction and counts as an error of ½": np.inf}
        return fresh_estimate(
            model, np.zeros(1), np.zeros((1, 1)), np.zeros(1), request.fields, np.zeros(1), events=events
        )
    gamma, unknowns, trend = _follow_decay(model)
    short_of_target, model = gamma > model.update.gamma, model.with_update(gamma=gamma)

    def at_level(level: int) -> Estimate:
        order = (6, 8, 12, 20)[level]
        # Where one decay stands for a smaller one, the error estimate takes in the effect of doubling it.
        solution = _solve(model, unknowns, order) if level else unknowns + short_of_target * np.log(2) * trend
        if solution is None:
            raise ComputationError("stationary: the end state's equations lost their root on refinement")
        return _observe(model, request, *_decode(solution), order)

    levels = map(at_level, range(2 if short_of_target else 4))
    return refine_uniformly(levels, model.metric, min(request.tol, 10 * EXACT_TOL))


def _zero_is_best(model: PerceptronModel) -> bool:
    """Whether x = 0 minimises every example's loss, as for the Perceptron and AdaTron."""
    z = model.nodes(16).z
    return bool(np.all(model.rule(1e-200, z) <= 1e-100) and np.all(model.rule(-1e-200, z) >= -1e-100))


def _follow_decay(model: PerceptronModel) -> tuple[float, Array, Array]:
    """Solve at a strong decay, where the rule is nearly linear, and follow the root down to the model's.

    Returns the decay that was reached, which is larger only if the root no longer depends on it; the
    root; and its change per unit of log γ.
    """
    gamma, ratio = max(model.update.gamma, 2.0), 0.02
    target = model.update.gamma or _LEAST_DECAY
    unknowns = _solve(model.with_update(gamma=gamma), _iterated_guess(model.with_update(gamma=gamma)))
    trend = np.zeros(3)
    while unknowns is not None and gamma > target and ratio < 0.95:
        lower = max(gamma * ratio, target)
        found = _solve(model.with_update(gamma=lower), unknowns + trend * np.log(lower / gamma))
        if found is None:
            ratio **= 0.5
        else:
            trend, unknowns, gamma = (found - unknowns) / np.log(lower / gamma), found, lower
            if gamma < 1e-4 and abs(unknowns[0]) > _ON_THE_TEACHER and np.abs(trend[1:]).max() < 0.01:
                return gamma, unknowns, trend
    if model.update.gamma == 0 and unknowns is not None and gamma < 1e-4 and trend[2] < -0.01:
        cause = (
            "grow for ever"
            if trend[1] < -0.01
            else "end wherever their start leads, for many J share the least loss"
        )
        raise NotCovered(
            f"times: no unique end state exists: without decay the weights {cause}; set gamma > 0"
        )
    if unknowns is None or gamma > target:
        raise ComputationError(f"stationary: found no end state with J ≠ 0 at gamma ≤ {gamma:.3g}")
    return gamma, unknowns, trend


def _decode(unknowns: Array) -> tuple[float, float, float]:
    """R, Δ and ν from asinh(R/√Δ), log √Q and log ν."""
    slant, log_length, log_nu = np.clip(unknowns, -70, 70)
    length = np.exp(log_length)
    return length * np.tanh(slant), (length / np.cosh(slant)) ** 2, np.exp(log_nu)


def _targets(model: PerceptronModel, unknowns: Array, order: int) -> Array:
    """The unknowns again, each from its own equation."""
    R, Delta, nu = _decode(unknowns)
    settled = Settled(model.rule, nu)
    probe = Probe(model.rule, settled.cuts, 0.0, np.array([R]), Delta, 0.0)
    (W,), d, Z, *_ = fresh_averages(settled, model, R, Delta, 0.0, order, probe)
    stiffness = max(model.update.gamma - d / Delta, 1e-300)  # V = γQ says that this is 1/(αν)
    R += (W - model.update.gamma * R) / stiffness
    Delta = max(Z, 1e-300) / (model.alpha * stiffness**2)
    return np.array([np.arcsinh(R / Delta**0.5), np.log(R * R + Delta) / 2, -np.log(model.alpha * stiffness)])


def _iterated_guess(model: PerceptronModel) -> Array:
    unknowns = np.array([0.5, -np.log(model.update.gamma), -np.log(model.alpha * model.update.gamma)])
    for _ in range(3):
        unknowns = _targets(model, unknowns, 4)
    return unknowns


def _solve(model: PerceptronModel, guess: Array, order: int = 6) -> Array | None:
    # The search runs about (1, 1, 1), since the solver's steps and tolerance are relative.
    def residual(shifted: Array) -> Array:
        return _targets(model, shifted - 1 + guess, order) - (shifted - 1 + guess)

    with np.errstate(all="ignore"):
        found = root(residual, np.ones(3), options={"xtol": 1e-8, "eps": 1e-16, "factor": 1.0, "maxfev": 80})
    return found.x - 1 + guess if np.abs(found.fun).max() < 1e-6 else None


def _observe(
    model: PerceptronModel, request: Request, R: float, Delta: float, nu: float, order: int
) -> Estimate:
    settled = Settled(model.rule, nu)
    probe = Probe(model.rule, Wrong(settled).cuts, 0.0, np.array([R]), Delta, 0.0)
    Et = fresh_averages(Wrong(settled), model, R, Delta, 0.0, order, probe).Z
    Eg = model.generalisation_error(np.array([R]), np.array([Delta]))
    snapshots = [settled_snapshot(model, settled, R, Delta)] if request.fields else []
    Q = np.array([R * R + Delta])
    return estimate_of(Q, np.array([R]), Eg, np.array([Et]), q=np.ones(1), snapshots=snapshots)
