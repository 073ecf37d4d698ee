import subprocess
import sys
from pathlib import Path

import pytest
from engines import wait_until
from ptxwatch.common.errors import WorkError
from ptxwatch.containers.runner import PYTHON, Command


def is_gone(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def test_nothing_is_inherited(runner, tmp_path):
    assert runner.run(Command(("/usr/bin/env",), tmp_path, {"A": "1"})).output == "A=1\n"


def test_peak_memory_is_the_commands_and_not_the_callers(runner, tmp_path):
    small, large = (runner.run(Command((PYTHON, "-c", f"b'x' * {size}"), tmp_path)) for size in (1, 200_000_000))
    assert small.peak_memory < 40e6 < 200e6 < large.peak_memory


def test_a_time_out_stops_the_children_too(runner, tmp_path):
    outcome = runner.run(Command(("/bin/sh", "-c", "sleep 600 & echo $!; wait"), tmp_path, timeout=1))
    assert outcome.limit == "time"
    wait_until(lambda: is_gone(outcome.output))


def test_a_missing_program_is_no_outcome(runner, tmp_path):
    with pytest.raises(WorkError, match="No such file"):
        runner.run(Command(("/nowhere/nvcc",), tmp_path))


def test_a_killed_caller_leaves_no_compiler_running(tmp_path):
    program = """
from pathlib import Path
from ptxwatch.containers.host import HostRunner
from ptxwatch.containers.runner import Command
HostRunner().run(Command(("/bin/sh", "-c", "sleep 600 & echo $! > draft; mv draft pid; wait"), Path.cwd()))
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as caller:
        wait_until((tmp_path / "pid").exists)
        caller.kill()
    wait_until(lambda: is_gone((tmp_path / "pid").read_text()))
