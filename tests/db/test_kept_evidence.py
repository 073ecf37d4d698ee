"""What was made from a build outlasts a rebuild and a merge."""

import shutil

import pytest
from made_up import History
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.database import Database
from ptxwatch.db.evidence import EvidenceKey, load_steps, store_step
from ptxwatch.db.fingerprints import fingerprints
from ptxwatch.db.lines import LineReport, load_lines, store_lines
from ptxwatch.db.timings import load_timings, store_timing
from ptxwatch.jobs.merge import merge

KEY = EvidenceKey("finding", good_build_id=1, bad_build_id=2)
LINES = LineReport((), (), "PTX", (), ())
EARLIER = {"earlier_build": True}


def run_on(card, time="2026-01-01"):
    return {"pack": "p", "device": {"name": card}, "time": time, "comparisons": []}


STEPS = {"blame": {"culprit": "ptxas"}, "reduction": {"code_lines_after": 9}, "timing": {"runs": [run_on("A")]}}


@pytest.fixture
def investigated(history):
    history.add({"12.0": 32, "12.4": 128})
    with history.database.write() as connection:
        for step, result in STEPS.items():
            store_step(connection, KEY, step, result)
        store_lines(connection, 2, 1, LINES)
        store_timing(connection, 1, run_on("A"), fingerprints(connection, [1, 2]))
    return history.database


def kept(database, key=KEY):
    with database.read() as connection:
        (timing,) = load_timings(connection, 1)
        return load_steps(connection, key), load_lines(connection, 2, 1), timing["earlier_build"]


def by_rebuild(database, series):
    History(database).add(series)


def by_merge(database, series):
    with Database(database.path.with_name("other.db"), create=True) as other:
        History(other).add(series)
    merge(database.path, [other.path])


@pytest.mark.parametrize("replace", [by_rebuild, by_merge])
def test_the_same_figures_keep_everything(investigated, replace):
    replace(investigated, {"12.0": 32, "12.4": 128})
    assert kept(investigated) == (STEPS, LINES, False)


@pytest.mark.parametrize("replace", [by_rebuild, by_merge])
@pytest.mark.parametrize("changed", [96, BuildResult("failed", "no")])
def test_other_figures_mark_timings_and_reductions_until_the_first_come_back(investigated, replace, changed):
    replace(investigated, {"12.4": changed})
    assert kept(investigated) == ({step: STEPS[step] | EARLIER for step in ("reduction", "timing")}, None, True)
    with investigated.write() as connection:
        store_step(connection, KEY, "reduction", {"code_lines_after": 20})
    assert kept(investigated)[0]["reduction"] == {"code_lines_after": 20}

    replace(investigated, {"12.4": 128})
    assert kept(investigated) == (STEPS, LINES, False)


def test_they_follow_a_finding_to_other_builds_of_its_arch(investigated):
    History(investigated).add({"12.2": 32}).add({"12.0": 32, "12.4": 128}, arch="sm_90")
    assert kept(investigated, KEY._replace(good_build_id=3))[0]["timing"] == STEPS["timing"] | EARLIER
    assert kept(investigated, KEY._replace(good_build_id=4, bad_build_id=5))[0] == {}


@pytest.mark.parametrize("newer", [128, 96, BuildResult("failed", "no")])
def test_a_merge_brings_the_evidence_of_a_build_that_loses(investigated, tmp_path, newer):
    with Database(tmp_path / "target.db", create=True) as target:
        History(target).add({"12.0": 32, "12.4": newer})
        merge(target.path, [investigated.path])
        steps, _, earlier = kept(target)
    assert earlier == (newer != 128)
    assert steps["timing"] == STEPS["timing"] | (EARLIER if earlier else {})


def test_a_merge_joins_the_cards_and_keeps_the_smaller_reduction(investigated, tmp_path):
    investigated.close()
    ours, theirs = investigated.path, shutil.copy(investigated.path, tmp_path / "theirs.db")
    with Database(theirs) as other, other.write() as connection:
        store_step(connection, KEY, "timing", {"runs": [run_on("A", "2025-01-01"), run_on("B")]})
        store_step(connection, KEY, "reduction", {"code_lines_after": 30})
    for target, source in ((ours, theirs), (theirs, ours)):
        assert "evidence" in merge(target, [source])
        assert merge(target, [source]) == {}
        with Database(target) as database:
            assert kept(database)[0] == STEPS | {"timing": {"runs": [run_on("A"), run_on("B")]}}
