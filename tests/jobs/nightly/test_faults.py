"""Faults during a run. Those of downloads are tested with the toolkits."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from command_line import PROGRAM
from news import changes_of_run
from nights import contents, make_project, request, run
from package_server import PackageServer, point_at
from ptxwatch.collector.toolkits import installed, obtain, resolve
from ptxwatch.collector.toolkits.machine import this_machine
from ptxwatch.common.errors import WorkError
from ptxwatch.common.locations import cache_folder
from ptxwatch.db.database import Database
from ptxwatch.jobs.nightly.night import build_night
from ptxwatch.jobs.nightly.webhook import Webhook
from real_toolkits import toolkit


def start(*arguments, cwd):
    return subprocess.Popen([PROGRAM, *arguments], cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.002)


def stored(folder):
    if not (folder / "ptxwatch.db").exists():
        return -1
    with closing(sqlite3.connect(folder / "ptxwatch.db", timeout=60)) as connection:
        return connection.execute("SELECT count(*) FROM builds").fetchone()[0]


def recorded(folder):
    with Database(folder / "ptxwatch.db") as database, database.read() as connection:
        return [change.change for change in changes_of_run(connection)]


def killed(trap, *arguments, cwd):
    """The program kills itself where `trap` calls `die`. A kill from outside could come after it has ended."""
    program = f"""
import os, signal, sys
from ptxwatch.cli.main import main
def die(): os.kill(os.getpid(), signal.SIGKILL)
{trap}
main()
"""
    return subprocess.run([sys.executable, "-c", program, *arguments], cwd=cwd).returncode == -signal.SIGKILL


def after_statement(start, count):
    return f"""
from sqlalchemy import Engine, event
seen = []
@event.listens_for(Engine, "after_cursor_execute")
def trap(connection, cursor, statement, *_):
    seen.append(statement.strip().startswith({start!r}))
    if sum(seen) == {count}: die()
"""


def once_there_is(folder, pattern):
    """Python calls the hook before it opens or renames any file."""
    return f"""
from pathlib import Path
def trap(event, _):
    if event in ("open", "os.rename") and any(Path({str(folder)!r}).glob({pattern!r})): die()
sys.addaudithook(trap)
"""


def test_kills_at_each_step_then_a_rerun_give_the_same_rows(project, undisturbed):
    steps = [
        ("CREATE TABLE builds", 1),
        ("INSERT INTO runs", 1),
        ("INSERT INTO measurements", 1),
        ("INSERT INTO builds", 3),
        ("INSERT INTO findings", 1),
        ("INSERT INTO changes", 1),
    ]
    for step in steps:
        assert killed(after_statement(*step), "nightly", "-j1", cwd=project), step
    assert run(project).problems == []
    assert (contents(project / "ptxwatch.db"), recorded(project)) == (undisturbed, ["new"])


def test_kills_during_an_install_then_a_rerun_give_the_same_rows(project, undisturbed, monkeypatch):
    real, cache = toolkit("11.2"), project / "cache"
    with closing(PackageServer()) as server:
        links = {f"lib/{path.name}": path for path in real.program.parent.iterdir()}
        server.add_conda("cuda-nvrtc", real.version, this_machine().conda_subdir, links=links)
        point_at(server, cache, monkeypatch)
        (wanted,) = resolve(["11.2"])
        for sign in (".*.draft", ".*.draft/lib/*"):
            assert killed(once_there_is(cache / "toolkits", sign), "toolkits", "install", "11.2", cwd=project), sign
        assert [obtain(wanted)] == installed()
        run(project, toolkits=["11.2"])
    assert contents(project / "ptxwatch.db")[0] == [row for row in undisturbed[0] if row["toolkit"] == "11.2"]
    assert list(cache.glob("toolkits/*.draft")) == []


def test_two_nights_at_once_under_a_reading_dashboard(project, undisturbed, hook, monkeypatch):
    from ptxwatch.dashboard.routes import render

    monkeypatch.setenv("PTXWATCH_WEBHOOK", hook.url)
    with start("nightly", cwd=project) as one, start("nightly", cwd=project) as other:
        wait_for(lambda: stored(project) >= 0, one)
        with Database(project / "ptxwatch.db") as database, database.read() as held:
            first_seen = held.exec_driver_sql("SELECT count(*) FROM builds").scalar()
            reads = 0
            while not reads or None in (one.poll(), other.poll()):
                assert re.search("Overview|ptxwatch run", str(render(database, "/", None)))
                assert all(row["registers"] for row in contents(database.path)[0] if row["status"] == "ok")
                reads += 1
                time.sleep(0.2)
            # A reader that never let go held no writer up, and still has its own view.
            assert held.exec_driver_sql("SELECT count(*) FROM builds").scalar() == first_seen < 4
    assert (one.returncode, other.returncode) == (0, 0)
    assert contents(project / "ptxwatch.db") == undisturbed
    assert [message["count"] for message in hook.received] == [1]


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder

    def leave(self, free):
        (self.folder / "ballast").write_bytes(b"")
        if (extra := shutil.disk_usage(self.folder).free - free) > 0:
            with (self.folder / "ballast").open("wb") as ballast:
                os.posix_fallocate(ballast.fileno(), 0, extra)


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mounted = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], capture_output=True, text=True
    )
    if mounted.returncode:
        pytest.skip(f"a full disk needs the right to mount a tmpfs: {mounted.stderr.strip()}")
    yield SmallDisk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize(
    ("spec", "kilobytes"), [("11.2", (0, 4, 8, 12, 16, 20, 24)), ("12.9", (0, 8, 400, 1200, 1600, 2000))]
)
def test_a_full_cache_disk_is_named_and_never_stored_as_a_result(tmp_path, disk, monkeypatch, spec, kilobytes):
    project = make_project(tmp_path, toolkits=[spec], archs=["sm_80"])
    run(project, "good.db")
    for name in ("toolkits", "shared", "catalogue"):
        (disk.folder / name).symlink_to(cache_folder() / name)
    monkeypatch.setenv("PTXWATCH_CACHE", str(disk.folder))
    refused = 0
    for free in kilobytes:
        disk.leave(free * 1024)
        if problems := run(project, rebuild=True).problems:
            assert "no space" in problems[0].lower(), free
            refused += 1
        assert contents(project / "ptxwatch.db") in (([], []), contents(project / "good.db")), free
    assert refused >= 2
    disk.leave(2**30)
    assert run(project).problems == []
    assert contents(project / "ptxwatch.db") == contents(project / "good.db")


def test_a_full_database_disk_is_named_and_the_next_night_goes_on(project, undisturbed, disk, hook):
    night = request(project, "disk/ptxwatch.db")
    for kilobytes in (0, 100, 1000, 0, 40, 140):
        disk.leave(kilobytes * 1024)
        if kilobytes == 1000:
            Database(night.db, create=True).close()
            continue
        with pytest.raises(WorkError, match=r"ptxwatch\.db.*disk is full"):
            build_night(night, Webhook(hook.url))
        assert "disk is full" in hook.received.pop()["text"]
    disk.leave(2**30)
    assert build_night(night).problems == []
    assert (contents(night.db), recorded(disk.folder)) == (undisturbed, ["new"])
