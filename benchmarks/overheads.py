"""What a sweep and the service add to the solves inside them.

python -m benchmarks.overheads [sweep] [service]
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Executor
from http.client import HTTPConnection

import numpy as np

import dynrep
from dynrep.workers import process_pool

TIMES = np.linspace(0, 10, 21).tolist()
SCENARIO = {"rule": "perceptron", "alpha": 1, "eta": 0.5, "output_noise": 0.2}
ALPHAS, GAMMAS = np.linspace(0.5, 4, 20), np.linspace(0, 0.5, 10)


def seconds(function) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def plain_loop() -> None:
    for alpha in ALPHAS:
        for gamma in GAMMAS:
            scenario = dynrep.Scenario(**SCENARIO | {"alpha": alpha, "gamma": gamma})
            dynrep.solve(scenario, TIMES, method="gaussian", threads=1)


def sweep(alphas=ALPHAS, threads: int | None = None, executor: Executor | None = None) -> None:
    study = SCENARIO | {"alpha": alphas, "gamma": GAMMAS, "method": "gaussian", "times": TIMES}
    with tempfile.TemporaryDirectory() as folder:
        assert not dynrep.sweep(study, folder, threads=threads, executor=executor).failures


def time_sweeps() -> None:
    """200 points, each saved to disk, and the table; against the same solves with nothing saved."""
    with process_pool(2) as pool:
        while seconds(lambda: sweep(ALPHAS[:2], executor=pool)) > 1:  # until the workers have started
            pass
        sweep(ALPHAS[:1], threads=1)
        loop = seconds(plain_loop)
        print(f"plain loop                {loop:6.2f} s")
        ways = {
            "one thread": {"threads": 1},
            "two threads": {"threads": 2},
            "two processes": {"executor": pool},
        }
        for name, how in ways.items():
            taken = seconds(lambda how=how: sweep(**how))
            print(f"sweep on {name:16} {taken:6.2f} s  {taken / loop:5.2f} × the loop (target 1.3)")


def time_service(repeats: int = 40) -> None:
    """Warm requests on one connection, alternating with the same solve in this process."""
    command = [sys.executable, "-m", "dynrep", "serve", "--port", "0", "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            connection = HTTPConnection(re.search(r"http://(\S+)", server.stderr.readline())[1])
            for method in ("gaussian", "large-alpha"):

                def request(method=method) -> None:
                    body = json.dumps({"scenario": SCENARIO, "times": TIMES, "method": method})
                    connection.request("POST", "/v1/curve", body, {"Content-Type": "application/json"})
                    assert json.load(connection.getresponse())["kind"] == "curves"

                def solve(method=method) -> None:
                    dynrep.solve(dynrep.Scenario(**SCENARIO), TIMES, method=method, threads=1)

                pairs = [(seconds(request), seconds(solve)) for _ in range(repeats)]
                served, direct = (1e3 * statistics.median(column) for column in zip(*pairs, strict=True))
                print(f"{method:12} {direct:6.1f} ms, a request adds {served - direct:4.1f} ms (target 20)")
        finally:
            server.terminate()


if __name__ == "__main__":
    for part in sys.argv[1:] or ["sweep", "service"]:
        {"sweep": time_sweeps, "service": time_service}[part]()
