"""The boids finding, whose toolkits cannot build the card's arch."""

import json
from pathlib import Path

import pytest
from pretend_gpu import pretend_run
from ptxwatch.common.blocks import to_markdown
from ptxwatch.db.database import Database
from ptxwatch.db.evidence import store_step
from ptxwatch.db.findings import load_finding, load_findings
from ptxwatch.evidence.investigate.steps import stored_investigation
from ptxwatch.evidence.rebuild.observation import Observation
from ptxwatch.evidence.rebuild.regression import load_regression
from ptxwatch.evidence.timing import timing_blocks
from ptxwatch.evidence.timing.stored import import_result
from ptxwatch.evidence.workarounds import Workaround, Workarounds
from ptxwatch.jobs.timing import write_pack

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

# The corpus's own launch needs hundreds of megabytes.
SMALL_LAUNCH = """
[cases.boids.launches.flock]
grid = 1
block = 256
arguments = [["u32 1 2 3", "f32 1 1 1 1 1 1"], "i32 1", "&out", "&out", "&out"]
buffers.out = { type = "f32", count = 2, output = true }
"""


def test_a_finding_says_what_ran_and_shows_it_on_every_arch(boids, monkeypatch):
    monkeypatch.chdir(boids)
    Path("ptxwatch.toml").write_text(SMALL_LAUNCH)
    with Database(boids / "ptxwatch.db") as database:
        with database.write() as connection:
            (finding,) = [each for each in load_findings(connection) if each.variant == "default"]
            regression = load_regression(connection, finding)
            known = {"observation": Observation(status="ok"), "outcome": "fixes", "effect": "", "kind": "unroll"}
            fix = Workaround(
                name="f", title="fix", flags=("-DROLLED_PROBE=1",), toolkit=regression.bad.toolkit, **known
            )
            store_step(connection, regression.key, "workarounds", Workarounds(tried=(fix,)).model_dump(mode="json"))
        groups = write_pack(database, finding.id, Path("pack.zip"), ["sm_80", "sm_90"]).manifest.groups

        def measure(arch, **changes):
            Path("result.json").write_text(json.dumps(pretend_run(Path("pack.zip"), arch=arch) | changes))
            return import_result(database, Path("result.json")).is_new

        assert measure("sm_90", time="2026-02-01T00:00:00Z")
        assert not measure("sm_90", time="2026-02-01T00:00:00Z")
        assert not measure("sm_90", time="2026-01-01T00:00:00Z")
        assert measure("sm_80")
        with database.read() as connection:
            on_sm_70, on_sm_80 = (stored_investigation(connection, finding, arch).timing for arch in ("sm_70", "sm_80"))
            measured = load_finding(connection, finding.id).measured

    assert (measured.arch, measured.before, measured.after) == ("sm_80", "11.2.152", "11.3.109")
    native, native_fixes, reassembled, fixes = (group.comparison for group in groups)
    assert [each.kind for each in (native, native_fixes, reassembled)] == ["sides", "workarounds", "reassembled"]
    assert [row.registers for row in native.rows[:2]] == [51, 156]
    assert all(group.comparison.shows_regression for group in groups)
    assert (reassembled.arch, reassembled.ptx_arch) == ("sm_90", "sm_80")
    assert native_fixes.rows[1].toolkit == "nvrtc 11.3.109"
    assert fixes.rows[1].toolkit == f"nvcc {reassembled.assembler}"
    assert fixes.rows[1].registers < 64 < fixes.rows[0].registers

    assert on_sm_70 == on_sm_80
    ampere, hopper = (to_markdown(timing_blocks(on_sm_70.model_copy(update={"runs": [r]}))) for r in on_sm_70.runs)
    for remark in ("NOT the toolkits' own cubins", "These times are from another arch"):
        assert remark in hopper
        assert remark not in ampere
