"""`nightly` and `check` with a [replay] table, on the stand-in driver."""

import json

import pytest
from ptxwatch.cli.main import app
from repositories import commit
from typer.testing import CliRunner

# The stand-in slows down a cubin that holds `odd_toolkit`.
SOURCE = """#define ODD {}
#if ODD
__device__ int odd_toolkit;
#endif
__global__ void slow(int* data) {{ data[threadIdx.x] += 1 + ODD; }}
"""


@pytest.fixture
def project(stand_in, monkeypatch):
    """Writes a project, and gives a function that runs a command in it and returns its records."""
    folder = stand_in.folder / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LD_LIBRARY_PATH", stand_in.environment["LD_LIBRARY_PATH"])

    def write(odd, toolkits, steps=("slow:2",)):
        (folder / "k.cu").write_text(SOURCE.format(odd))
        top = f"toolkits = {toolkits}\narchs = ['sm_90']\nrunner = 'host'\n[cases.k]\n"
        (folder / "ptxwatch.toml").write_text(f"{top}[replay]\ncommand = {[*stand_in.program, *steps]}\n")
        return folder

    return write


def records(*arguments, status=0):
    done = CliRunner().invoke(app, [*arguments, "--format=json"], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


def test_the_nightly_tells_of_a_slowdown_and_once_of_a_missing_gpu(project, monkeypatch):
    project("(__CUDACC_VER_MINOR__ > 0)", ["12.0", "12.9"])
    assert [(each["change"], each["kind"]) for each in records("nightly")] == [("new", "run time")]
    (verdict,) = [each for each in records("check", "--against-toolkit=12.0", status=1) if each["record"] == "verdict"]
    assert (verdict["verdict"], verdict["timed"], len(verdict["slowdowns"])) == ("worse", 1, 1)
    monkeypatch.setenv("STAND_IN_NO_DEVICE", "1")
    assert [[each["change"] for each in records("nightly")] for _ in range(2)] == [["untimed"], []]


def test_a_check_fails_for_an_edit_that_is_slower_and_says_when_it_could_not_tell(project, monkeypatch):
    commit(project(0, ["12.9"]), "Begin")
    project(1, ["12.9"])
    (change,) = [each for each in records("check", "--against-commit=HEAD", status=1) if each["record"] == "change"]
    assert (change["kind"], change["file"], change["text"][:12]) == ("run time", "k.cu", "1.50x slower")

    project(0, ["12.9"], ["slow", "status:7"])
    assert "ended with status 7" in records("check", "--against-commit=HEAD", status=3)[1]["text"]
    monkeypatch.setenv("STAND_IN_NO_DEVICE", "1")
    assert "nothing was timed" in records("check", "--against-commit=HEAD")[1]["text"]
