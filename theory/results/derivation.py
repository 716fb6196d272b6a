"""What SymPy derives for a rule, ready to be shown as text, LaTeX, Python or JSON."""

from dataclasses import asdict, dataclass
from typing import Any, cast

from ..compiler.generated import derived
from ..compiler.syntax import quote
from ..errors import InputError
from ..model.expressions import checked_rule


@dataclass(frozen=True)
class Equation:
    name: str
    text: str
    """The right-hand side, as text that reads like a typed rule."""
    latex: str
    """Both sides."""


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    equations: tuple[Equation, ...]
    python: str


@dataclass(frozen=True)
class Derivation:
    rule: str
    properties: dict[str, Any]
    """The rule's breakpoints and symmetries."""
    sections: tuple[Section, ...]
    preamble: str
    """The imports and definitions that the sections' Python needs."""

    def render(self, format: str = "text") -> str:
        """As "text", as a whole "latex" document, or as a "python" module."""
        renderers = {"text": self.__str__, "latex": self._latex, "python": self._python}
        if format not in renderers:
            raise InputError(f"format: expected {' or '.join(renderers)}, got {quote(format)}")
        return renderers[format]()

    def as_dict(self) -> dict[str, Any]:
        sections = [
            asdict(section) | {"equations": list(map(asdict, section.equations))} for section in self.sections
        ]
        return {"rule": self.rule, "properties": self.properties, "sections": sections}

    def __str__(self) -> str:
        blocks = [
            "\n".join([section.title, *(f"    {line.name} = {line.text}" for line in section.equations)])
            for section in self.sections
        ]
        facts = [
            f"    {name.replace('_', ' ')}: {_in_words(value)}" for name, value in self.properties.items()
        ]
        return "\n\n".join(["\n".join([blocks[0], *facts]), *blocks[1:]]) + "\n"

    def _latex(self) -> str:
        lines = [r"\documentclass{article}", r"\usepackage{amsmath}", r"\usepackage{graphicx}"]
        lines += [r"\usepackage[margin=2cm]{geometry}", _FIT, r"\begin{document}"]
        for section in self.sections:
            lines += ["", rf"\subsection*{{{section.title}}}"]
            lines += [rf"\[ \fit{{{equation.latex}}} \]" for equation in section.equations]
        return "\n".join([*lines, "", r"\end{document}", ""])

    def _python(self) -> str:
        blocks = [f"# {section.title}\n{section.python}" for section in self.sections]
        return "\n\n".join([self.preamble, *blocks, _MAIN])


def derive(rule: str | None = None, *, loss: str | None = None) -> Derivation:
    """The macroscopic laws, the equations at α = ∞ and any closed forms, for a rule or a loss."""
    return cast(Derivation, derived("equations.report", "derivation", *checked_rule(rule, loss, ())))


def _in_words(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "yes" if value else "no"


# Shrinks an equation that is wider than the page.
_FIT = r"""\newcommand{\fit}[1]{%
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{$\displaystyle #1$}}"""

_MAIN = """if __name__ == "__main__":
    Q, R = 1.0, 0.5
    V, W, Z = infinite_averages(Q, R, lam=0.2, Sigma=0.0)
    print("At alpha = inf, Q = 1, R = 0.5, lambda = 0.2, eta = 1 and gamma = 0:")
    print("(dQ/dt, dR/dt) =", *online_laws(Q, R, V, W, Z, eta=1.0, gamma=0.0))
"""
