from dataclasses import replace

import pytest
from made_up import built, kernel
from ptxwatch.analysis.compare.comparison import compare
from ptxwatch.analysis.compare.upgrade import Loss, Timed, upgrade_verdict
from ptxwatch.analysis.compare.upgrade_text import all_breaks, verdict_blocks
from ptxwatch.common.blocks import to_terminal
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.records import Figures, ModuleDiagnostic

OLD_DIALECT = "/cache/13.0/include/cccl/cuda/std/dialect.h:41:6: error: #error libcu++ requires at least C++ 17."


def failed(*messages, module="k.cu"):
    errors = tuple(ModuleDiagnostic("error", message, module=module) for message in messages)
    return BuildResult("failed", messages[0], Figures(diagnostics=errors), command="")


def verdict_of(history, before="12.9", after="13.0"):
    with history.database.read() as connection:
        return upgrade_verdict(connection, compare(connection, before, after))


def text_of(verdict):
    return to_terminal(verdict_blocks(verdict))


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        (32, 32, "clear"),
        (41, 48, "clear"),
        (32, kernel(stack=4096), "worse"),
        (64, 65, "blocked"),
        (32, failed("error: no"), "blocked"),
        (32, BuildResult("crashed", "died", command=""), "blocked"),
        (32, built(), "blocked"),
        (failed("error: no"), failed("error: no"), "incomplete"),
        (failed("error: no"), 32, "incomplete"),
        (built(), built(), "incomplete"),
        (32, BuildResult("timeout", "slow", provisional=True), "incomplete"),
        (built(kernel("a"), kernel("b"), kernel("c")), built(kernel("a"), kernel("d")), "incomplete"),
        (built(kernel("a"), kernel("b"), kernel("c")), built(kernel("a"), kernel("b")), "clear"),
        (built(kernel(), constant_bytes=8), built(kernel(), constant_bytes=65_000), "worse"),
    ],
)
def test_the_verdict(history, before, after, outcome):
    verdict = verdict_of(history.add({"12.9": before, "13.0": after}, block_size=1024))
    assert verdict.record()["verdict"] == outcome
    assert text_of(verdict).startswith(f"{outcome}: 12.9 -> 13.0: ")
    assert "Only device code was built." in text_of(verdict)


def test_a_dropped_arch_blocks_until_the_sources_leave_it(history):
    history.add({"12.9": 32}, arch="sm_70").add({"12.9": 32, "13.0": 32})
    assert (verdict_of(history).outcome, verdict_of(history).dropped_archs) == ("blocked", ["sm_70"])
    assert verdict_of(history, "13.0", "12.9").outcome == "clear"
    assert verdict_of(history.add({"12.9": 32, "13.0": 32}, revision="r2")).outcome == "clear"


def test_a_case_or_a_revision_that_was_not_compared_is_no_all_clear(history):
    history.add({"12.9": 32, "13.0": 32}).add({"12.0": 32}, case="other")
    assert verdict_of(history).gaps == ["1 case not compared on any arch: other"]
    history.add({"12.9": 32, "13.0": 32}, case="other").add({"13.0": 200}, revision="r2")
    assert verdict_of(history).gaps == ["only an earlier revision was compared of c"]


def test_two_compilers_give_no_all_clear(history):
    history.add({"11.8:nvrtc": 32, "12.0:nvrtc": 32, "12.0": 32, "12.9": 32})
    assert verdict_of(history, "11.8", "12.9").outcome == "incomplete"
    assert text_of(verdict_of(history, "11.8", "12.0")).startswith("clear: NVRTC 11.8 -> NVRTC 12.0: ")


def test_a_loss_names_its_finding_and_a_slowdown_is_a_loss(history):
    history.add({"12.0": 32, "12.9": 32, "13.0": 128}, block_size=256)
    (loss,) = verdict_of(history).losses.worst
    assert (loss.finding, loss.change) == (history.finding().id, "registers 32 -> 128: occupancy 100% -> 25%")
    slower = Timed(1, [Loss("c / k", ["sm_80"], "major", "1.4 times the time")])
    assert replace(verdict_of(history, "12.0", "12.9"), timed=slower).outcome == "worse"


def test_failures_are_grouped_by_cause(history):
    for name in "abcde":
        history.add({"12.9": 32, "13.0": failed(OLD_DIALECT, "x.h(2): error: later", module=f"{name}.cu")}, case=name)
    refusal = "Entry function '{}' uses too much shared data (0x11300 bytes, 0xc000 max)"
    history.add({"12.9": 32, "13.0": failed(refusal.format("_Z4halfPf"), refusal.format("_Z4tilePf"))}, case="f")
    verdict = verdict_of(history)
    dialect, shared = verdict.breaks
    assert dialect.headline == "13.0's CCCL needs C++17 (5 files)"
    assert len(dialect.findings) == 5
    assert shared.kernels == ["half (70,400 bytes of 49,152)", "tile (70,400 bytes of 49,152)"]
    assert "-std=c++17" in text_of(verdict)
    assert "/cache" not in text_of(verdict)
    assert "e.cu" in to_terminal(all_breaks(verdict))


def test_where_nothing_builds_the_first_error_is_shown(history):
    missing = failed("k.cu:1:10: fatal error: missing.h: No such file or directory")
    text = text_of(verdict_of(history.add({"12.9": missing, "13.0": missing})))
    assert "nothing was compared" in text
    assert "missing.h: No such file or directory (1 file)\n  in k.cu:1" in text


@pytest.mark.parametrize(("flag", "notes"), [("--enable-tile", 1), ("-lineinfo", 0)])
def test_a_comparison_says_that_tile_kernels_are_left_out(history, flag, notes):
    result = replace(built(kernel()), command=f"nvcc -cubin {flag} k.cu")
    with history.add({"13.4": result, "13.5": result}).database.read() as connection:
        assert sum("tile kernels" in note for note in compare(connection, "13.4", "13.5").direct.notes) == notes
