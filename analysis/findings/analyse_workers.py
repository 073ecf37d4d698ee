"""Spreads the judging of many cases over the machine's cores.

Workers only save time. Whatever one leaves undone, for any reason, still counts as changed, and the caller judges it.
They are plain processes because `multiprocessing` would run the user's script again in each.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...common.machine import usable_cores

MEASUREMENTS_PER_PROCESS = 100_000
"""Fewer are judged in about the time that a process takes to start."""
MOST_PROCESSES = 8
"""More would wait for the one write lock."""

_PROGRAM = """
import json, pathlib, sys
from ptxwatch.analysis.findings.analyse import analyse_case
from ptxwatch.db.database import Database
with Database(pathlib.Path(sys.argv[1])) as database:
    for name in json.load(sys.stdin):
        analyse_case(database, name)
"""


@contextlib.contextmanager
def shared_out(path: Path, names: Sequence[str], measurements: int) -> Iterator[Sequence[str]]:
    """Gives the caller's own share of the cases, and at the end waits for the workers."""
    useful = min(MOST_PROCESSES, len(names), measurements // MEASUREMENTS_PER_PROCESS)
    processes = min(useful, usable_cores()) if useful > 1 else 1
    workers: list[subprocess.Popen[bytes]] = []
    try:
        with contextlib.suppress(OSError):
            workers.extend(_start(path, names[share::processes]) for share in range(1, processes))
        yield names[::processes]
        for worker in workers:
            worker.wait()
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def _start(path: Path, names: Sequence[str]) -> subprocess.Popen[bytes]:
    with tempfile.TemporaryFile("w+") as given:
        json.dump(list(names), given)
        given.seek(0)
        return subprocess.Popen([sys.executable, "-P", "-c", _PROGRAM, path], stdin=given, stderr=subprocess.DEVNULL)
