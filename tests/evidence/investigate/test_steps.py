"""Steps 1 to 4 with real compilers, on findings whose cause is known."""

from dataclasses import replace

import pytest
from ptxwatch.collector.toolkits import Wanted, resolve
from ptxwatch.common.errors import WorkError
from ptxwatch.evidence.blame import search as blaming
from ptxwatch.evidence.blame.search import blame
from ptxwatch.evidence.diff import machine_code
from ptxwatch.evidence.diff.find import find_differences
from ptxwatch.evidence.investigate.bisection import bisect, bisection_sentence
from ptxwatch.evidence.investigate.confirm import confirm, newest_sentence

UNREACHABLE = Wanted("11.6.1", "nvrtc", "11.6.1", problem="no network")


def table(result):
    return [(row.headers[:4], row.front_end[:4], row.assembler[:4], row.verdict) for row in result.crossings]


def counts(rows):
    return [(row.name, row.good, row.bad) for row in rows]


@pytest.fixture(scope="module")
def frame(planted_session):
    with planted_session("frame") as session:
        yield session


@pytest.fixture(scope="module")
def linked(planted_session):
    with planted_session("linked") as session:
        yield session


def test_headers_are_blamed_by_swapping_them(planted_session):
    with planted_session("headers") as session:
        result, (changed, _) = blame(session, []), find_differences(session)
    assert result.culprit == "headers"
    assert table(result)[-2:] == [("12.0", "12.9", "12.9", "good"), ("12.9", "12.0", "12.0", "bad")]
    assert [(row.good, row.bad) for row in changed.declared] == [(256, 48_000)]


def test_an_error_from_ptxas_can_be_the_front_ends_fault(planted_session):
    with planted_session("too_big") as session:
        result = blame(session, [])
    assert result.culprit == "front end"
    assert table(result)[2:4] == [("12.0", "12.0", "12.9", "good"), ("12.9", "12.9", "12.0", "bad")]


def test_a_build_that_stops_in_the_front_end(planted_session):
    with planted_session("refused") as session:
        result, (changed, lack) = blame(session, []), find_differences(session)
    assert (result.culprit, changed.ptx, changed.sass, lack) == ("front end", None, None, None)
    assert changed.messages == ("refused.cu:2:2: error: #error too new",)


def test_a_linked_case_clears_the_linker_first(linked):
    result, (changed, _) = blame(linked, []), find_differences(linked)
    relinked = result.crossings[2]
    assert (relinked.front_end[:4], relinked.linker[:4], relinked.verdict) == ("12.0", "12.9", "good")
    assert result.culprit == "front end"
    assert ("table in linked.cu", 400, 64_000) in counts(changed.constants)


def test_nvrtcs_ptx_goes_through_the_oldest_ptxas_that_is_new_enough(frame):
    result = blame(frame, resolve(["12.0", "12.9"]))
    assert result.culprit == "front end"
    crossing = result.crossings[2]
    assert (crossing.front_end, crossing.assembler, crossing.verdict) == ("NVRTC 11.2.152", "12.0.76", "good")


def test_a_ptxas_of_another_release_cannot_convict_nvrtcs_own(frame, monkeypatch):
    monkeypatch.setattr(blaming, "build_crossed", lambda *_: frame.bad.observation)
    assert blame(frame, resolve(["12.0"])).culprit == "ptxas"
    assert blame(frame, resolve(["12.9"])).culprit == "undetermined"


@pytest.mark.parametrize(
    ("shows", "culprit"),
    [
        (lambda ptx, ptxas, linker: ptxas, "ptxas"),
        (lambda ptx, ptxas, linker: ptx or ptxas, "both"),
        (lambda ptx, ptxas, linker: ptx and ptxas, "both"),
        (lambda ptx, ptxas, linker: linker, "linker"),
        (lambda ptx, ptxas, linker: False, "undetermined"),
    ],
)
def test_the_verdict_follows_the_table(linked, monkeypatch, shows, culprit):
    """The two toolkits have no small regression of these kinds, so each crossing's result is made up."""

    def crossed(session, toolkit, parts):
        is_bad = ["table[64000]" in "".join(parts.ptx or ()), toolkit == session.bad.toolkit]
        side = session.bad if shows(*is_bad, (parts.linker or toolkit) == session.bad.toolkit) else session.good
        return side.observation

    monkeypatch.setattr(blaming, "build_crossed", crossed)
    monkeypatch.setattr(blaming, "swap_headers", lambda *_: None)
    assert blame(linked, []).culprit == culprit


def test_no_assembler_is_the_machines_problem_and_no_verdict(frame):
    with pytest.raises(WorkError, match="needs an nvcc"):
        blame(frame, [replace(UNREACHABLE, version="12.0.1", compiler="nvcc")])


def test_bisection_names_what_it_could_not_try(frame):
    offered = [*resolve(["11.2", "11.3", "12.0:nvrtc"]), UNREACHABLE]
    result = bisect(frame, offered)
    assert (result.last_good.version, result.first_bad.version) == ("11.3.109", "12.0.76")
    assert [(each.version, each.lasting) for each in result.untried] == [
        ("11.4", True),
        ("11.5", True),
        ("11.6.1", False),
    ]
    assert "may have begun in 11.4, 11.5, 11.6.1" in bisection_sentence(result)
    assert not result.is_current(frame.regression, offered)


def test_an_incomplete_list_of_toolkits_is_admitted_and_asked_for_again(frame):
    result = bisect(frame, [], answered=False)
    assert "versions between them may be missing" in bisection_sentence(result)
    assert result.is_current(frame.regression, [], answered=False)
    assert not result.is_current(frame.regression, [], answered=True)


def test_a_newer_toolkit_makes_a_confirmation_due_again(frame):
    offered = resolve(["12.9"])
    result = confirm(frame, offered)
    assert (result.reproduced, result.mismatches, result.newest.verdict) == (True, (), "bad")
    assert result.is_current(offered)
    newer = [*offered, Wanted("99.0.1", "nvcc", "99.0", problem="no network")]
    assert not result.is_current(newer)
    assert "12.9.86, the newest toolkit that could be tried" in newest_sentence(confirm(frame, newer))


def test_the_lines_of_a_new_stack_frame(frame):
    changed, lack = find_differences(frame)
    assert lack is None
    assert {row.name: row.good for row in changed.sass.mix}["STL"] == 0
    lines = [(line.place, line.function, line.good, line.bad) for line in changed.local]
    assert lines == [("frame.cu:3", "pick", 0, 64), ("frame.cu:4", "pick", 0, 4)]
    assert counts(changed.declared) == [("local variables of pick", 0, 64)]
    assert "\n+  STL" in changed.sass.diff


def test_without_a_disassembler_the_ptx_is_still_compared(frame, monkeypatch):
    def offline(*_):
        raise WorkError("no network")

    monkeypatch.setattr(machine_code, "obtain_disassembler", offline)
    changed, lack = find_differences(frame)
    assert (changed.ptx.instructions.good, changed.ptx.instructions.bad) == (13, 55)
    assert changed.sass is None
    assert "no network" in str(lack)
