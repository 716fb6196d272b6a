"""`trajectory`."""

from typing import Any

import click

import dynrep
from dynrep.theory import SCENARIO_SETTINGS, Kind, Setting

from ...formats.summaries import trajectory_table
from ...work import minding_commas
from ..options import option, read_options, settings
from ..output import Output, result_options
from ..process import progress_bar


@click.command()
@settings(*SCENARIO_SETTINGS, "t_max", "n", "seed", "threads", t_max=200, n=16)
@option("t_min", Setting(0, Kind("number"), "Leave out the path before this time, to see its end."))
@result_options
def trajectory(**typed: Any) -> None:
    """Follow the weights of one small run.

    The plot shows them in the plane of their two main directions, over the training loss. The table gives
    their jitter, the share of updates that go uphill, and any limit cycle. Lists go side by side, on the
    same data.

    \b
    Example:
      dynrep trajectory --rule linear --alpha 2 --eta 0.5 --output-noise 0.2 \\
          --gamma 0.1 --mode batch,online --order random,cyclic --plot paths.png
    """
    work, output = read_options(typed), Output.read(typed)
    given = {name: typed[name] for name in ("t_max", "t_min", "n", "seed") if typed[name] is not None}
    with minding_commas(given), progress_bar("learning") as progress:
        trajectories = dynrep.trajectory(work.scenarios, progress=progress, **given)
    output.write_results(trajectories, trajectory_table)
    output.draw(lambda: dynrep.plot(trajectories))
