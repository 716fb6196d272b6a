"""`sweep`."""

import logging
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dynrep.theory import ComputationError, InputError, Progress, heading

from ... import __version__
from ...extras import import_extra
from ..options import settings, tuning_options
from ..output import PLOT_SUFFIXES, Destination, read_view, view_options
from ..process import progress_bar, tell
from ..running import note_lines, telling

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ...sweeps import Sweep

_MOST_LINES = 10
_SECONDS_TO_CONNECT = 10


@click.command()
@click.argument("study_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for results.csv and the finished points.",
)
@click.option("--plot", metavar="FILE", help="Draw to a .png, .pdf or .svg file.")
@click.option(
    "--against", metavar="AXES", help="The plot's axis, or two for a heat map.  [default: the first]"
)
@view_options
@tuning_options(None)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead of the local cores.")
@click.option("--overwrite", is_flag=True, help="Replace the results of another study in the folder.")
@settings("threads")
def sweep(
    study_file: Path,
    folder: Path,
    plot: str | None,
    against: str | None,
    scheduler: str | None,
    overwrite: bool,
    threads: str | None,
    **typed: Any,
) -> None:
    """Run a grid of scenarios from a TOML file.

    The file's keys are the names of the options, and each list but times is an axis. The same command
    resumes a sweep that was stopped. With --over, each point is tuned as by `tune`.

    \b
    Example, with rule = "linear", alpha = [1, 2, 4] and gamma = [0, 0.1, 1]:
      dynrep sweep study.toml -o study --plot map.png --against alpha,gamma
      dynrep sweep study.toml -o stopped --over t --plot best.png
    """
    from ... import sweeps

    study = sweeps.Study.read(study_file, **{name: typed[name] for name in ("over", "bounds") if typed[name]})
    view = read_view(typed | {"plot": plot})
    cores = study.cores(threads)
    axes = sweeps.plot_axes(study, against or ())
    if plot:
        if Path(plot).parent.resolve() == folder.resolve():
            folder.mkdir(parents=True, exist_ok=True)
        Destination(PLOT_SUFFIXES).convert(plot, None, None)
    for note in study.notes:
        tell(f"Note: {note}")
    where = _on_cluster(scheduler) if scheduler else _on_local_cores(cores, len(study.points))
    with where as (executor, progress):
        result = sweeps.sweep(
            study, folder, executor=executor, threads=cores, overwrite=overwrite, progress=progress
        )

    failures = [f"Error: {heading(place)}: {reason}" for place, reason in result.failures]
    with telling(failures[:_MOST_LINES]):
        _tell_about(result, folder)
        if plot:
            from ...plots import save_figure

            save_figure(result.plot(axes, **view), Path(plot).expanduser())


def _tell_about(result: "Sweep", folder: Path) -> None:
    pairs = zip(result.study.points, result.curves, strict=True)
    notes = note_lines([(f"{heading(point.place)}: ", curve) for point, curve in pairs if curve])
    for line in notes[:_MOST_LINES]:
        tell(line)
    if len(notes) > _MOST_LINES:
        tell(f"Note: {len(notes) - _MOST_LINES} more notes are in {folder / 'points'}")
    if result.other_versions:
        tell(
            f"Note: some points were computed by dynrep {' and '.join(result.other_versions)}; "
            f"to compute them again, delete {folder / 'points'}"
        )
    counts = f"{len(result.outcomes)} points, {result.resumed} from an earlier run"
    tell(f"Wrote {folder / 'results.csv'}: {counts}, {len(result.failures)} failed")


@contextmanager
def _on_local_cores(cores: int, points: int) -> Iterator[tuple["Executor | None", Progress]]:
    """A process per core, or None for threads where there are cores to spare, and the progress bar."""
    from ...workers import process_pool

    workers = process_pool(cores) if 1 < cores <= points else nullcontext()
    with workers as pool, progress_bar("sweeping") as progress:
        yield pool, progress


@contextmanager
def _on_cluster(scheduler: str) -> Iterator[tuple["Executor", Progress]]:
    def report(fraction: float) -> None:
        if client.status == "closed":  # Dask never settles a point that is submitted just after that
            raise ComputationError("the scheduler was lost; run the sweep again to resume")
        progress(fraction)

    logging.disable()  # failures reach the table as reasons; Dask and Tornado set many loggers' own levels
    try:
        with _connect(scheduler) as client:
            _check_workers(client, scheduler)
            with progress_bar("sweeping") as progress:
                yield client.get_executor(pure=False), report
    finally:
        logging.disable(logging.NOTSET)


def _check_workers(client: Any, scheduler: str) -> None:
    """Refuse workers of another version, by a call that needs none of the code that they may lack."""
    from ...sweeps.running import require_same_version

    versions = client.run(pkgutil.resolve_name, "dynrep:__version__", on_error="return")
    if not versions:
        tell(f"Note: waiting for workers to join {scheduler}")
    for address, version in versions.items():
        if isinstance(version, ImportError):
            raise InputError(f"the worker at {address} cannot import dynrep: {version}")
        if isinstance(version, str):  # else it was lost meanwhile
            require_same_version(__version__, version)


def _connect(scheduler: str) -> Any:
    distributed = import_extra("distributed", "cluster")
    try:
        distributed.comm.get_address_host_port(scheduler)
    except ValueError:
        raise InputError(
            f"--scheduler: expected an address such as tcp://host:8786, got {scheduler}"
        ) from None
    try:
        return distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError:
        raise ComputationError(f"no Dask scheduler answers at {scheduler}") from None
