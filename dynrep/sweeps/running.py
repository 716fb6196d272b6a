"""Running a study's points, and saving each as it finishes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import dynrep
from dynrep.solvers import METHODS
from dynrep.theory import REQUEST_SETTINGS, DynrepError, InputError, Progress, in_parallel

from .. import engines
from ..formats.rows import to_csv
from .folder import Folder, claimed
from .result import Outcome, Sweep
from .study import Point, Study

_LOST = "a worker or the scheduler was lost; run the sweep again to resume"
_SECONDS_BETWEEN_REPORTS = 1.0
"""Progress is told even when no point finishes, which lets the caller stop the wait."""


def sweep(
    study: Study | Mapping[str, Any] | str | Path,
    folder: str | Path | None = None,
    *,
    executor: Executor | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = lambda fraction: None,
) -> Sweep:
    """Run every point of a study, given as settings or as the name of a TOML file.

    With a `folder`, each finished point is saved there, saved points are not run again, and the table
    goes to results.csv. Points run on `executor`, or else on `threads` threads (by default, all cores).
    A point that fails raises nothing: see `Sweep.failures`.
    """
    if not isinstance(study, Study):
        study = Study(study) if isinstance(study, Mapping) else Study.read(study)
    cores = study.cores(threads)
    if folder is None:
        return _run(study, None, executor, cores, progress)
    with claimed(Path(folder), study, overwrite) as store:
        result = _run(study, store, executor, cores, progress)
        store.finish(to_csv(result.rows()))
    return replace(result, other_versions=tuple(sorted(store.versions - {dynrep.__version__})))


def _run(
    study: Study, store: Folder | None, executor: Executor | None, cores: int, progress: Progress
) -> Sweep:
    distinct = {point.key: point for point in study.points}
    outcomes = {
        key: Outcome(curve) for key, point in distinct.items() if store and (curve := store.load(point))
    }
    resumed = sum(point.key in outcomes for point in study.points)
    waiting = [point for key, point in distinct.items() if key not in outcomes]

    def keep(point: Point, outcome: Outcome) -> None:
        outcomes[point.key] = outcome
        if store and outcome.curve and not outcome.error:
            store.save(point, outcome.curve)

    if executor is not None:
        _on_executor(executor, waiting, keep, progress)
    elif waiting:
        if all(point.method in METHODS and METHODS[point.method].interpreted for point in waiting):
            cores = 1
        each = max(1, cores // len(waiting))
        in_parallel(
            lambda p, report: keep(p, _run_point(p, threads=each, progress=report)), waiting, cores, progress
        )
    return Sweep(study, [outcomes[point.key] for point in study.points], resumed)


def _run_point(point: Point, **how: Any) -> Outcome:
    request = replace(point.request, **how)
    if not point.bounds:
        curve, error = engines.attempt(point.scenario, point.method, request)
        return Outcome(curve, str(error) if error else None)
    job = point.scenario, list(point.bounds), request.times[0], point.bounds, point.method, request.progress
    try:
        return Outcome(dynrep.tune(*job, **{name: getattr(request, name) for name in REQUEST_SETTINGS}))
    except DynrepError as refusal:
        return Outcome(None, str(refusal))


def require_same_version(ours: str, workers: str) -> None:
    if workers != ours:
        raise InputError(f"a worker has dynrep {workers}, and this is {ours}: install the same on both")


def _run_on_worker(point: Point, version: str) -> Outcome:
    """Each point checks, since a worker may join a cluster at any time."""
    require_same_version(version, dynrep.__version__)
    return _run_point(point)


def _on_executor(
    executor: Executor, points: Sequence[Point], keep: Callable[[Point, Outcome], None], progress: Progress
) -> None:
    futures: dict[Future[Outcome], Point] = {}
    finished = SimpleQueue[Future[Outcome]]()
    try:
        for point in points:
            try:
                future = executor.submit(_run_on_worker, point, dynrep.__version__)
            except Exception as error:
                keep(point, _failure(error))
            else:
                futures[future] = point
                future.add_done_callback(finished.put)
        done = 0
        while done < len(futures):
            with suppress(Empty):
                future = finished.get(timeout=_SECONDS_BETWEEN_REPORTS)
                keep(futures[future], _outcome(future))
                done += 1
            progress(done / len(futures))
    finally:
        for future in futures:
            future.cancel()


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except InputError:  # the worker is refused: a point's own errors are in its outcome
        raise
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> Outcome:
    """An executor's error as one point's failure, so that the other points go on."""
    if isinstance(error, BrokenExecutor | CancelledError):
        return Outcome(None, _LOST)
    return Outcome(None, " ".join(f"{type(error).__name__}: {error}".split()))
