"""From a typed teacher to its generated code and the functions that mark its jumps."""

from dataclasses import replace

import numpy as np
import sympy as sp

from ...compiler.syntax import quote
from ...errors import InputError
from ...model.expressions import FIELDS, field_count
from ...model.teachers.typed import TeacherFunction
from ...numerics.arrays import Array, Indices
from ...numerics.lines import REACH, sign_changes
from ...numerics.quadrature import scattered
from ..budget import as_input_error
from ..printing import as_formula, as_text
from ..reading import read
from ..roots import MAX_ROOTS, Unlocatable, pole_arguments
from ..stability.rewriting import stable
from ..switches import SWITCHES, Expr
from . import probing

y = sp.Symbol("y", real=True)
_FIELDS = sp.symbols(FIELDS, real=True)
_LINES, _POINTS = 8, 4000
"""A teacher is probed along so many lines in the direction of each field, at so many points."""


def read_teacher(text: str) -> tuple[Expr, tuple[Expr, ...]]:
    """The clean label and its fields."""
    expression, count = read("teacher", text, (y, *_FIELDS)), field_count(text)
    return (expression.xreplace({_FIELDS[0]: y}), (y,)) if count == 1 else (expression, _FIELDS[:count])


def analyse_teacher(text: str) -> TeacherFunction:
    subject = f"teacher: {quote(text)}"
    with as_input_error(subject, "y"):
        expression, fields = read_teacher(text)
        marks = [switch.args[0] for switch in expression.atoms(*SWITCHES)]
        marks += [argument for field in fields for argument in pole_arguments(expression, field)]
        marks += [power.base for power in expression.atoms(sp.Pow) if not power.exp.is_Integer]
        code = as_formula(fields, stable(expression))
        own = TeacherFunction(as_text(expression), len(fields), code, as_formula(fields, _factors(marks)))
        for axis in range(len(fields)):
            _check_along(own, axis, subject)
        # A factor of the label may vanish on a whole plane, which no line in that plane would find.
        switches = as_formula(fields, _factors([*marks, expression]))
        return replace(own, switches=switches, has_zeros=not own(scattered(len(fields))).all())


def _factors(expressions: list[Expr]) -> list[Expr]:
    found = {
        factor.base if factor.is_Pow and factor.exp.is_number else factor
        for expression in expressions
        for factor in sp.Mul.make_args(expression)
    }
    return sorted((factor for factor in found if factor.free_symbols), key=sp.default_sort_key)


def _check_along(function: TeacherFunction, axis: int, subject: str) -> None:
    """Refuse a label that is undefined, unbounded near a point, or too large to average."""
    origins = scattered(function.fields)[:, :_LINES] / 2

    def fields(line: Indices, u: Array) -> Array:
        return np.array(np.broadcast_arrays(*origins[:axis, line], u + 0 * line, *origins[axis + 1 :, line]))

    def refuse(bad: np.ndarray, points: Array, place: str) -> None:
        if bad.any():
            point = min(points[:, bad].T, key=lambda point: abs(abs(point[axis]) - 1)).round(9) + 0.0
            names = FIELDS if function.fields > 1 else ("y",)
            at = ", ".join(f"{name} = {value:.3g}" for name, value in zip(names, point, strict=False))
            raise InputError(f"{subject} is not finite {place} {at}")

    def switches(line: Indices, u: Array) -> Array:
        return np.stack(np.broadcast_arrays(u + 0 * line, *function.switches(*fields(line, u))), axis=-1)

    u = np.linspace(-REACH, REACH, _POINTS)
    points = fields(np.arange(_LINES)[:, None], u)
    values = function(points)
    refuse(~np.isfinite(values), points, "at")
    line, roots = sign_changes(switches, _LINES, _POINTS)
    if max(len(np.unique(roots[line == one].round(9))) for one in range(_LINES)) > MAX_ROOTS + 1:  # and 0
        raise Unlocatable
    for near, far in (1e-13, 1e-7), (-1e-13, -1e-7):
        bad = probing.blows_up(function(fields(line, roots + near)), function(fields(line, roots + far)))
        refuse(bad, fields(line, roots), "near")
    probing.require_mean_square(values, u, subject)
