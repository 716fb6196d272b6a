"""What the checks work with: the settings of one validation, and curves that are computed once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import Curve, Request, Scenario, in_parallel

from ..cases import TIMES

Item = TypeVar("Item")


@dataclass(frozen=True)
class Lab:
    request: Request
    """Its n, runs, tol, seed and threads are the defaults of every check."""
    quick: bool = False
    used: list[Curve] = field(default_factory=list)
    """The curves that were handed out, whose errors the check must answer for."""
    _curves: dict[object, Curve] = field(default_factory=dict)

    def cases(self, always: Iterable[Item], full_only: Iterable[Item]) -> list[Item]:
        return [*always, *(() if self.quick else full_only)]

    def seed(self, offset: int) -> int:
        return (self.request.seed + offset) % 2**64

    def solve(
        self, scenario: Scenario, method: str, times: Iterable[float] = TIMES, tol: float | None = None
    ) -> Curve:
        key = scenario, method, (times := tuple(times)), (tol := tol or self.request.tol)
        if key not in self._curves:
            self._curves[key] = solve(
                scenario, times, method, tol=tol, seed=self.seed(0), threads=self.request.threads
            )
        return self._use(key)

    def measure(
        self, scenario: Scenario, times: Iterable[float], n: int, runs: int, offset: int = 0
    ) -> Curve:
        """Simulations with different `offset`s are independent."""
        key = scenario, (times := tuple(times)), n, runs, offset
        if key not in self._curves:
            self._curves[key] = measure(
                scenario, times, n, runs, self.seed(offset), self.request.threads, self.request.progress
            )
        return self._use(key)

    def _use(self, key: object) -> Curve:
        if self._curves[key] not in self.used:
            self.used.append(self._curves[key])
        return self._curves[key]

    def separate_runs(self, scenario: Scenario, times: Sequence[float], n: int, runs: int) -> list[Curve]:
        """One curve per run. Run k has the same random numbers in every scenario, so runs can be paired."""
        return in_parallel(
            lambda run, _: measure(scenario, times, n, 1, self.seed(run), threads=1),
            range(runs),
            self.request.threads,
            self.request.progress,
        )
