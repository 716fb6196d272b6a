"""`derive`."""

from typing import Any

import click

import dynrep
from dynrep.theory import SCENARIO_SETTINGS

from ...formats.documents import derivation_document, to_json
from ..options import settings
from ..output import Output, output_options

_FORMATS = ("text", "latex", "python", "json")


@click.command()
@settings(*SCENARIO_SETTINGS)
@output_options(_FORMATS)
def derive(**typed: Any) -> None:
    """Derive the equations of a rule.

    These are the laws for Q and R, the equations at alpha = inf, and any closed form. The options
    take no lists here, and --alpha may be left out.

    \b
    Examples:
      dynrep derive --rule perceptron
      dynrep derive --loss "(sign(z) - x)^2/2" -o linear.tex
      dynrep derive --rule square --teacher "tanh(y)" --bias-eta 1
    """
    output = Output.read(typed, _FORMATS)
    given = {name: typed[name] for name in SCENARIO_SETTINGS if typed[name] is not None}
    given["let"] = ",".join(given.get("let", ()))
    derivation = dynrep.derive(**given)
    if output.format == "json":
        output.write(to_json(derivation_document(derivation)))
    else:
        output.write(derivation.render(output.format).rstrip("\n") + "\n")
