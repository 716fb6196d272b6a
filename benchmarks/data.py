"""A predicted curve for 5000 digits, from the file on. Exits with 1 if the target is missed."""

import shlex
import sys
import tempfile
from pathlib import Path

from .datasets import digits
from .interfaces import command
from .timing import best_of, yardstick

TARGET = 5
JOB = "curve --target y --positive [0,2,4,6,8] --q0 0"
CASES = [
    "--rule logistic --eta 0.5 --alpha 1",
    "--rule logistic --eta 0.5 --alpha 0.3 --t-max 30",
    "--rule logistic --eta 0.5 --alpha 3 --t-max 30",
    "--rule linear --eta 0.2 --alpha 1 --t-max 30",
]


def main() -> int:
    Y, worst = yardstick(), 0.0
    print(f"Y = {Y:.2f} s; each time is of a whole command, with a warm cache")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "digits.csv")
        digits().to_csv(file, index=False)
        for case in CASES:
            arguments = [*shlex.split(f"{JOB} {case}"), "--data", str(file)]
            seconds = best_of(lambda arguments=arguments: command(*arguments), 2)
            worst = max(worst, seconds / Y)
            print(f"{case:52}{seconds:6.2f} s{seconds / Y:6.2f} Y (target {TARGET})")
    return worst > TARGET


if __name__ == "__main__":
    sys.exit(main())
