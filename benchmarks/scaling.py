"""How time and memory grow when one size of a job grows tenfold, beside what the job itself needs."""

import tracemalloc
from functools import partial

from dynrep.theory import SIMULATION

from .features import ENGINES, USUAL, through_api, warm

STEPS = {"t_max": (10, 100), "alpha": (1.5, 15), "points": (100, 1000), "n": (3000, 30_000)}
NEEDED = {
    (SIMULATION, "n"): "100 in both",
    (SIMULATION, "t_max"): "10 in time",
    (SIMULATION, "alpha"): "10 in both",
    (SIMULATION, "points"): "10 in time",
}


def cost(settings: dict) -> tuple[float, float]:
    """Seconds, and the peak of the bytes that Python and NumPy hold."""
    job = partial(through_api, "curve", settings)
    seconds = warm(job)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def main() -> None:
    print(f"{'':26}{'time':>8}{'memory':>8}{'seconds':>9}{'MB':>8}  needed")
    for method, own in ENGINES.items():
        for name, values in STEPS.items():
            if "times" not in own and own.get(name) != "inf" and (name != "n" or method == SIMULATION):
                small, large = (cost(USUAL | own | {"method": method, name: value}) for value in values)
                growth = "".join(
                    f"{after / before:7.1f}×" for before, after in zip(small, large, strict=True)
                )
                needed = NEEDED.get((method, name), "at most 10")
                print(
                    f"{method + ', ' + name:26}{growth}{large[0]:9.3f}{large[1] / 1e6:8.1f}  {needed}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
