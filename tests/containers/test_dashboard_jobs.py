"""The dashboard's jobs under the Docker runner."""

from contextlib import closing
from pathlib import Path

from command_line import ptxwatch
from engines import BASE, containers_of, wait_until
from ptxwatch.analysis.kernels.history_queries import kernel_index
from ptxwatch.dashboard.jobs import Jobs, KernelTask
from ptxwatch.db.database import Database

INDEXED = "__global__ void pick(float* x, int n) {\n  float a[64];\n  for (int i = 0; i < 64; i++) a[i] = x[i];\n"
INDEXED += "  a[n] += 1;\n  x[0] = a[n / 2];\n}\n"


def test_jobs_compile_in_containers_and_leave_none(engine, cache, tmp_path):
    Path("k.cu").write_text(INDEXED)
    Path("ptxwatch.toml").write_text(f'base_image = "{BASE}"\n')
    ptxwatch("run", "k.cu", "--toolkit=12.0", "--arch=sm_80", "--arch=sm_90", "--runner=host", cwd=tmp_path)
    with Database(tmp_path / "ptxwatch.db") as database, closing(Jobs(database, runner="docker")) as jobs:
        with database.read() as connection:
            history = kernel_index(connection, "pick")[0]["history"]
        events = engine.api.events(decode=True, filters={"event": "start"})
        lines = jobs.submit(KernelTask(task="lines", history=history, build=1))
        diff = jobs.submit(KernelTask(task="diff", history=history, build=2, against=1))
        wait_until(lambda: not diff.active)
        assert [(job.state, job.messages) for job in (lines, diff)] == [("done", [])] * 2
        with closing(events):
            assert next(events)["Actor"]["Attributes"]["image"]
    assert lines.result.local
    assert diff.result.sass.diff
    assert containers_of(engine, cache) == []
