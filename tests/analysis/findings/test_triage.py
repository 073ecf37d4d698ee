import json

import pytest
from command_line import ptxwatch
from made_up import built, kernel
from news import changes_of_run
from ptxwatch.analysis.findings.record_news import record_changes
from ptxwatch.analysis.findings.triage import triage
from ptxwatch.analysis.findings.triage_history import triage_history
from ptxwatch.common.errors import InputError
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.runs import Matrix, start_run

BROKEN = BuildResult("failed", "error: no", command="")


def record(history):
    with history.database.write() as connection:
        run_id = start_run(connection, "merge", Matrix())
        record_changes(connection, run_id)
        return [row.change for row in changes_of_run(connection, run_id)]


def spills(amount):
    return kernel(spill_stores=amount, spill_loads=amount)


@pytest.fixture
def spilling(history):
    history.add({"12.0": spills(0), "12.6": spills(100)})
    assert record(history) == ["new"]
    return history


def decide(history, *state, **more):
    return triage(history.database, history.finding().id[:5], *state, **more)


@pytest.mark.parametrize("state", ["confirmed", "reported", "accepted"])
def test_a_state_survives_and_nothing_here_is_news(spilling, state):
    assert decide(spilling, state, bug="NVBug #123").state == state
    for series, more in [
        ({"12.9": spills(104)}, {}),
        ({"12.4": spills(0)}, {}),
        ({"12.5": spills(100)}, {}),
        ({"12.0": spills(0), "12.6": spills(400)}, {"arch": "sm_90"}),
        ({"12.0": spills(0), "12.6": spills(108)}, {"revision": "edited"}),
        ({"12.0": spills(500), "12.6": spills(700)}, {"revision": "heavier on both sides"}),
    ]:
        finding = spilling.add(series, **more).finding()
        assert (finding.state, finding.bug, record(spilling)) == (state, "123", []), (series, more)


def test_the_data_fixes_it_and_a_new_episode_reopens_it(spilling):
    decide(spilling, bug="123", author="kim")
    assert (spilling.add({"12.8": spills(0)}).finding().state, record(spilling)) == ("fixed", ["fixed"])
    finding = spilling.add({"12.9": spills(100)}).finding()
    assert (finding.state, finding.bug, record(spilling)) == ("new", None, ["reopened"])
    with spilling.database.read() as connection:
        told = [(row.by, row.state) for row in triage_history(connection, finding.id)]
    assert told == [("data", "new"), ("person", "reported"), ("data", "fixed"), ("data", "new")]


def test_an_accepted_finding_comes_back_once_small_steps_add_up(spilling):
    spilling.add({"12.7": spills(116)})
    decide(spilling, "accepted")
    assert (spilling.add({"12.8": spills(132)}).finding().state, record(spilling)) == ("accepted", [])
    finding = spilling.add({"12.9": spills(148)}).finding()
    assert (finding.state, record(spilling), record(spilling)) == ("new", ["worse"], [])
    assert "spill stores 116 -> 148" in finding.came_back
    assert decide(spilling, note="looking").state == "new"
    assert decide(spilling, "accepted").came_back is None


def test_an_accepted_finding_comes_back_when_it_spreads(spilling):
    spilling.add({"12.0": spills(0), "12.6": spills(0)}, arch="sm_90")
    decide(spilling, "accepted")
    assert "on sm_90" in spilling.add({"12.9": spills(8)}, arch="sm_90").finding().came_back


def test_an_accepted_minor_finding_comes_back_as_a_major_one(history):
    (minor,) = history.add({"12.0": 41, "12.4": 44}, block_size=256).findings(everything=True)
    assert triage(history.database, minor.id, "accepted").state == "accepted"
    finding = history.add({"12.6": 128}, block_size=256).finding()
    assert (finding.id, finding.state) == (minor.id, "new")


def test_findings_about_a_whole_case_are_triaged_too(history):
    history.add({"12.0": built(kernel(), constant_bytes=100), "12.4": built(kernel(), constant_bytes=60_000)})
    decide(history, "accepted")
    assert history.add({"12.6": built(kernel(), constant_bytes=60_000)}).finding().state == "accepted"
    assert history.add({"12.8": built(kernel(), constant_bytes=64_000)}).finding().state == "new"


def test_what_was_fixed_before_it_was_seen_or_went_with_an_edit_is_no_fix(spilling):
    assert record(spilling.add({"12.0": spills(0), "12.6": spills(0)}, revision="edited")) == ["gone"]
    assert record(spilling.add({"12.0": spills(0), "12.4": spills(64), "12.6": spills(0)}, case="old")) == ["past"]
    assert record(spilling) == []


def test_builds_that_begin_to_fail_are_told_once(history):
    assert record(history.add({"12.0": 32, "12.4": 32})) == []
    assert record(history.add({"12.0": BROKEN, "12.4": BROKEN}, revision="typo")) == ["failing"]
    assert record(history.add({"12.0": BROKEN, "12.4": BROKEN}, revision="another typo")) == []
    assert record(history.add({"12.0": 32, "12.4": 32})) == ["building"]
    assert record(history.add({"12.6": BROKEN})) == ["new"]
    decide(history, "accepted")
    assert (record(history.add({"12.8": BROKEN})), history.finding().state) == ([], "accepted")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"state": "fixed"}, "set by the figures"),
        ({"state": "acepted"}, "Nearest: accepted"),
        ({"state": "reported"}, "needs NVIDIA's bug number"),
        ({"bug": "soon"}, "not a bug number"),
        ({"note": "x" * 10_001}, "limit is 10,000"),
        ({"note": " "}, "nothing to record"),
    ],
)
def test_bad_input_records_nothing(spilling, arguments, message):
    with pytest.raises(InputError, match=message):
        decide(spilling, **arguments)
    with spilling.database.read() as connection:
        assert len(triage_history(connection, spilling.finding().id)) == 1


def test_the_command(spilling, tmp_path):
    id_ = spilling.finding().id
    shown = ptxwatch("triage", id_[:4], "reported", "--bug=77", "--note=[b]\x1b[2Jslow", cwd=tmp_path).stdout
    assert "[reported]" in shown
    assert "[b]\ufffd[2Jslow" in shown
    last = json.loads(ptxwatch("triage", id_, "--format=json", cwd=tmp_path).stdout)[-1]
    assert (last["state"], last["bug"]) == ("reported", "77")
