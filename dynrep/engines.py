"""Every engine under one name, the simulator included, for callers that treat them all alike."""

import importlib
from typing import cast

from dynrep import solvers
from dynrep.theory import (
    SIMULATION,
    Curve,
    Engine,
    Fields,
    Progress,
    Request,
    Scenario,
    Times,
    compile_model,
    require_covered,
    run_engine,
)

ENGINE_NAMES = (solvers.AUTO, *solvers.METHODS, SIMULATION)


def check(scenario: Scenario, method: str, request: Request) -> None:
    """Raise what `run` would raise about its input, without computing anything."""
    if method == SIMULATION:
        require_covered(_simulator(), SIMULATION, compile_model(scenario), request)
    else:
        solvers.plan(scenario, method, request)


def run(scenario: Scenario, method: str, request: Request) -> Curve:
    if method == SIMULATION:
        return run_engine(_simulator(), SIMULATION, True, compile_model(scenario), request)
    return solvers.plan(scenario, method, request).run()


def fields(
    scenario: Scenario,
    times: Times = 10,
    method: str = solvers.AUTO,
    *,
    bins: int = 120,
    tol: float = 1e-3,
    n: int = 10_000,
    runs: int = 8,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Fields:
    """The distributions P±(x) and P[x, y, z] at `times`, from a theory or from method "simulation"."""
    request = Request(times, tol, n, runs, seed, threads, fields=True, progress=progress)
    return Fields.from_curve(run(scenario, method, request), bins)


def _simulator() -> Engine:
    return cast(Engine, importlib.import_module("dynrep.simulate.engine"))
