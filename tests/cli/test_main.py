"""What all commands share."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from command_line import PROGRAM, ptxwatch
from ptxwatch.cli.main import main


def test_version(tmp_path):
    assert ptxwatch("--version", cwd=tmp_path).stdout == f"ptxwatch {version('ptxwatch')}\n"


def test_short_help(tmp_path):
    assert "--dry-run" in ptxwatch("toolkits", "install", "-h", cwd=tmp_path).stdout


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_left_is_not_taken_for_a_regression(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        arguments = [PROGRAM, "occupancy", "--arch=80", "--registers=44"]
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        done = subprocess.run(arguments, stdout=pipe, stderr=subprocess.PIPE, text=True, env=environment)
    assert (done.returncode, done.stderr) == (141, "")


def test_toolkits_install_takes_the_configurations_toolkits_as_run_does(tmp_path):
    (tmp_path / "ptxwatch.toml").write_text('toolkits = ["/no/such/cuda"]')
    assert "/no/such/cuda" in ptxwatch("toolkits", "install", "--dry-run", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("fault", [KeyError, EOFError, BaseException])
def test_an_internal_error_is_not_taken_for_a_regression(fault, monkeypatch, capsys):
    def fail(_):
        raise fault("planted")

    monkeypatch.setattr("ptxwatch.common.locations.database_path", fail)
    monkeypatch.setattr("sys.argv", ["ptxwatch", "findings"])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("sys.excepthook", sys.excepthook)
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 3
    assert f"internal error, so the work was not done: {fault.__name__}('planted')" in capsys.readouterr().err
