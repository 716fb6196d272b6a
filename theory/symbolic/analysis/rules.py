"""From a typed rule or metric to its generated code, its breakpoints and its symmetries."""

from dataclasses import replace
from itertools import product, zip_longest

import numpy as np
import sympy as sp

from ...compiler.syntax import quote
from ...errors import InputError
from ...model.expressions import LOSSES
from ...model.rule import Rule
from ..averages import closed_averages
from ..budget import as_input_error
from ..labels import LABELS, by_label, size, with_label
from ..pieces import breakpoints, time_breakpoints, time_shapes, vanishes, vanishes_piecewise
from ..printing import as_formula, as_text
from ..reading import has_real_constants, read, read_rule
from ..roots import poles, roots, switch_arguments
from ..stability.code import code_of, is_odd
from ..stability.rewriting import stable
from ..switches import Expr, absolute, theta, where
from ..variables import R, state_names, x, z
from . import probing
from .losses import closed_loss, loss_by_quadrature

_WITH_NAMED_LOSS = ("hinge", "square")
"""For the other named rules `Rule.loss` is −∫₀ˣ G dx, as stored trajectories have it."""


def analyse_rule(rule: str | None, loss: str | None, zero_labels: bool = False) -> Rule:
    """With `zero_labels`, all that is generated also holds at z = 0."""
    with as_input_error(f"rule: {quote(rule)}" if loss is None else f"loss: {quote(loss)}", "x"):
        expression, typed_loss = read_rule(rule, loss)
        subject = f"rule: {quote(rule)}" if loss is None else f"loss: the gradient of {quote(loss)}"
        found = analysed(expression, subject, zero_labels, is_loss=False)
        if rule in _WITH_NAMED_LOSS:
            typed_loss = read("loss", LOSSES[rule], (x, z))
        if typed_loss is not None:
            code = _code(typed_loss, zero_labels, is_loss=True)
            found = replace(found, loss_formula=as_formula([x, z], code))
        return found.unbound()


def analyse_metric(text: str, zero_labels: bool) -> Rule:
    subject = f"metric: {quote(text)}"
    with as_input_error(subject, "x"):
        return analysed(read("metric", text, (x, z)), subject, zero_labels, is_loss=True)


def analyse_loss(rule: str, zero_labels: bool) -> Rule:
    """−∫₀ˣ G dx for a typed rule, as a function like a metric."""
    force, subject = analyse_rule(rule, None, zero_labels), f"metric: the loss of {quote(rule)}"
    with as_input_error(subject, "x"):
        closed = closed_loss(read_rule(rule, None)[0], zero_labels)
        if closed is not None:
            return analysed(closed, subject, zero_labels, is_loss=True)
    return Rule(
        f"-integral({force.expression}, x)",
        loss_by_quadrature(force),
        force.breakpoint_formula,
        z_breakpoints=force.z_breakpoints,
        sign_only=force.sign_only,
        smooth_in_z=force.smooth_in_z,
        fixed_cuts=force.fixed_cuts,
    )


def analysed(expression: Expr, subject: str, zero_labels: bool, is_loss: bool) -> Rule:
    """Its formulas are bound to a typical state, if they take one."""
    sides = [with_label(expression, label) for label in LABELS]
    if not all(map(has_real_constants, sides)):
        raise InputError(f"{subject} is not finite and real for both signs of z")
    at_zero = [with_label(expression, 0)] if zero_labels else []
    if not all(map(has_real_constants, at_zero)):
        raise InputError(f"{subject} is not finite at z = 0, which is a label of this teacher")
    points, z_points = [breakpoints(side) for side in sides + at_zero], _z_breakpoints(sides)
    moving = any(point.free_symbols for point in z_points)
    uses = state_names(expression)
    found = Rule(
        expression=as_text(expression),
        formula=as_formula([x, z], _code(expression, zero_labels, is_loss)),
        breakpoint_formula=_points_formula(points),
        z_breakpoints=() if moving else tuple(sorted({float(p) for p in z_points if p > 0})),
        z_breakpoint_formula=as_formula([z], z_points) if moving else None,
        time_breakpoints=time_breakpoints(sides),
        time_shapes=time_shapes(expression),
        uses=uses,
        proven_symmetries=_symmetries(expression, zero_labels) if uses else frozenset(),
        odd=not is_loss and (vanishes_piecewise(sides[0] + sides[1].xreplace({x: -x})) or is_odd(sides)),
        sign_only=not any(side.has(size) for side in sides),
        smooth_in_z=not switch_arguments(expression, z),
        fixed_cuts=all(side == points[0] for side in points) and not any(p.has(size) for p in points[0]),
        nonnegative=all(side.is_nonnegative for side in sides + at_zero),
        hebbian_gain=float(sides[0]) if sides[0].is_number and sides[0] + sides[1] == 0 else None,
        degree=None if uses - {"t"} else _degree(sides + at_zero),
    )
    singular = replace(found, breakpoint_formula=_points_formula([poles(side, x) for side in sides]))
    z_poles = [float(pole) for side in sides for pole in poles(side, size) if pole.is_number]
    states = probing.finite_states(found, singular, z_poles, subject)
    rules = [found.at(*state) for state in states]
    jumps = np.concatenate(list(map(probing.jump_points, rules)))
    found = replace(
        found,
        monotone=all(map(probing.is_monotone, rules)),
        jumps=jumps.size > 0,
        jumps_at_zero=0 in jumps,
    )
    averages = closed_averages(sides + at_zero)
    if averages is not None:
        closed = replace(found, averages_formula=averages)
        if all(probing.averages_agree(closed.at(*state)) for state in states):
            return closed
    return found


def _code(expression: Expr, zero_labels: bool, is_loss: bool) -> Expr:
    code = code_of(expression, is_loss)
    if not zero_labels or code == expression:
        return code
    return where(theta(-absolute(z)), stable(with_label(expression, 0)), code)


def _points_formula(points: list[list[Expr]]) -> Expr:
    return as_formula([z], [by_label(*sides) for sides in zip_longest(*points, fillvalue=sp.oo)])


def _z_breakpoints(sides: list[Expr]) -> list[Expr]:
    free_of_x = [
        argument for side in sides for argument in switch_arguments(side, size) if not argument.has(x)
    ]
    return sorted({root for argument in free_of_x for root in roots(argument, size)}, key=sp.default_sort_key)


def _symmetries(expression: Expr, zero_labels: bool) -> frozenset[tuple[int, int, bool]]:
    def holds(x_sign: int, z_sign: int, orthogonal: bool) -> bool:
        G = expression.xreplace({R: sp.S.Zero}) if orthogonal else expression
        if x_sign == z_sign == 1 or not has_real_constants(G):
            return x_sign == z_sign == 1
        return all(
            vanishes_piecewise(
                with_label(G, label) - x_sign * with_label(G, z_sign * label).xreplace({x: x_sign * x})
            )
            for label in (*LABELS, *[0] * zero_labels)
        )

    return frozenset(case for case in product(LABELS, LABELS, (False, True)) if holds(*case))


def _degree(sides: list[Expr]) -> int | None:
    scale = sp.Dummy("scale", positive=True)
    pairs = [(side.xreplace({x: scale * x}), side) for side in sides]
    degrees = (d for d in range(4) if all(vanishes(scaled - scale**d * side) for scaled, side in pairs))
    return next(degrees, None)
