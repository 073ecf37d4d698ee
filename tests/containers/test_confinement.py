"""What a command can do in its container, and how many containers there are."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from engines import BASE, containers_of, wait_until
from ptxwatch.collector.build.runners import open_runner
from ptxwatch.common.errors import WorkError
from ptxwatch.containers import agent_pool, confinement
from ptxwatch.containers.runner import PYTHON, Command


@pytest.fixture
def docker(cache):
    with closing(open_runner("docker", BASE, memory_gb=0.2)) as opened:
        yield opened


def shell(runner, script, **options):
    return runner.run(Command(("/bin/sh", "-c", script), runner.scratch, {"PATH": "/usr/bin:/bin"}, **options))


def python(runner, program, **options):
    return runner.run(Command((PYTHON, "-I", "-S", "-c", program), runner.scratch, **options))


def processes(runner):
    return len(shell(runner, "echo /proc/[0-9]*").output.split())


def test_there_is_no_network(docker):
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"import socket; print(socket.if_nameindex()); socket.create_connection({server.getsockname()})"
        output = python(docker, program).output
    assert "[(1, 'lo')]" in output
    assert "ConnectionRefusedError" in output


def test_only_scratch_can_be_written_and_only_what_is_named_can_be_read(docker, cache, tmp_path):
    (headers := tmp_path / "headers").mkdir()
    (tmp_path / "private").write_text("secret")
    for folder in ("/", "/tmp", cache / "sources", cache / "toolkits", headers):
        assert "Read-only file system" in shell(docker, f"touch '{folder}/x'", reads=(headers,)).output
    for hidden in (tmp_path / "private", cache / "catalogue"):
        assert "No such file" in shell(docker, f"ls '{hidden}'").output
    assert shell(docker, "echo kept > note").succeeded
    assert (docker.scratch / "note").read_text() == "kept\n"


def test_there_are_no_capabilities_and_none_to_gain(docker):
    status = dict(line.split(":\t") for line in shell(docker, "cat /proc/self/status").output.splitlines())
    assert {int(status[name], 16) for name in ("CapPrm", "CapEff", "CapBnd")} == {0}
    assert status["NoNewPrivs"] == "1"


def test_commands_run_as_the_caller(docker, cache, monkeypatch):
    assert shell(docker, "touch made").succeeded
    assert (docker.scratch / "made").stat().st_uid == os.getuid()
    monkeypatch.setattr(os, "getuid", lambda: 4321)
    monkeypatch.setattr(os, "getgroups", lambda: [77])
    assert confinement.identity({}) == (f"4321:{os.getgid()}", {"group_add": ["77"]})
    assert confinement.identity({"SecurityOptions": ["name=seccomp,profile=default", "name=rootless"]}) == ("0:0", {})
    assert confinement.identity({"OperatingSystem": "Docker Desktop"}) == ("0:0", {})
    in_wsl = {"OperatingSystem": "Docker Desktop", "KernelVersion": "5.15.167.4-microsoft-standard-WSL2"}
    assert confinement.identity(in_wsl) == confinement.identity({})


def test_a_hang_is_stopped_with_children_that_left_its_group(docker):
    outcome = shell(docker, "setsid sleep 600 & sleep 600 & wait", timeout=0.5)
    assert outcome.limit == "time"
    assert processes(docker) == 2


def test_running_out_of_memory_is_told_from_a_crash_and_from_a_kill(docker):
    greedy = "import os, time; os.fork() or time.sleep(600); b'x' * 400_000_000"
    assert python(docker, greedy).limit == "memory"
    assert processes(docker) == 2
    crash = shell(docker, "kill -SEGV $$")
    assert (crash.exit_code, crash.limit) == (-11, None)
    with pytest.raises(WorkError, match="killed from outside"):
        shell(docker, "kill -KILL $$")


def test_processes_are_limited(cache, monkeypatch):
    monkeypatch.setattr(confinement, "MOST_PROCESSES", 30)
    with closing(open_runner("docker", BASE)) as runner:
        assert "Cannot fork" in shell(runner, "for i in $(seq 40); do sleep 600 & done").output
        assert processes(runner) == 2


def test_containers_stay_as_few_as_the_commands_in_flight(docker, engine, cache, tmp_path):
    def read_in(folder):
        folder.mkdir(exist_ok=True)
        return shell(docker, f"ls '{folder}' && cat /etc/hostname", reads=(folder,)).output

    with ThreadPoolExecutor(2) as threads:
        assert len(set(threads.map(read_in, [cache / "sources" / str(number) for number in range(20)]))) <= 2
    outside = [tmp_path / f"include{number}" for number in range(3)]
    last = [read_in(folder) for folder in outside][-1]
    assert {read_in(folder) for folder in outside} == {last}
    assert len(containers_of(engine, cache)) <= 2


def test_idle_containers_of_other_images_make_way(docker, engine, cache, monkeypatch):
    monkeypatch.setattr(agent_pool, "SPARE_AGENTS", 1)
    image = engine.image(BASE, print).id
    for spelling in (BASE, f"{BASE}:latest", image.removeprefix("sha256:")):
        assert shell(docker, "true", image=spelling).succeeded
    assert len(containers_of(engine, cache)) == 2


def test_a_container_killed_from_outside_gives_no_outcome_and_is_replaced(docker, engine, cache):
    def kill():
        wait_until((docker.scratch / "begun").exists)
        engine.api.kill(containers_of(engine, cache)[0]["Id"])

    killer = threading.Thread(target=kill)
    killer.start()
    with pytest.raises(WorkError, match="stopped from outside"):
        shell(docker, "touch begun; sleep 600")
    killer.join()
    assert shell(docker, "true").succeeded
