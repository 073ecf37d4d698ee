"""A run builds and judges while its toolkits still download."""

import random
import signal
import subprocess

import pytest
from command_line import PROGRAM
from package_server import PackageServer, point_at
from ptxwatch.collector.build.progress import Progress
from ptxwatch.collector.toolkits.machine import this_machine
from ptxwatch.db.findings import load_findings
from ptxwatch.db.runs import matrix_of
from ptxwatch.db.schema import runs
from ptxwatch.jobs.run import RunRequest, prepare, run_matrix
from real_toolkits import toolkit
from sqlalchemy import select

TOOLKITS = ("11.1", "11.2", "11.3")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It has the real 11.2 and 11.3 as links. The download of 11.1, the largest, hangs until it is released."""
    server, subdir = PackageServer(), this_machine().conda_subdir
    for real in map(toolkit, TOOLKITS[1:]):
        links = {f"lib/{path.name}": path for path in real.program.parent.iterdir()}
        server.add_conda("cuda-nvrtc", real.version, subdir, links=links)
    server.add_conda("cuda-nvrtc", "11.1.105", subdir, files={"lib/large": random.Random(0).randbytes(10_000)})
    server.faults["11.1.105"] = "stall"
    point_at(server, tmp_path / "cache", monkeypatch)
    monkeypatch.chdir(tmp_path)
    yield server
    server.close()


def test_a_finding_is_told_and_stored_before_the_last_toolkit_has_come(server, database):
    class Watcher(Progress):
        def found(self, finding):
            with database.read() as connection:
                told.append((finding.id, [each.id for each in load_findings(connection)], server.released.is_set()))
            server.released.set()

        def working(self, builds, seconds_left):
            named.update(builds)

    told, named = [], set()
    request = RunRequest(cases=["boids:default"], toolkits=TOOLKITS, archs=["sm_70", "sm_80"], runner="host")
    report = run_matrix(prepare(request), database, Watcher())
    assert report.summary() == "4 builds: 4 ok, 0 unchanged."
    assert [problem.partition(":")[0] for problem in report.problems] == ["toolkit 11.1 could not be had"]
    assert named == {
        f"boids under NVRTC {each} for {arch}" for each in ("11.2.152", "11.3.109") for arch in request.archs
    }
    with database.read() as connection:
        (finding,) = load_findings(connection)
        assert told == [(finding.id, [finding.id], False)]
        assert (finding.first_bad, sorted(finding.archs)) == ("11.3", request.archs)
        assert len(matrix_of(connection, report.run_id).toolkit_ids) == 2
        assert connection.execute(select(*runs.c["planned", "runner", "is_narrowed"])).one() == (4, "host", True)


def test_a_run_says_what_it_will_take_and_stops_though_a_download_hangs(server, tmp_path):
    command = [PROGRAM, "run", "--runner=host", "--jobs=1", *(f"--toolkit={release}" for release in TOOLKITS)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        said = [run.stderr.readline() for _ in range(3)]
        server.stalled.wait()
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 130
    assert said[1].startswith("Downloading 0 MB")
    assert "builds as the toolkits arrive: about" in said[2]
    assert "minutes with 1 at a time, if a file takes a second" in said[2]
