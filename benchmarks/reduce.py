"""Searches for workarounds to a finding, and reduces its source. Nothing is stored.

ptxwatch run --case boids:default --toolkit 11.2 --toolkit 11.3 --arch sm_70 --db boids.db
python benchmarks/reduce.py boids.db FINDING [SECONDS] [WORKERS]
"""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

from ptxwatch.common.blocks import to_markdown
from ptxwatch.containers.host import HostRunner
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_finding
from ptxwatch.evidence.rebuild.regression import load_regression
from ptxwatch.evidence.rebuild.session import RebuildSession
from ptxwatch.evidence.reduce import Reduction, reduce, reduction_blocks
from ptxwatch.evidence.workarounds import find_workarounds, workaround_blocks


def report(best: Reduction) -> None:
    print(f"{best.seconds:5.0f} s {best.tries:5} tries {best.lines_after:5} lines {best.code_lines_after:5} of code")


def main(path: str, finding: str, seconds: str = "300", workers: str = "2") -> None:
    with Database(Path(path)) as database, database.read() as connection:
        regression = load_regression(connection, load_finding(connection, finding))
    with closing(HostRunner()) as runner:
        session = RebuildSession(regression, runner, int(workers))
        session.sides()
        started = time.perf_counter()
        print(to_markdown(workaround_blocks(find_workarounds(session, []))))
        print(f"workarounds: {time.perf_counter() - started:.1f} s\n")
        if float(seconds):
            print(to_markdown(reduction_blocks(reduce(session, float(seconds), report, None))))
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
