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


def test_help_lists_every_command_in_a_group_with_a_whole_summary(tmp_path):
    text = ptxwatch("--help", cwd=tmp_path, env={"COLUMNS": "120"}).stdout
    groups = text.partition("\nMeasure:\n")[2]
    assert "Commands:" not in text
    assert "..." not in groups + ptxwatch("toolkits", "--help", cwd=tmp_path).stdout.partition("Commands:")[2]
    assert "  import  " in groups
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("inv", ["investigate"]),
        ("results --case bi", ["birds", "birds:default"]),
        ("results --toolkit 12.1", ["12.1.1"]),
    ],
)
def test_the_shell_completes_commands_and_stored_names(history, tmp_path, typed, offered):
    history.add({"12.0": 32, "12.1": 130}, case="birds")
    asked = {"_PTXWATCH_COMPLETE": "complete_bash", "COMP_WORDS": f"ptxwatch {typed}"}
    asked["COMP_CWORD"] = str(len(typed.split()))
    assert ptxwatch(cwd=tmp_path, env=asked).stdout.split() == offered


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
