"""The CPU time of a night's work on the database, and of an import, after 5, 100 and 1,000 revisions.

No compiler runs. Each revision has 10 synthetic kernels under 20 toolkits for 4 archs, or one imported log.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ptxwatch.analysis.findings.analyse import analyse
from ptxwatch.analysis.findings.record_news import record_changes
from ptxwatch.db.database import Database
from ptxwatch.db.runs import finish_run
from ptxwatch.jobs.imports import ImportRequest, import_files
from synthetic import start, store_builds, synthetic_cases

COUNTS = (5, 100, 1000)
ROUNDS = 9

LOG = """ptxas info    : Compiling entry function '_Z1kv' for 'sm_80'
ptxas info    : Function properties for _Z1kv
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used {registers} registers, 352 bytes cmem[0]
"""


def report(work: str, one_more: Callable[[int], None]) -> None:
    """`one_more` stores and judges the revision of that number."""
    seconds = []
    for number in range(COUNTS[-1] + ROUNDS):
        started = time.process_time()
        one_more(number)
        seconds.append(time.process_time() - started)
    medians = {count: statistics.median(seconds[count : count + ROUNDS]) for count in COUNTS}
    print(f"{work}: " + ", ".join(f"{1000 * median:.0f} ms after {count:,}" for count, median in medians.items()))


def main(folder: Path) -> None:
    (case,) = synthetic_cases(1, 10)

    def night(number: int) -> None:
        with Database(folder / "nights.db", create=True) as database:
            run = start(database, case, f"edit {number}")
            store_builds(database, case, run)
            analyse(database)
            with database.write() as connection:
                finish_run(connection, run.id)
                record_changes(connection, run.id)

    def imports(number: int) -> None:
        for toolkit, registers in (("12.0", 32), ("12.1", 128)):
            (log := folder / "build.log").write_text(LOG.format(registers=registers))
            import_files(ImportRequest([log], toolkit, revision=f"edit {number}", db=folder / "imports.db"))

    report("a night with an edit", night)
    report("importing both sides of a finding", imports)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
