"""Worker processes that never outlive the program that started them."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

CONTEXT = multiprocessing.get_context("spawn")  # forking a process that has threads is unsafe
_MOST_WORKERS_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more


def follow_parent() -> None:
    """In a worker: leave Ctrl-C to the parent, and end when it does, even by kill -9."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def process_pool(size: int) -> Iterator[Executor]:
    """An executor that abandons its jobs at the end of the block, instead of waiting for them."""
    size = min(size, _MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else size
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(size, CONTEXT, initializer=follow_parent) as pool:
        try:
            yield pool
        finally:
            workers = set(multiprocessing.active_children()) - others
            pool.shutdown(wait=False, cancel_futures=True)
            time.sleep(0.05)  # to drop cancelled jobs, which Python 3.11 trips over when a worker dies
            for worker in workers:
                worker.kill()
