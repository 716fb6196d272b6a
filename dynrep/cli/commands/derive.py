"""`derive`."""

from typing import Any

import click

import dynrep

from ...formats.documents import derivation_document, to_json
from ..options import settings
from ..output import Output, output_options

_FORMATS = ("text", "latex", "python", "json")


@click.command()
@settings("rule", "loss")
@output_options(_FORMATS)
def derive(**typed: Any) -> None:
    """Derive the equations of a rule.

    These are the laws for Q and R, the equations at alpha = inf, and any closed form.

    \b
    Examples:
      dynrep derive --rule perceptron
      dynrep derive --loss "(sign(z) - x)^2/2" -o linear.tex
    """
    output = Output.read(typed, _FORMATS)
    derivation = dynrep.derive(rule=typed["rule"], loss=typed["loss"])
    if output.format == "json":
        output.write(to_json(derivation_document(derivation)))
    else:
        output.write(derivation.render(output.format).rstrip("\n") + "\n")
