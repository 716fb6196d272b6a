"""`tune`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

import dynrep
from dynrep.theory import REQUEST_SETTINGS, SCENARIO_SETTINGS, Progress, Scenario

from ...formats.documents import to_json, tunings_document
from ...formats.summaries import curve_table
from ...lists import read_bounds
from ...settings import T_MAX, TUNING_BOUNDS
from ..options import read_options, settings
from ..output import Output, output_options
from ..process import tell
from ..running import attempted, label

if TYPE_CHECKING:
    from ...tuning import Tuning

_DEFAULT_BOUNDS = ",".join(f"{name}={low:g}:{high:g}" for name, (low, high) in TUNING_BOUNDS.items())


@click.command()
@click.option(
    "--over", default="t", show_default=True, metavar="LIST", help="Any of t, gamma, eta and --let's names."
)
@click.option(
    "--bounds",
    multiple=True,
    metavar="NAME=LOW:HIGH",
    help=f"[default: {_DEFAULT_BOUNDS}; a constant's value times 0.1 to 10]",
)
@settings(*SCENARIO_SETTINGS, "t_max", "method", *REQUEST_SETTINGS)
@output_options()
def tune(over: str, bounds: Sequence[str], **typed: Any) -> None:
    """Find the best stopping time, decay, rate or constant.

    The best is the least Eg at --t-max, or at any time up to it when t is tuned.

    \b
    Examples:
      dynrep tune --rule linear --mode batch --alpha 2 --output-noise 0.2 \\
          --t-max 20 --over t
      dynrep tune --rule hebbian --alpha 1,2 --over gamma --bounds gamma=0:2
      dynrep tune --rule "z - x" --alpha inf --label-noise 0.5 \\
          --eta "a/(1+t)" --let a=1 --over a
    """
    t_max = T_MAX if typed["t_max"] is None else typed["t_max"]
    endless = str(t_max).strip().lower() in ("inf", "infinity")
    work = read_options(typed | ({"t_max": None, "times": "inf"} if endless else {}))
    output, ranges = Output.read(typed), read_bounds(bounds)
    accuracy = {name: getattr(work.request, name) for name in REQUEST_SETTINGS}

    def search(scenario: Scenario, method: str, progress: Progress) -> Iterator[tuple[str, "Tuning"]]:
        tuning = dynrep.tune(scenario, over, t_max, ranges, method, progress, **accuracy)
        yield label(work, scenario, method), tuning

    with attempted(work, search, "tuning") as found:
        if output.format == "json":
            output.write(to_json(tunings_document([tuning for _, tuning in found])))
        else:
            output.write_results([tuning.curve for _, tuning in found], curve_table)
        for who, tuning in found:
            for line in [*tuning.findings(), *tuning.curve.notes]:
                tell(who + line)
