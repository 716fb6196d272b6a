"""From a typed rule or learning rate to its generated code, its breakpoints and its symmetries."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import sympy as sp

from ..compiler.syntax import quote
from ..errors import InputError
from ..model.rule import Rule
from ..model.schedule import Schedule
from . import probing
from .averages import closed_averages
from .budget import OverBudget, work_budget
from .labels import LABELS, by_label, size, with_label
from .pieces import breakpoints, vanishes, vanishes_piecewise
from .printing import as_formula, as_text
from .reading import has_real_constants, read, read_rule, t, x, z
from .roots import MAX_ROOTS, Unlocatable, coefficients, degree_bound, poles, roots, switch_arguments
from .stability.code import code_of, is_odd
from .switches import Expr, exact


def analyse_rule(rule: str | None, loss: str | None) -> Rule:
    with _as_input_error(f"rule: {quote(rule)}" if loss is None else f"loss: {quote(loss)}", "x"):
        return _analysed_rule(rule, loss)


def analyse_schedule(text: str) -> Schedule:
    with _as_input_error(f"eta: {quote(text)}", "t"):
        expression = read("eta", text, (t,))
        if expression.is_number:
            if expression.is_negative:
                raise InputError(f"eta: expected a rate of at least 0, got {quote(text)}")
            return Schedule(float(expression))
        expression = expression.replace(lambda part: part.is_Add and degree_bound(part, t) == 2, _factored)
        schedule = Schedule(1.0, as_formula([t, z], expression), text=text)
    schedule.check(0.0)
    return schedule


def _factored(quadratic: Expr) -> Expr:
    """A quadratic in t, written so that no large terms cancel, in its value or in its bounds."""
    constant, linear, square = coefficients(exact(quadratic), t, 2)
    if square == 0 or linear == 0:
        return quadratic
    vertex = -linear / (2 * square)
    gap = vertex**2 - constant / square
    if not gap.is_positive:
        return square * (t - vertex) ** 2 - square * gap
    far = (vertex + sp.sign(vertex) * sp.sqrt(gap.evalf())).evalf()
    return sp.Mul(square, t - far, t - constant / square / far)


@contextmanager
def _as_input_error(subject: str, variable: str) -> Iterator[None]:
    """Report an expression that defeats the analysis as bad input."""
    try:
        with work_budget(), np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except OverBudget:
        raise InputError(f"{subject} is too intricate to analyse; write it more simply") from None
    except Unlocatable:
        raise InputError(
            f"{subject} switches branch at more than {MAX_ROOTS} points, or at points without a formula; "
            f"write its conditions as linear or quadratic in {variable}"
        ) from None
    except (ArithmeticError, NotImplementedError, RecursionError, TypeError, ValueError) as error:
        # SymPy has no error of its own for a part that turns out complex, undefined or enormous.
        raise InputError(f"{subject} cannot be analysed; is every part of it finite and real?") from error


def _analysed_rule(rule: str | None, loss: str | None) -> Rule:
    expression, typed_loss = read_rule(rule, loss)
    subject = f"rule: {quote(rule)}" if loss is None else f"loss: the gradient of {quote(loss)}"
    sides = [with_label(expression, label) for label in LABELS]
    if not all(map(has_real_constants, sides)):
        raise InputError(f"{subject} is not finite and real for both signs of z")
    analysed = Rule(
        expression=as_text(expression),
        formula=as_formula([x, z], code_of(expression)),
        loss_formula=None if typed_loss is None else as_formula([x, z], code_of(typed_loss, is_loss=True)),
        breakpoint_formula=_points_formula([breakpoints(side) for side in sides]),
        averages_formula=None,
        z_breakpoints=_z_breakpoints(sides),
        odd=vanishes_piecewise(sides[0] + sides[1].xreplace({x: -x})) or is_odd(sides),
        sign_only=not any(side.has(size) for side in sides),
        hebbian_gain=float(sides[0]) if sides[0].is_number and sides[0] + sides[1] == 0 else None,
        degree=_degree(sides),
    )
    singular = replace(analysed, breakpoint_formula=_points_formula([poles(side, x) for side in sides]))
    z_poles = [float(pole) for side in sides for pole in poles(side, size) if pole.is_number]
    probing.require_finite(analysed, singular.breakpoints, z_poles, subject)
    jumps = probing.jump_points(analysed)
    analysed = replace(
        analysed, monotone=probing.is_monotone(analysed), jumps=jumps.size > 0, jumps_at_zero=0 in jumps
    )
    averages = closed_averages(sides)
    if averages is not None:
        closed = replace(analysed, averages_formula=averages)
        if probing.averages_agree(closed):
            return closed
    return analysed


def _points_formula(points: list[list[Expr]]) -> Expr:
    return as_formula([z], [by_label(*pair) for pair in zip_longest(*points, fillvalue=sp.oo)])


def _z_breakpoints(sides: list[Expr]) -> tuple[float, ...]:
    free_of_x = [
        argument for side in sides for argument in switch_arguments(side, size) if not argument.has(x)
    ]
    found = {float(root) for argument in free_of_x for root in roots(argument, size)}
    return tuple(sorted(point for point in found if point > 0))


def _degree(sides: list[Expr]) -> int | None:
    scale = sp.Dummy("scale", positive=True)
    pairs = [(side.xreplace({x: scale * x}), side) for side in sides]
    degrees = (d for d in range(4) if all(vanishes(scaled - scale**d * side) for scaled, side in pairs))
    return next(degrees, None)
