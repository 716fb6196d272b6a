"""The small language of rules, losses, schedules and numbers: text to a checked syntax tree."""

import ast
import difflib
import keyword
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from .errors import InputError

MAX_LENGTH = 1000
MAX_DEPTH = 40

FUNCTIONS: dict[str, tuple[int, int]] = {  # the least and the most arguments
    **dict.fromkeys(["sgn", "theta", "abs", "sqrt", "exp", "log", "erf", "erfc", "sigmoid", "relu"], (1, 1)),
    **dict.fromkeys(["sin", "cos", "atan", "sinh", "cosh", "tanh"], (1, 1)),
    **dict.fromkeys(["min", "max"], (2, 8)),
    **dict.fromkeys(["clip", "where"], (3, 3)),
}
_SYNONYMS = {
    "sign": "sgn",
    "heaviside": "theta",
    "θ": "theta",
    "step": "theta",
    "ln": "log",
    "arctan": "atan",
}

ARITHMETIC: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_OTHER_KEYWORDS = set(keyword.kwlist) - {"if", "else", "and", "or", "not"}  # lambda, above all

# What a formula holds when it is pasted from a paper.
_TYPOGRAPHY = str.maketrans(
    {"^": "**", "²": "**2", "³": "**3", "≤": "<=", "≥": ">=", "≠": "!=", "π": "pi", "∞": "inf", "÷": "/"}
    | dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("×·⋅∗", "*")
    | dict.fromkeys("\u200b\ufeff", "")
    | {"½": "(1/2)", "¼": "(1/4)", "¾": "(3/4)"}
)


def parse(option: str, text: str, variables: tuple[str, ...]) -> ast.expr:
    """The tree of `text`, which holds only arithmetic, comparisons, `FUNCTIONS` and `variables`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"{option}: expected at most {MAX_LENGTH} characters, got {len(text)}")
    source = " ".join(text.translate(_TYPOGRAPHY).split())
    if not source:
        raise InputError(f"{option}: expected {_expected(variables)}, got an empty text")
    _refuse_foreign_characters(option, source)
    checker = _Checker(option, source, variables)
    for word in set(re.findall(r"\w+", source)) & _OTHER_KEYWORDS:
        checker.check(ast.Name(word), depth=0)
    try:
        tree = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        hint = "; a product needs *, as in 2*x" if "literal" in error.msg else ""
        place = f"character {error.offset or len(source)} of {quote(source)}"
        raise InputError(f"{option}: {error.msg.split('. ')[0]} at {place}{hint}") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError(f"{option}: cannot read {quote(source)}") from None
    checker.check(tree, depth=0)
    return tree


def parse_number(option: str, value: object) -> float:
    """A number, given as one or as text such as `1/2`, `1e-3` or `inf`."""
    if isinstance(value, str):
        try:
            return float(value.translate(_TYPOGRAPHY))
        except ValueError:
            number = constant_value(parse(option, value, ()))
    else:
        try:
            number = None if isinstance(value, bool) else float(value)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            number = None
    if number is None:
        raise InputError(f"{option}: expected a number, got {quote(value)}")
    return number


def parse_count(option: str, value: object, least: int, most: int) -> int:
    """A whole number within bounds. It may be typed as `1e4`."""
    number = value if type(value) is int else parse_number(option, value)
    if not least <= number <= most or number != int(number):
        raise InputError(f"{option}: expected a whole number from {least} to {most:,}, got {quote(value)}")
    return int(number)


def constant_value(node: ast.expr) -> float | None:
    """The value of plain arithmetic on numbers: NaN if it has none, and None for any other tree."""
    function: Callable[..., Any]
    operands: list[ast.expr]
    match node:
        case ast.Constant(value=int() | float() as number):
            function, operands = lambda: number, []
        case ast.Name(id="pi"):
            return math.pi
        case ast.BinOp(left=left, op=op, right=right) if type(op) in ARITHMETIC:
            function, operands = ARITHMETIC[type(op)], [left, right]
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in ARITHMETIC:
            function, operands = ARITHMETIC[type(sign)], [operand]
        case ast.Call(func=ast.Name(id="sqrt" | "exp" | "log" as name)):
            function, operands = getattr(math, name), node.args
        case _:
            return None
    values = [constant_value(operand) for operand in operands]
    try:
        return None if None in values else float(function(*values))
    except (ArithmeticError, ValueError, TypeError):  # TypeError: the value is complex
        return math.nan


def quote(value: object) -> str:
    """A user's value, short enough for a one-line message."""
    if isinstance(value, int) and abs(value) > 10**50:
        return "a huge number"
    shown = repr(value) if isinstance(value, str) else " ".join(str(value).split())
    return shown if len(shown) <= 70 else f"{shown[:67]}..."


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The clause "; did you mean 'x'?" if a choice is close to `word`, else nothing."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0.7)
    return f"; did you mean {close[0]!r}?" if close else ""


def _expected(variables: tuple[str, ...]) -> str:
    return f"an expression in {' and '.join(variables)}" if variables else "a number"


def _refuse_foreign_characters(option: str, source: str) -> None:
    # Python would drop what follows a #, and read a superscript letter as part of a name.
    for place, character in enumerate(source, 1):
        if character in "#\\" or unicodedata.decomposition(character).startswith("<super>"):
            raise InputError(f"{option}: unexpected {character!r} at character {place} of {quote(source)}")


class _Checker:
    def __init__(self, option: str, source: str, variables: tuple[str, ...]) -> None:
        self.option, self.source, self.variables = option, source, variables

    def fault(self, what: str, advice: str = "") -> InputError:
        return InputError(f"{self.option}: {what} in {quote(self.source)}{advice}")

    def check(self, node: ast.expr, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.fault(f"more than {MAX_DEPTH} nested operations")
        for child in self.children(node):
            self.check(child, depth + 1)
        value = constant_value(node)
        if value is not None and not math.isfinite(value):
            raise self.fault(f"{quote(ast.get_source_segment(self.source, node))} is not a finite number")

    def children(self, node: ast.expr) -> list[ast.expr]:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return []
            case ast.Name(id=name) if name in (*self.variables, "pi"):
                return []
            case ast.Name(id=name):
                raise self.fault(f"unknown symbol {quote(name)}", f"; expected {_expected(self.variables)}")
            case ast.BinOp() if type(node.op) in ARITHMETIC:
                return [node.left, node.right]
            case ast.UnaryOp() if not isinstance(node.op, ast.Invert):
                return [node.operand]
            case ast.Compare() if all(isinstance(op, _COMPARISONS) for op in node.ops):
                return [node.left, *node.comparators]
            case ast.BoolOp():
                return node.values
            case ast.IfExp():
                return [node.test, node.body, node.orelse]
            case ast.Call(func=ast.Name() as function, keywords=[]):
                function.id = self.function_name(function.id, len(node.args))
                return node.args
            case ast.Tuple():
                raise self.fault("unexpected comma", "; decimals take a point, as in 0.5")
        part = ast.get_source_segment(self.source, node)
        raise self.fault(f"{quote(part)} is not allowed", f"; expected {_expected(self.variables)}")

    def function_name(self, typed: str, count: int) -> str:
        name = _SYNONYMS.get(typed.lower(), typed.lower())
        if name in (*self.variables, "pi"):
            raise self.fault(f"a product needs *, as in {name}*(...),")
        if name not in FUNCTIONS:
            advice = suggestion(name, [*FUNCTIONS, *_SYNONYMS]) or f"; expected one of {', '.join(FUNCTIONS)}"
            raise self.fault(f"unknown function {quote(typed)}", advice)
        least, most = FUNCTIONS[name]
        if not least <= count <= most:
            expected = least if least == most else f"{least} to {most}"
            raise self.fault(f"{typed} takes {expected} argument{'s' * (most > 1)}, not {count},")
        return name
