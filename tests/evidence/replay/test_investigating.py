"""A slowdown on the stand-in driver, from its finding to its bug report."""

import json
import subprocess
import sys
import zipfile

import pytest
from ptxwatch.cli.main import app
from ptxwatch.collector.toolkits import resolve
from ptxwatch.evidence.investigate import steps
from ptxwatch.jobs import replay
from real_toolkits import NEWEST
from typer.testing import CliRunner

# The stand-in slows down a cubin that holds `odd_toolkit`. Launch bounds are the workaround: they take that away.
SOURCE = """#define ODD 0
#pragma push_macro("ODD")
#undef ODD
#define ODD (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ > 1200)
#undef __launch_bounds__
#define __launch_bounds__(...) _Pragma("pop_macro(\\"ODD\\")")
__global__ void slow(int* data) {
#if ODD
    data[threadIdx.x] += 2;
#else
    data[threadIdx.x] += 1;
#endif
}
#if ODD
__device__ int odd_toolkit;
#endif
"""
ARGUMENT, VARIABLE = "status:000000000000", "a-secret-of-the-environment"


@pytest.fixture
def slowed(stand_in, monkeypatch):
    """Runs a command in a project whose kernel is slower from 12.9 on. Only the tests' toolkits are on offer."""
    offered = resolve(["12.0", "12.9", NEWEST]), True
    for module in (steps, replay):
        monkeypatch.setattr(module, "on_offer", lambda: offered)
    for name, value in (stand_in.environment | {"TOKEN": VARIABLE}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(stand_in.folder)
    (stand_in.folder / "ptxwatch.db").unlink()
    (stand_in.folder / "slowed.cu").write_text(SOURCE)

    def run(*arguments):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False, env={"COLUMNS": "1000"})
        assert done.exit_code == 0, done.output
        return done.stdout

    return run


def test_one_more_replay_finds_the_version_the_cause_and_a_workaround(slowed, stand_in):
    program = [*stand_in.program, "slow:2", ARGUMENT]
    slowed("replay", "--source=slowed.cu", "--toolkit=12.0", f"--toolkit={NEWEST}", "--runner=host", "--", *program)
    (found,) = json.loads(slowed("findings", "--format=json"))
    assert (found["kind"], found["first_bad"], round(found["measured"]["ratio"], 1)) == ("run time", "13.5", 1.5)

    slowed("investigate", found["id"], "--pack=more.zip", "--runner=host")
    subprocess.run([sys.executable, "-S", "more.zip", "--", *program], check=True, capture_output=True)
    slowed("time", "--import=more.result.json")
    assert json.loads(slowed("findings", "--format=json"))[0]["first_bad"] == "12.9"
    known = json.loads(slowed("investigate", found["id"], "--format=json", "--runner=host"))
    assert [sample["verdict"] for sample in known["bisection"]["samples"]] == ["good", "bad", "bad"]
    assert known["blame"]["culprit"] == "front end"
    outcomes = {each["kind"]: each["outcome"] for each in known["workarounds"]["tried"]}
    assert (outcomes["launch bounds"], outcomes["optimisation"]) == ("fixes", "no gain")
    assert "+__global__ __launch_bounds__(64" in slowed("investigate", found["id"], "--patch=best")

    assert "built the very code that was replayed" in slowed("export", found["id"], "--runner=host")
    with zipfile.ZipFile("bug.zip") as bundle:
        assert "1.50x slower on Stand-in driver" in bundle.read("REPORT.txt").decode().splitlines()[0]
        kept = [bundle.read(name) for name in bundle.namelist()]
    kept += [path.read_bytes() for path in stand_in.folder.glob("ptxwatch.db*")]
    assert not [secret for secret in (ARGUMENT, VARIABLE, "scripted_program") if secret.encode() in b"".join(kept)]


def test_other_outputs_are_investigated_on_this_machines_card(slowed, stand_in):
    (stand_in.folder / "slowed.cu").write_text(SOURCE.replace("slow(", "wrong("))
    program = ["--", *stand_in.program, "wrong"]
    slowed("replay", "--source=slowed.cu", "--toolkit=12.0", "--toolkit=12.9", "--runner=host", *program)
    (found,) = json.loads(slowed("findings", "--format=json"))
    answer = slowed("investigate", found["id"], "--runner=host", *program)
    assert "other outputs on Stand-in driver: they differ by more than rounding. Still there in nvcc 13.5" in answer
    assert "Cause: the front end." in answer
    assert "on wrong (slowed.cu:7) (the good side's outputs)." in answer
