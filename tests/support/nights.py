"""A small project with a real regression, and ways to compare the databases that come of it."""

import sqlite3
from contextlib import closing

from ptxwatch.analysis.kernels import listings
from ptxwatch.db.builds import load_log
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.jobs.run import RunRequest, prepare, run_matrix

# It builds until 11.3, which gives a critical finding at the price of a tiny compile.
SOURCE = """
#if __CUDACC_VER_MINOR__ == 3
#error not under 11.3
#endif
__global__ void scale(float* x) { x[threadIdx.x] *= 2; }
"""
_VARYING = ("build", "compile_seconds", "cpu_seconds", "peak_memory", "command")


def make_project(folder, toolkits=("11.2", "11.3"), archs=("sm_70", "sm_80"), more=""):
    folder.mkdir(exist_ok=True)
    (folder / "k.cu").write_text(SOURCE)
    (folder / "ptxwatch.toml").write_text(
        f"toolkits = {list(toolkits)}\narchs = {list(archs)}\nrunner = 'host'\n{more}\n[cases.k]\nsources = ['k.cu']\n"
    )
    return folder


def request(folder, db="ptxwatch.db", **more):
    return RunRequest(config=folder / "ptxwatch.toml", db=folder / db, **more)


def run(folder, db="ptxwatch.db", **more):
    prepared = prepare(request(folder, db, **more))
    with Database(prepared.db, create=True) as database:
        return run_matrix(prepared, database)


def contents(path):
    """All that must not depend on how the database came about."""
    with Database(path) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        assert connection.exec_driver_sql("PRAGMA foreign_key_check").all() == []
        results = [
            {name: value for name, value in row.items() if name not in _VARYING}
            | {"has_log": load_log(connection, row["build"]) is not None}
            for row in listings.results(connection, listings.select(connection))
        ]
        findings = load_findings(connection, everything=True)
    return sorted(results, key=repr), [(each.id, each.summary, each.archs, each.state) for each in findings]


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(connection.iterdump())
