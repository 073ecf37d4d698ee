"""Runs on a real scheduler and workers."""

import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import dask.config
import pytest
from clusters import Cluster, Watcher, processes_in, scratch_in
from command_line import PROGRAM, ptxwatch
from distributed import Client
from engines import HANGING_KERNEL, wait_until
from nights import contents, make_project, request, run
from ptxwatch.collector.cluster import dispatch
from ptxwatch.collector.cluster.worker import dismiss
from ptxwatch.db.database import Database
from ptxwatch.jobs.run import prepare, run_matrix
from real_toolkits import toolkit

ARCHS = ("sm_52", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86")


def run_on(cluster, project, watcher=None, db="ptxwatch.db", **more):
    prepared = prepare(request(project, db, scheduler=str(cluster.file), **more))
    with Database(prepared.db, create=True) as database:
        return run_matrix(prepared, database, watcher or Watcher())


def with_client(cluster, act):
    with Client(cluster.address, set_as_default=False) as client:
        return act(client)


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project", archs=ARCHS)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("local"), archs=ARCHS)
    run(folder)
    results, findings = contents(folder / "ptxwatch.db")
    assert ([row["status"] for row in results].count("ok"), len(results), len(findings)) == (6, 12, 1)
    return results, findings


@pytest.fixture(scope="module")
def standing(tmp_path_factory):
    """A cluster that outlives its runs, and its one worker's cache."""
    for name in ("11.2", "11.3", "12.0"):
        toolkit(name)
    with closing(Cluster(tmp_path_factory.mktemp("standing"))) as cluster:
        cache = cluster.cache("worker", with_toolkits=True)
        cluster.add_worker(cache, threads=2)
        with_client(cluster, lambda client: client.wait_for_workers(1))
        yield cluster, cache


def test_a_late_worker_installs_its_toolkit_and_a_killed_one_loses_nothing(cluster, project, local, mirror):
    first, second, workers = cluster.cache("first", with_toolkits=True), cluster.cache("second"), []
    watcher = Watcher(
        {
            "Waiting for workers": lambda: workers.append(cluster.add_worker(first)),
            1: lambda: workers[0].kill(),
            "Lost worker": lambda: cluster.add_worker(second, env=mirror),
        }
    )
    report = run_on(cluster, project, watcher, toolkits=["11.2"])
    assert (report.problems, report.compiled) == ([], 6)
    assert contents(project / "ptxwatch.db")[0] == [row for row in local[0] if row["toolkit"] == "11.2"]
    assert (watcher.count("Lost worker"), watcher.count("is getting NVRTC 11.2.152")) == (1, 1)
    assert [folder.name for folder in second.glob("toolkits/nv*")] == ["nvrtc-11.2.152"]
    assert (scratch_in(second), list(cluster.folder.rglob("*.db"))) == ([], [])

    # That worker's mirror has no 11.3. With no better one in sight, those builds are named and not stored.
    make_project(project, archs=ARCHS, more="worker_wait = 0")
    (problem,) = run_on(cluster, project).problems
    assert "and 5 more: no worker could build it" in problem
    assert "cannot use NVRTC 11.3.109" in problem
    assert len(contents(project / "ptxwatch.db")[0]) == 6


def test_a_worker_that_cannot_write_fails_no_build(standing, project, local):
    cluster, _ = standing
    broken = cluster.cache("broken", with_toolkits=True)
    (broken / "sources").write_text("Nothing can be written below a file.")
    watcher = Watcher()
    with cluster.add_worker(broken, threads=2) as process:
        try:
            with_client(cluster, lambda client: client.wait_for_workers(2))
            # It has loaded ptxwatch by the time that the run begins, so it is offered builds.
            with_client(cluster, lambda client: client.run(dismiss, []))
            assert run_on(cluster, project, watcher).problems == []
        finally:
            process.kill()
    assert contents(project / "ptxwatch.db") == local
    assert watcher.count("File exists") >= 1


def test_a_worker_with_another_ptxwatch_is_named_and_not_used(standing, project, monkeypatch):
    monkeypatch.setattr(dispatch, "PROGRAM", "ptxwatch 9.9 on Linux riscv64")
    report = run_on(standing[0], make_project(project, more="worker_wait = 0"))
    (problem,) = report.problems
    assert re.search(r"tcp://127\S+ is not used: it has ptxwatch .*, and the coordinator has ptxwatch 9\.9", problem)
    assert contents(project / "ptxwatch.db") == ([], [])


def test_a_lost_scheduler_is_named_and_the_next_run_goes_on(cluster, standing, project, local):
    cache = cluster.cache("worker", with_toolkits=True)
    cluster.add_worker(cache)
    report = run_on(cluster, project, Watcher({2: cluster.scheduler.kill}))
    assert report.problems[0].startswith(f"lost the scheduler at {cluster.address}: it went away")
    assert "the next run goes on" in report.problems[1]
    assert 2 <= report.compiled < 12
    assert contents(project / "ptxwatch.db")[1] == []
    wait_until(lambda: not scratch_in(cache))
    again = run_on(standing[0], project)
    assert (again.problems, again.compiled) == ([], 12 - report.compiled)
    assert contents(project / "ptxwatch.db") == local


def test_a_scheduler_that_hangs_ends_the_run(standing, project):
    cluster, cache = standing
    try:
        with dask.config.set({"distributed.comm.timeouts.connect": "5s"}):
            report = run_on(cluster, project, Watcher({1: lambda: cluster.scheduler.send_signal(signal.SIGSTOP)}))
    finally:
        cluster.scheduler.send_signal(signal.SIGCONT)
    assert report.problems[0] == f"lost the scheduler at {cluster.address}: no answer for 5 s"
    wait_until(lambda: not scratch_in(cache))


def test_two_runs_share_a_cluster_and_leave_it_empty(standing, project, local):
    cluster, cache = standing
    with ThreadPoolExecutor() as threads:
        other = threads.submit(ptxwatch, "nightly", f"--scheduler={cluster.address}", "--db=other.db", cwd=project)
        assert run_on(cluster, project).problems == []
        assert "joined, with 2 threads" in other.result().stderr
    assert contents(project / "ptxwatch.db") == contents(project / "other.db") == local
    assert scratch_in(cache) == []
    with Client(cluster.address, set_as_default=False) as client:
        wait_until(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.task_groups)))
        assert not client.run_on_scheduler(lambda: "ptxwatch.collector" in sys.modules)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_on_the_workers(standing, tmp_path, number):
    cluster, cache = standing
    project = make_project(tmp_path, ["12.0"], ARCHS, f"scheduler = '{cluster.address}'")
    (project / "k.cu").write_text(HANGING_KERNEL)
    with subprocess.Popen([PROGRAM, "run"], cwd=project, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len({path.parent for path in cache.glob("scratch/*/*/0/tmpxft_*")}) == 2)
        assert processes_in(cache)
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    if number == signal.SIGINT:
        assert (process.returncode, scratch_in(cache)) == (130, [])
    wait_until(lambda: not processes_in(cache) and not scratch_in(cache))
    assert contents(project / "ptxwatch.db") == ([], [])
