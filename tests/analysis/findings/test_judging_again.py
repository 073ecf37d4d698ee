"""A case is judged again exactly when its findings could differ."""

import pytest
from made_up import toolkit_record
from ptxwatch.analysis.findings import analyse as judging
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.cases import store_case, store_revision
from ptxwatch.db.schema import findings, judged
from ptxwatch.db.toolkits import store_toolkit

JUMP = {"12.0": 58, "12.1": 163}


@pytest.fixture
def judged_here(monkeypatch):
    """The cases that this process judges, in order."""
    names, find = [], judging.find
    monkeypatch.setattr(judging, "find", lambda case, *rest: names.append(case.name) or find(case, *rest))
    return names


def test_only_the_case_with_a_new_build_is_judged(history, judged_here):
    history.add(JUMP, case="a").add(JUMP, case="b").add({}, case="a")
    judging.analyse(history.database)
    assert judged_here == ["a", "b"]
    history.add({"12.1": 58}, case="b")
    judging.analyse(history.database)
    assert judged_here == ["a", "b", "b"]
    assert [finding.case for finding in history.findings()] == ["a"]


def test_new_settings_count_with_no_new_build(history):
    assert history.add({"12.0": 64, "12.1": 65}, block_size=32).findings() == []
    assert history.add({}, block_size=1024).finding().severity == "critical"


def test_going_back_to_an_old_revision_counts_with_no_new_build(history):
    assert history.add(JUMP).add({"12.0": 58, "12.1": 58}, revision="r2").findings() == []
    assert history.add({}, revision="r1").finding().status == "open"


@pytest.mark.parametrize("change", ["code", "toolkit"])
def test_other_rules_or_other_facts_of_a_toolkit_count(history, judged_here, monkeypatch, change):
    history.add(JUMP)
    if change == "code":
        monkeypatch.setattr(judging, "_OWN_CODE", "the next release")
    else:
        with history.database.write() as connection:
            store_toolkit(connection, toolkit_record("12.1", archs=("sm_90",)))
    judging.analyse(history.database)
    assert judged_here == ["c", "c"]


def test_what_another_run_stores_during_the_judging_is_not_missed(history, monkeypatch):
    history.add({"12.0": 64, "12.1": 65}, block_size=32)
    find = judging.find

    def overtaken(*arguments):
        monkeypatch.setattr(judging, "find", find)
        with history.database.write() as connection:
            store_revision(
                connection, store_case(connection, "c", "default", CaseSettings(block_size=1024)), "r1", None, {}
            )
        return find(*arguments)

    monkeypatch.setattr(judging, "find", overtaken)
    judging.analyse_case(history.database, "c")
    assert history.finding().severity == "critical"


@pytest.mark.parametrize("broken", [False, True])
def test_workers_give_the_same_findings_and_a_broken_one_loses_none(history, judged_here, monkeypatch, broken):
    expected = history.add(JUMP, case="a").add(JUMP, case="b").findings(everything=True)
    with history.database.write() as connection:
        connection.execute(findings.delete())
        connection.execute(judged.delete())
    judged_here.clear()
    monkeypatch.setattr(judging, "MEASUREMENTS_PER_PROCESS", 1)
    monkeypatch.setattr(judging, "usable_cores", lambda: 2)
    if broken:
        monkeypatch.setattr("loky.ProcessPoolExecutor.submit", lambda *_: None)
    judging.analyse(history.database)
    assert history.findings(everything=True) == expected
    assert judged_here == (["a", "b"] if broken else ["a"])
