"""Compares and ranks toolkits in 1,000,000 synthetic measurements.

python benchmarks/compare.py FILE.db    (made by benchmarks/synthetic.py)
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ptxwatch.analysis.compare.best_toolkit import best_toolkits
from ptxwatch.analysis.compare.comparison import compare
from ptxwatch.analysis.compare.rows import kernel_page
from ptxwatch.analysis.compare.search import search_kernels
from ptxwatch.db.database import Database
from ptxwatch.db.toolkits import load_toolkits

T = TypeVar("T")


def timed(what: str, job: Callable[[], T]) -> T:
    started, cpu_started = time.perf_counter(), time.process_time()
    result = job()
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    print(f"{what}: {1000 * seconds:.0f} ms ({1000 * cpu_seconds:.0f} ms of CPU)")
    return result


def main(path: Path) -> None:
    with Database(path) as database, database.read() as connection:
        labels = [toolkit.label for toolkit in load_toolkits(connection).values()]
        timed("compare neighbours", lambda: compare(connection, *labels[-2:]))
        timed("compare oldest and newest", lambda: compare(connection, labels[0], labels[-1]))
        (comparison,) = timed("the same again", lambda: compare(connection, labels[0], labels[-1])).comparisons
        print(comparison.kernels.counts)
        timed("100 hurt kernels", lambda: kernel_page(connection, comparison, "hurt", 500, 100))
        timed(
            "a search",
            lambda: kernel_page(
                connection, comparison, "hurt", 0, 100, search_kernels(connection, comparison, "kernel_04")
            ),
        )
        timed("100 that changed only in size", lambda: kernel_page(connection, comparison, "size only", 500, 100))
        timed("rank all toolkits", lambda: best_toolkits(connection))
        timed("the same again", lambda: best_toolkits(connection))
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
