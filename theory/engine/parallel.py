"""Independent tasks on threads, with progress reports and prompt interruption."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")
Progress = Callable[[float], None]
"""Told the fraction of the work that is done. It may raise, which stops the work."""


def in_parallel(
    task: Callable[[Item, Progress], Value], items: Sequence[Item], threads: int, progress: Progress
) -> list[Value]:
    """`task(item, report)` for each item, in the items' order.

    A task calls `report(fraction)` between short stretches of compiled code. That is where it stops
    after Ctrl-C or another task's error.
    """
    done = [0.0] * len(items)
    total = 0.0
    lock, stopped = threading.Lock(), threading.Event()

    def work(index: int) -> Value:
        def report(fraction: float) -> None:
            nonlocal total
            if stopped.is_set():
                raise CancelledError
            with lock:
                total += fraction - done[index]
                done[index] = fraction
                progress(total / len(items))

        value = task(items[index], report)
        report(1.0)
        return value

    if min(threads, len(items)) <= 1:
        return [work(index) for index in range(len(items))]
    with ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(work, range(len(items))))
        finally:
            stopped.set()
