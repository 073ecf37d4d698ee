"""Histories over many toolkits, archs and revisions."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import built, kernel, toolkit_record
from ptxwatch.analysis.findings.episodes import judge_of, trace
from ptxwatch.analysis.findings.lanes import Point, lanes_of
from ptxwatch.analysis.rules import MAJOR, Context
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import BuildResult, StoredBuild
from ptxwatch.db.metrics import KernelFigures
from ptxwatch.db.toolkits import StoredToolkit

FAILED = BuildResult("failed", "error")


def span(finding):
    return finding.last_good, finding.first_bad, finding.fixed_in, finding.state


def verdicts(finding):
    return {arch.arch: arch.verdict for arch in finding.per_arch}


def test_a_small_step_before_a_jump_does_not_blur_it(history):
    finding = history.add({"12.0": 57, "12.1": 58, "12.2": 163, "12.3": 160}, block_size=256).finding()
    assert span(finding) == ("12.1", "12.2", None, "new")
    assert finding.summary.endswith("occupancy 50% -> 12.5%; it began with registers 58 -> 163 in 12.2")
    assert "1024" not in finding.summary
    assert finding.newest == "12.3"


def test_versions_are_ordered_as_numbers_whatever_order_they_came_in(history):
    assert span(history.add({"12.10": 163, "12.2": 58, "12.9": 58}).finding())[:2] == ("12.9", "12.10")


def test_patches_of_one_release_are_named_in_full(history):
    assert span(history.add({"12.9.41": 58, "12.9.86": 163}).finding())[:2] == ("12.9.41", "12.9.86")


def test_small_steps_add_up(history):
    stacks = {"12.0": 400, "12.1": 440, "12.2": 480, "12.3": 520}
    finding = history.add({name: kernel(stack=size) for name, size in stacks.items()}).finding()
    assert span(finding) == ("12.2", "12.3", None, "new")
    assert finding.summary == "stack 400 -> 520 bytes in steps from 12.0 to 12.3"


def test_a_fixed_regression_keeps_its_finding_and_its_id_when_it_returns(history):
    fixed = history.add({"12.0": 32, "12.1": 128, "12.2": 32}).finding()
    assert span(fixed) == ("12.0", "12.1", "12.2", "fixed")
    again = history.add({"12.3": 128}).finding()
    assert (again.id, span(again)) == (fixed.id, ("12.2", "12.3", None, "new"))
    assert [episode.fixed_in for episode in again.episodes] == ["12.2", None]


def test_a_regression_that_gets_worse_says_so(history):
    finding = history.add({"12.0": 32, "12.1": 64, "12.2": 72}, block_size=1024).finding()
    assert (finding.severity, finding.first_bad) == ("critical", "12.1")
    assert finding.summary.startswith("registers 32 -> 72 from 12.0 to 12.2: cannot launch 1024 threads")


def test_one_finding_covers_all_archs(history):
    history.add({"12.0": 32, "12.1": 128}, arch="sm_80").add({"12.0": 32, "12.1": 32}, arch="sm_70")
    finding = history.add({"12.1": 128}, arch="sm_90").finding()
    assert verdicts(finding) == {"sm_70": "unaffected", "sm_80": "regressed", "sm_90": "no baseline"}
    assert finding.archs == ["sm_80"]


def test_fixed_means_on_every_arch_that_is_still_built(history):
    history.add({"12.0": 32, "12.1": 128, "12.2": 128}, arch="sm_70")
    assert history.add({"12.0": 32, "12.1": 128, "12.2": 32}).finding().state == "new"
    finding = history.add({"13.0": 32}).finding()
    assert span(finding) == ("12.0", "12.1", "12.2", "fixed")
    assert finding.notes == ["never fixed on sm_70, which newer toolkits do not build"]


def test_a_dropped_arch_is_no_fix(history):
    history.add({"12.0": 32, "12.1": 128}, arch="sm_70")
    assert span(history.add({"12.0": 32, "12.1": 32, "13.0": 32}).finding()) == ("12.0", "12.1", None, "new")


def test_a_lost_kernel_or_a_failed_build_is_no_fix(history):
    history.add({"12.0": 32, "12.1": 128, "12.2": built(kernel("other")), "12.3": FAILED})
    assert {f.kind: span(f) for f in history.findings()} == {
        "registers": ("12.0", "12.1", None, "new"),
        "build": ("12.2", "12.3", None, "new"),
    }


def test_nvrtc_is_not_compared_with_nvcc(history):
    assert history.add({"11.8:nvrtc": 32, "12.0:nvrtc": 32, "12.0": 128, "12.1": 128}).findings(everything=True) == []


@pytest.mark.parametrize("other", ["12.2", "12.2:nvrtc", "12.2:triton"])
def test_a_third_compiler_has_a_history_of_its_own(history, other):
    finding = history.add({"12.0:clang": 32, "12.1:clang": 128, other: 32}).finding()
    assert (span(finding), finding.newest) == (("12.0", "12.1", None, "new"), "12.1")


def test_an_open_finding_carries_over_to_nvcc_if_that_is_bad_too(history):
    finding = history.add({"11.2:nvrtc": 58, "11.3:nvrtc": 163, "12.0:nvrtc": 163, "12.0": 161, "12.1": 161}).finding()
    assert (span(finding), finding.newest) == (("11.2", "11.3", None, "new"), "12.1")
    assert span(history.add({"12.2": 60, "12.3:nvrtc": 60}).finding()) == ("11.2", "11.3", "12.2", "fixed")


def test_otherwise_it_ends_with_nvrtc_which_is_no_fix(history):
    finding = history.add({"11.2:nvrtc": 58, "11.3:nvrtc": 163, "12.0:nvrtc": 163, "12.0": 58}).finding()
    assert span(finding) == ("11.2", "11.3", None, "ended")


def test_drift_restarts_at_nvcc(history):
    stacks = {"11.8:nvrtc": 400, "12.0:nvrtc": 480, "12.0": 480, "12.1": 560}
    assert history.add({name: kernel(stack=size) for name, size in stacks.items()}).findings() == []


def test_an_nvrtc_only_release_between_nvcc_ones_does_not_hide_nvccs_fix(history):
    series = {"12.0:nvrtc": 32, "12.0": 32, "12.2": 128, "12.3:nvrtc": 128, "12.4:nvrtc": 128, "12.4": 128, "12.6": 32}
    assert span(history.add(series).finding()) == ("12.0", "12.2", "12.6", "fixed")


def test_producers_are_not_compared_with_each_other(history):
    assert history.add({"12.0": 32, "12.1": replace(kernel(registers=128), producer="nvlink")}).findings() == []


def test_a_changed_host_compiler_or_standard_is_named(history):
    old, new = toolkit_record("12.0", host_compiler="gcc 11"), toolkit_record("12.1", host_compiler="gcc 13")
    sides = [(old, replace(built(kernel()), std="c++14")), (new, replace(built(kernel(stack=8)), std="c++17"))]
    assert history.add(sides).finding().notes == [
        "the host compiler changed too (gcc 11 -> gcc 13)",
        "the default -std changed too (c++14 -> c++17)",
    ]


def test_an_edited_source_is_never_a_toolkit_regression(history):
    assert history.add({"12.0": 32}).add({"12.1": 128}, revision="r2").findings(everything=True) == []


def test_a_finding_outlives_an_edit_until_both_sides_are_measured_again(history):
    first = history.add({"12.0": 32, "12.1": 128}).finding()
    kept = history.add({"12.1": 40}, revision="r2").finding()
    assert (kept.id, kept.state, kept.current) == (first.id, "new", False)
    assert history.add({"12.0": 40}, revision="r2").findings() == []
    assert [finding.state for finding in history.findings(everything=True)] == ["superseded"]


def test_a_renamed_library_kernel_is_paired_only_if_that_is_unambiguous(history):
    families = dict.fromkeys(["old", "new", "twin"], "sort")
    history.add({"12.0": built(kernel("old"), families=families), "12.1": built(kernel("new", 128), families=families)})
    assert history.finding().paired
    assert history.add({"12.2": built(kernel("new", 128), kernel("twin"), families=families)}).findings() == []


@pytest.mark.parametrize("hosts", [("gcc 11", "gcc 13"), ("gcc 13", "gcc 11"), ("clang 17", "gcc 12")])
def test_two_toolkits_of_one_version_are_no_step(history, hosts):
    lean, heavy = (toolkit_record("12.0", host_compiler=host) for host in hosts)
    assert history.add([(lean, 32), (heavy, 128)]).findings(everything=True) == []
    later = [
        (toolkit_record("12.1", host_compiler=hosts[0]), 32),
        (toolkit_record("12.1", host_compiler=hosts[1]), 128),
    ]
    assert history.add(later).findings(everything=True) == []
    assert span(history.add([(toolkit_record("12.2", host_compiler=hosts[0]), 128)]).finding())[:2] == ("12.1", "12.2")


def test_a_trade_there_and_back_does_not_hide_a_loss(history):
    series = {"12.0": kernel(registers=64), "12.1": kernel(registers=32, stack=400), "12.2": kernel(registers=128)}
    found = {finding.kind: finding for finding in history.add(series, block_size=256).findings()}
    assert found["registers"].summary.startswith("registers 64 -> 128")
    assert (found["registers"].status, found["local memory"].status) == ("open", "fixed")


@given(st.lists(st.tuples(st.integers(16, 255), st.sampled_from([0, 0, 400])), min_size=1, max_size=12))
def test_a_toolkit_is_in_an_episode_exactly_when_it_is_bad_against_an_earlier_one(series):
    judge = judge_of("registers", Context.of(CaseSettings(block_size=256), "k", "sm_80"))
    points = [
        Point(StoredBuild(n, StoredToolkit(n, f"12.{n}", f"12.{n}.1", "nvcc"), "sm_80"), KernelFigures(count, stack))
        for n, (count, stack) in enumerate(series)
    ]
    bad = {
        n for n, new in enumerate(points) if any(judge(p.figures, new.figures).severity >= MAJOR for p in points[:n])
    }
    episodes = trace(lanes_of(points), judge, MAJOR)
    assert {n for e in episodes for n in range(e.first_bad.build.id, e.latest.build.id + 1)} == bad
    assert all(e.last_good.build.id not in bad and (e.is_open or e.fixed.build.id not in bad) for e in episodes)
