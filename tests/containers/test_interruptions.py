"""A run that is stopped, and an engine that dies or is far away."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from command_line import PROGRAM
from engines import BASE, ENGINE_SCRIPT, HANGING_KERNEL, containers_of, wait_until
from ptxwatch.collector.build.runners import open_runner
from ptxwatch.common.errors import WorkError
from ptxwatch.containers.docker_runner import CACHE_LABEL, SCRATCH_LABEL
from ptxwatch.containers.engine import Engine
from ptxwatch.containers.runner import Command
from ptxwatch.db.database import Database
from ptxwatch.db.schema import builds


@contextmanager
def hanging_run(cache):
    """Yields the process once both its compilers are at work."""

    def compiling():
        return len({path.parent for path in cache.glob("scratch/*/*/0/tmpxft_*")})

    Path("k.cu").write_text(HANGING_KERNEL)
    matrix = ["k.cu", "--toolkit=12.0", "--arch=sm_75", "--arch=sm_80", "--arch=sm_86", "-j2"]
    command = [PROGRAM, "run", *matrix, "--runner=docker", f"--base-image={BASE}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: process.poll() is not None or compiling() == 2)
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def stored_builds():
    with Database(Path("ptxwatch.db")) as database, database.read() as connection:
        return connection.execute(builds.select()).all()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_container_and_no_result(engine, cache, number):
    with hanging_run(cache) as process:
        assert len(containers_of(engine, cache)) == 2
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert containers_of(engine, cache) == []
        assert "Traceback" not in process.stderr.read()
    assert stored_builds() == []


def test_after_kill_9_the_next_run_clears_its_predecessors_containers_and_no_others(engine, cache, request):
    def ids():
        return {each["Id"] for each in containers_of(engine, cache)}

    elsewhere = {CACHE_LABEL: "1000:1:/home/other/scratch", SCRATCH_LABEL: "/home/other/scratch/gone"}
    strangers = [engine.api.create_container(BASE, ["true"], labels=labels) for labels in (elsewhere, {})]
    request.addfinalizer(lambda: [engine.api.remove_container(stranger) for stranger in strangers])
    with closing(open_runner("docker", BASE)) as neighbour:
        neighbours = ids()
        with hanging_run(cache) as process:
            paused, _ = ids() - neighbours
            engine.api.pause(paused)
            process.kill()
        wait_until(lambda: ids() == neighbours | {paused})
        open_runner("docker", BASE).close()
        assert ids() == neighbours
        assert neighbour.run(Command(("/bin/true",), neighbour.scratch)).succeeded
    assert {engine.api.inspect_container(stranger)["State"]["Status"] for stranger in strangers} == {"created"}


class SecondEngine:
    """Like one on another machine, it sees an empty folder in place of `hidden`."""

    def __init__(self, folder):
        self.folder, self.hidden = folder, folder / "hidden"
        self.hidden.mkdir()

    def start(self):
        script = 'mount -t tmpfs none "$1/hidden" && "$0" start "$1"'
        command = ["unshare", "--mount", "sh", "-c", script, ENGINE_SCRIPT, self.folder]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def kill(self):
        os.kill(int((self.folder / "pid").read_text()), signal.SIGKILL)


@pytest.fixture(scope="module")
def _second_engine(engine):
    if os.getuid() or not shutil.which("dockerd"):
        pytest.skip("starting a second engine needs root and dockerd")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        container = engine.api.create_container(BASE, ["true"])
        with Path(folder, "base.tar").open("wb") as file:
            file.writelines(engine.api.export(container))
        engine.api.remove_container(container)
        yield SecondEngine(Path(folder))
        subprocess.run([ENGINE_SCRIPT, "stop", folder], check=True)


@pytest.fixture
def second_engine(_second_engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", _second_engine.start())
    return _second_engine


def test_an_engine_that_cannot_see_our_folders_is_not_used(second_engine, cache, monkeypatch):
    monkeypatch.setenv("PTXWATCH_CACHE", str(shutil.copytree(cache, second_engine.hidden / "cache", symlinks=True)))
    notices = []
    with closing(open_runner("auto", BASE, notices.append)) as runner:
        assert runner.name == "host"
    assert "cannot see this machine's folders" in notices[-1]
    with pytest.raises(WorkError, match="cannot see this machine's folders"):
        open_runner("docker", BASE)


def test_an_engine_that_dies_mid_run_stores_nothing(second_engine, cache):
    with hanging_run(cache) as process:
        second_engine.kill()
        status, message = process.wait(), process.stderr.read()
    second_engine.start()
    assert (status, stored_builds()) == (3, [])
    assert "its engine died" in message
    open_runner("docker", BASE).close()
    with closing(Engine()) as restarted:
        assert containers_of(restarted, cache) == []
