"""A headline holds for the newest toolkit, and agrees with the figures beside it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import kernel
from ptxwatch.analysis.findings.episodes import judge_of, trace
from ptxwatch.analysis.findings.headline import headline_of
from ptxwatch.analysis.findings.lanes import Point, lanes_of
from ptxwatch.analysis.findings.search import Filter, search_findings
from ptxwatch.analysis.findings.tables import before_and_after, shown_sides
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.analysis.rules import MAJOR, MINOR, Context
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.builds import BuildResult, StoredBuild
from ptxwatch.db.metrics import KernelFigures
from ptxwatch.db.toolkits import StoredToolkit


def table_of(finding):
    table = before_and_after(finding.arch, shown_sides(finding, finding.lead, {}), of_kernel=True)
    return {label: values for label, *values in table.rows}


def test_a_regression_that_eased_gives_todays_cost(history):
    finding = history.add({"12.0": 32, "12.1": 128, "12.2": 40}, block_size=256).finding()
    expected = "registers 32 -> 40 from 12.0 to 12.2: occupancy 100% -> 75%; it began with registers 32 -> 128 in 12.1"
    assert (finding.summary, finding.lead.summary, finding.first_bad) == (expected, expected, "12.1")
    assert table_of(finding)["occupancy"] == ["100%", "25%", "75%"]
    with history.database.read() as connection:
        assert [found.id for found in search_findings(connection, Filter(release="12.1"))] == [finding.id]


def test_findings_are_ordered_by_todays_cost(history):
    history.add({"12.0": 32, "12.1": 128, "12.2": 40}, case="eased", block_size=256)
    history.add({"12.0": 32, "12.1": 64, "12.2": 64}, case="stayed", block_size=256)
    assert [finding.case for finding in history.findings()] == ["stayed", "eased"]


def test_a_fixed_finding_tells_how_it_began(history):
    finding = history.add({"12.0": 32, "12.1": 128, "12.2": 40, "12.3": 32}, block_size=256).finding()
    assert finding.summary == "registers 32 -> 128 in 12.1: occupancy 100% -> 25%"


@pytest.mark.parametrize(("registers", "severity"), [((41, 48, 42), "minor"), ((48, 41, 46), "improvement")])
def test_lesser_findings_give_the_newest_figure_too(history, registers, severity):
    history.add(dict(zip(("12.0", "12.1", "12.2"), registers, strict=True)), block_size=256)
    (finding,) = [each for each in history.findings(everything=True) if each.severity == severity and each.lead.latest]
    assert finding.summary.startswith(f"registers {registers[0]} -> {registers[2]} from 12.0 to 12.2")
    assert table_of(finding)["registers"] == list(registers)


def test_an_accepted_minor_finding_may_move_while_it_stays_minor(history):
    (minor,) = history.add({"12.0": 41, "12.1": 42, "12.2": 43}, block_size=256).findings(everything=True)
    triage(history.database, minor.id, "accepted")
    assert [each.state for each in history.add({"12.3": 48}, block_size=256).findings(everything=True)] == ["accepted"]


def test_a_failing_build_gives_todays_reason(history):
    series = {"12.0": 32, "12.1": BuildResult("failed", "no foo"), "12.2": BuildResult("failed", "no bar")}
    assert history.add(series).finding().summary == "no longer builds in 12.1; in 12.2: no bar"


def test_callees_add_up_visibly(history):
    before, after = kernel(spill_stores=48, callee_spill_stores=16), kernel(spill_stores=68, callee_spill_stores=32)
    finding = history.add({"12.0": before, "12.1": after}).finding()
    assert finding.summary == "spill stores 64 -> 100 bytes with callees (its own: 48 -> 68) in 12.1"
    assert {label: values for label, values in table_of(finding).items() if "spill" in label} == {
        "spill stores, bytes": [48, 68],
        "callee spill stores, bytes": [16, 32],
        "spill stores with callees, bytes": [64, 100],
    }


def test_a_recursive_kernels_stack_adds_up_visibly(history):
    before, after = (kernel(stack=own, callee_stack=96, cumulative_stack=None) for own in (64, 512))
    finding = history.add({"12.0": before, "12.1": after}).finding()
    assert finding.summary == "stack 160 -> 608 bytes with callees (its own: 64 -> 512) in 12.1"
    assert table_of(finding)["stack with callees, bytes"] == [160, 608]


@given(st.lists(st.integers(16, 255), min_size=2, max_size=10), st.sampled_from([MINOR, MAJOR]), st.booleans())
def test_an_open_headline_starts_with_the_newest_registers(series, floor, improvement):
    context = Context.of(CaseSettings(block_size=256), "k", "sm_80")
    points = [
        Point(StoredBuild(n, StoredToolkit(n, f"12.{n}", f"12.{n}.1", "nvcc"), "sm_80"), KernelFigures(registers))
        for n, registers in enumerate(series)
    ]
    judge = judge_of("registers", context, improvement)
    for episode in trace(lanes_of(points), judge, floor):
        sentence = headline_of(episode, "registers", context, improvement).sentence
        before, after = map(int, re.match(r"registers (\d+) -> (\d+)", sentence).groups())
        if episode.is_open:
            assert after == series[-1]
            assert judge(KernelFigures(before), KernelFigures(after)).severity == episode.latest_severity
        else:
            assert after == episode.first_bad.figures.registers
