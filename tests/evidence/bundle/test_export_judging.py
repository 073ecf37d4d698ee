"""Findings that are judged on more than one figure, through every step of an investigation and into a bundle."""

import json
from dataclasses import replace

import pytest
from bundles import NEW, repro, root, texts, unpacked, write
from command_line import ptxwatch
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.db.metrics import METRICS
from ptxwatch.evidence.blame.search import blame
from ptxwatch.evidence.diff.find import find_differences
from ptxwatch.evidence.investigate.confirm import confirm
from ptxwatch.evidence.rebuild.session import open_session
from ptxwatch.evidence.workarounds import find_workarounds

LATER = NEW.format(1209)
FILES = {
    "ptxwatch.toml": """
        [cases.bounds]
        sources = ["bounds.cu"]
        block_size = 256
        [cases.trade]
        sources = ["trade.cu"]
        block_size = 256
        [cases.recursive]
        sources = ["recursive.cu"]
        separate = true
    """,
    "bounds.cu": LATER + "__global__ void __launch_bounds__(NEW ? 128 : 256) k(float* p) { p[threadIdx.x] = 1; }\n",
    "trade.cu": LATER
    + """
        constexpr int UNROLLED = NEW ? 64 : 1;
        __global__ void k(float* p, int n) {
            float a[64];
            _Pragma("unroll UNROLLED") for (int i = 0; i < 64; ++i) a[i] = p[i];
            _Pragma("unroll 1") while (n--) _Pragma("unroll UNROLLED") for (int i = 0; i < 64; ++i) a[i] *= a[63 - i];
            _Pragma("unroll UNROLLED") for (int i = 0; i < 64; ++i) p[i] = a[i];
        }
    """,
    "recursive.cu": LATER
    + """
        __device__ __noinline__ int walk(int* p, int n) { return n < 2 ? *p : walk(p, n - 1) * walk(p + 1, n - 2); }
        __global__ void k(int* p, int n) {
            int own[NEW ? 64 : 8];
            for (int& each : own) each = *p++;
            *p = walk(own, n);
        }
    """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judging")
    write(folder, FILES)
    cases = [f"--case={name}" for name in ("bounds", "trade", "recursive")]
    ptxwatch("run", *cases, "--toolkit=12.0", "--toolkit=12.9", "--arch=sm_80", "--runner=host", cwd=folder)
    return folder


def investigated(project, kind, case):
    """The steps that need no other toolkit."""
    with Database(project / "ptxwatch.db") as database:
        with database.read() as connection:
            found = load_findings(connection, everything=True)
        (finding,) = [each for each in found if (each.kind, each.case) == (kind, case) and each.first_bad]
        with open_session(database, finding.id, runner="host") as session:
            return {
                "confirmation": confirm(session, []),
                "blame": blame(session, []),
                "differences": find_differences(session)[0],
                "workarounds": find_workarounds(session, [], tries=1),
            }


def test_launch_bounds_that_refuse_the_block_size(project):
    steps = investigated(project, "launch bounds", "bounds")
    assert steps["confirmation"].change == "launch bounds 256 -> 128: cannot launch 256 threads"
    assert (steps["workarounds"].best.kind, steps["workarounds"].best.outcome) == ("toolkit", "fixes")
    place, bundle = unpacked(project, "launch bounds", "bounds", **steps)
    assert not bundle.notes and "REPRODUCED: refused launches 0 -> 1" in texts(place)["REPORT.txt"]
    assert [row["max_threads"] for row in json.loads(texts(place)["figures.json"])] == [256, 128]
    assert "NOT REPRODUCED" in repro(place, root("12.0"), root("12.0"), status=1)


def test_registers_in_trade_for_a_stack_frame(project):
    steps = investigated(project, "registers", "trade")
    assert "in trade for stack 256 -> 0 bytes" in steps["confirmation"].change
    assert not steps["confirmation"].mismatches
    (going_back,) = steps["workarounds"].tried
    assert (going_back.outcome, going_back.costs) == ("trades", ("stack 0 -> 256 bytes: first stack frame",))
    _, bundle = unpacked(project, "registers", "trade", **steps)
    assert "in trade for" in bundle.title and not bundle.notes


def test_the_script_counts_a_linked_recursive_kernels_stack_as_we_do(project):
    place, bundle = unpacked(project, "local memory", "recursive")
    good, bad = json.loads(texts(place)["repro/expected.json"])["source"]["figures"]["stack"]
    assert bad - good >= (64 - 8) * 4 and not bundle.notes
    assert f"REPRODUCED: stack {good} -> {bad}" in texts(place)["REPORT.txt"]


def test_a_metric_that_the_script_cannot_read_is_known_by_its_code(project, monkeypatch):
    monkeypatch.setitem(METRICS, "registers", replace(METRICS["registers"], label="new metric"))
    place, bundle = unpacked(project, "registers", "trade")
    assert "REPRODUCED: new metric " in texts(place)["REPORT.txt"] and not bundle.notes
    write(place, {"source/trade.cu": FILES["trade.cu"].replace("*=", "+=")})
    assert "cannot read new metric" in repro(place, root("12.0"), root("12.9"), status=2)
