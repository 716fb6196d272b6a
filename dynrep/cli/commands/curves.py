"""`curve`, `simulate` and `compare`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from dynrep.theory import SIMULATION, Array, Curve, DynrepError, Request, Scenario, compile_model

from ... import engines
from ...formats.summaries import curve_table, gap_table
from ...settings import SETTINGS
from ...work import Work
from ..options import read_options, settings
from ..output import Output, result_options, view_options
from ..process import progress_bar, tell
from ..running import computed, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SMALL_BATCH = 0.01
"""The largest batch, as a share of N, for which the simulator is close to the theory's limit."""


@click.command()
@settings(*SETTINGS)
@result_options
@view_options
def curve(**typed: Any) -> None:
    """Predict learning curves from theory.

    A comma list in --method or in any option of the scenario gives one curve per combination. A range,
    FIRST:LAST:COUNT or FIRST:LAST:COUNT:log, stands for its numbers.

    \b
    Examples:
      dynrep curve --rule perceptron --alpha 0.5,1,2 --output-noise 0.2
      dynrep curve --rule logistic --alpha 2 --metric sign,loss
      dynrep curve --loss "max(0, a - x*sign(z))" --let a=0.5,1 --alpha 2
      dynrep curve --rule linear --mode batch --gamma 0.01 --output-noise 0.2 \\
          --alpha 0.1:3:30 --times inf --plot peak.png
      dynrep curve --rule perceptron --alpha inf --times 1:1e4:40:log \\
          --log xy --show Eg,Q --plot power.png
    """
    _deliver(read_options(typed), Output.read(typed), curve_table)


@click.command()
@settings(*SETTINGS, method="simulation")
@result_options
@view_options
def simulate(**typed: Any) -> None:
    """Measure learning curves in simulations.

    A comma list in any option of the scenario gives one curve per combination.

    \b
    Examples:
      dynrep simulate --rule adatron --alpha 2 --output-noise 0.2 -o runs.csv
      dynrep simulate --rule linear --alpha 2 --eta 0.5 --order random,cyclic
    """
    work = read_options(typed, SIMULATION)
    if work.methods != [SIMULATION]:
        tell("Note: simulate ignores --method; compare runs a theory beside the simulation")
    _deliver(replace(work, methods=[SIMULATION]), Output.read(typed), curve_table)


@click.command()
@settings(*SETTINGS)
@result_options
@view_options
def compare(**typed: Any) -> None:
    """Put theory beside simulation.

    The table gives the gaps between them; CSV and JSON give both sides in full.

    \b
    Examples:
      dynrep compare --rule perceptron --alpha 0.5,1,2 --eta 0.5 \\
          --output-noise 0.2 --method large-alpha --plot curves.png
      dynrep compare --rule square --alpha 2 --eta 0.5 --label-noise 0.5
      dynrep compare --rule square --mode batch --step 0.1 --momentum 0.8 \\
          --batch-share 0.2 --alpha 2
      dynrep compare --hidden 2 --rule square --alpha 5,10,inf --t-max 150 \\
          --plot plateau.png
    """
    work = read_options(typed)
    theories = [method for method in work.methods if method != SIMULATION] or ["auto"]
    output = Output.read(typed)
    for scenario in work.scenarios:
        if scenario.batch_size > max(1, _SMALL_BATCH * work.request.n):
            tell(f"Note: {work.prefix(scenario)}{_large_batch_note(scenario, work.request.n)}")
    _deliver(replace(work, methods=[*theories, SIMULATION]), output, gap_table)


def _large_batch_note(scenario: Scenario, n: int) -> str:
    size, advice = scenario.batch_size, "--batch-share, with a finite --alpha"
    if math.isfinite(scenario.alpha):
        advice = f"--mode batch --step {1 / n:.3g} --batch-share {min(size / (scenario.alpha * n), 1):.3g}"
    return (
        f"the theory takes a batch to be far smaller than N, and --batch-size {size} is not small beside "
        f"N = {n}; for batches that grow with N, use {advice}"
    )


def _deliver(work: Work, output: Output, table: Callable[[Sequence[Curve]], str]) -> None:
    with computed(work) as curves:
        output.write_results(curves, table)
        output.draw(lambda: _figure(curves, work.request, output.view))


def _figure(curves: Sequence[Curve], request: Request, view: dict[str, str]) -> "Figure":
    """Theory is solved again at closer times, so that its lines are smooth and the data stay as asked."""
    from ...plots import View, plot, smooth_times

    times, drawn = smooth_times(request.times, log=View.read(**view).is_log("x", False)), list(curves)
    with progress_bar("drawing") as progress:
        for index, coarse in enumerate(curves):
            if coarse.method != SIMULATION and len(times) > len(request.times) == len(coarse.t):
                own = _at_step_ends(coarse.scenario, times, request.times)
                dense = replace(request, times=own, progress=share(progress, index, len(curves)))
                try:
                    drawn[index] = engines.run(coarse.scenario, coarse.method, dense)
                except DynrepError as error:
                    tell(f"Note: a line joins only the output times, since with more of them {error}")
    return plot(drawn, **view)


def _at_step_ends(scenario: Scenario, times: Array, asked: Array) -> Array:
    """Between the ends of finite steps nothing changes, and a line through such times would look ragged."""
    if scenario.step is None:
        return times
    ends = scenario.step * compile_model(scenario).update.steps_by(times)
    return np.union1d(ends[ends > asked[0]], asked)
