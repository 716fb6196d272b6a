"""`measure`: a learning curve from simulation."""

from dynrep.theory import SIMULATION, Curve, Progress, Request, Scenario, Times, compile_model, run_engine

from . import engine


def measure(
    scenario: Scenario,
    times: Times = None,
    n: int = Request.n,
    runs: int = Request.runs,
    seed: int = Request.seed,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Curve:
    """Simulate `runs` perceptrons of `n` weights, and return the means of Q, R, Eg and Et at `times`.

    The errors are standard errors of the mean. Each run has its own teacher, start and training set, all
    fixed by `seed`. `threads` defaults to all cores, and does not change the result.
    """
    request = Request(times, n=n, runs=runs, seed=seed, threads=threads, progress=progress)
    return run_engine(engine, SIMULATION, True, compile_model(scenario), request)
