"""More builds of the project add to what is known. A narrower run or an experiment undoes nothing."""

import shutil
from pathlib import Path

import pytest
from command_line import ptxwatch
from pretend_compiler import Project, source
from ptxwatch.analysis.findings.triage_history import triage_history
from ptxwatch.db.database import Database
from ptxwatch.jobs.merge import merge
from ptxwatch.jobs.remove import remove

BAD, FIXED = ("12.1", "99"), ("12.1", "12.2")
REGRESSED, MENDED = source("solve", sm_80=BAD), source("solve")


def changes(news):
    return [each.change for each in news]


def reported(app, text=REGRESSED):
    app.write("k.cu", text)
    assert changes(app.night()) == ["new"]
    return app.triage(app.finding(), bug="5123456")


def test_an_experiment_has_its_own_findings_and_changes_none(app):
    before = reported(app)
    assert app.run(flags=["-DMENDED"]).experiment_findings == []
    (tried,) = app.run(block_size=64).experiment_findings
    assert (tried.id, tried.block_size) == (before.id, 64)
    app.write("k.cu", MENDED)
    app.run(kind="check")
    app.write("k.cu", REGRESSED)
    assert app.findings() == [before]
    assert (app.night(), app.findings()) == ([], [before])


def test_what_an_experiment_built_is_not_built_again_when_it_becomes_the_project(app):
    app.write("k.cu", REGRESSED)
    assert (app.run(kind="check").compiled, app.findings(), app.news()) == (6, [], [])
    said = " ".join(ptxwatch("findings", cwd=app.folder).stderr.split())
    assert said == "Not judged, as only checks and experiments have built it: app/k.cu. `ptxwatch run` does that."
    assert (app.run().compiled, changes(app.news())) == (0, ["new"])


@pytest.mark.parametrize("on_sm_80", [FIXED, BAD])
def test_a_run_of_one_arch_leaves_the_other_open(app, on_sm_80):
    reported(app, source("solve", sm_80=on_sm_80, sm_90=BAD))
    for edit in (source("solve", "edited", sm_80=on_sm_80, sm_90=BAD), source("solve", sm_90=BAD)):
        app.write("k.cu", edit)
        app.run(archs=["sm_80"])
        assert (app.finding().state, app.finding().on("sm_90").status, app.news()) == ("reported", "open", [])
    assert (app.night(), app.finding().archs, app.finding().current) == ([], ["sm_90"], True)


def test_a_run_with_fewer_toolkits_does_not_reopen(app):
    app.write("k.cu", source("solve", sm_80=FIXED))
    assert changes(app.night()) == ["past"]
    for remark in ("one edit", "another"):
        app.write("k.cu", source("solve", remark, sm_80=FIXED))
        app.run(toolkits=["12.0", "12.1"])
        assert (app.finding().status, app.news()) == ("fixed", [])
    app.write("k.cu", REGRESSED)
    assert changes(app.night()) == ["reopened"]


def test_a_run_with_fewer_toolkits_does_not_hide(app):
    reported(app)
    app.write("k.cu", source("solve", sm_80=("12.2", "99")))
    app.run(toolkits=["12.0", "12.1"])
    assert (app.finding().state, app.news()) == ("reported", [])


def test_an_edit_that_only_old_toolkits_suffer_from_is_not_held_open_by_the_earlier_one(app):
    app.configure([*app.toolkits, "12.3"])
    reported(app)
    app.write("k.cu", source("solve", sm_80=FIXED))
    assert (changes(app.night()), app.finding().fixed_in, app.finding().current) == (["fixed"], "12.2", True)


@pytest.mark.parametrize("window", [["12.2", "12.3"], ["12.1"]])
def test_a_mended_kernel_closes_after_the_toolkits_have_moved_on(app, window):
    reported(app)
    app.configure(window)
    app.write("k.cu", source("solve", "still bad", sm_80=BAD))
    assert (app.night(), app.finding().state) == ([], "reported")
    app.write("k.cu", MENDED)
    assert (changes(app.night()), app.findings()) == (["gone"], [])
    app.write("k.cu", source("solve", "later"))
    assert (app.night(), [each.state for each in app.findings(everything=True)]) == ([], ["superseded"])


def test_a_first_bad_toolkit_between_the_projects_outlives_an_edit(app):
    app.configure(["12.0", "12.2"])
    reported(app)
    app.run(toolkits=["12.1"])
    app.write("k.cu", source("solve", "edited", sm_80=BAD))
    app.night()
    assert app.finding().notes == ["in an earlier revision of the source it began in 12.1"]


@pytest.mark.parametrize("split", [True, False])
def test_triage_follows_a_renamed_file_there_and_back(app, split):
    app.split = split
    app.configure(app.toolkits)
    first = reported(app)
    app.rename("k.cu", "solver.cu")
    app.write("solver.cu", source("solve", "edited too", sm_80=BAD))
    assert (app.night(), app.finding().module, app.finding().bug) == ([], "solver.cu", "5123456")
    app.triage(app.finding(), "accepted")
    app.rename("solver.cu", "k.cu")
    assert (app.night(), app.finding().id, app.finding().state) == ([], first.id, "accepted")
    with Database(app.db) as database, database.read() as connection:
        decided = [event.state for event in triage_history(connection, first.id) if event.by == "person"]
    assert decided == ["reported", "accepted"]
    app.write("k.cu", MENDED)
    assert (changes(app.night()), app.findings()) == (["gone"], [])


def test_triage_follows_a_renamed_case_past_a_narrower_run(app):
    reported(app)
    app.configure(app.toolkits, name="solver")
    app.run(archs=["sm_80"])
    app.night()
    assert (app.finding().case, app.finding().bug) == ("solver/k.cu", "5123456")


def test_a_removed_file_closes_and_its_namesake_gets_no_triage(app):
    reported(app)
    app.write("other.cu", source("solve", "another kernel", sm_80=BAD))
    app.night()
    (app.folder / "k.cu").unlink()
    assert [(each.change, each.why) for each in app.night()] == [("gone", "its case was removed")]
    assert (app.finding().case, app.finding().state) == ("app/other.cu", "new")


def test_shards_that_start_from_no_database_bring_a_rename(app, clock):
    app.write("other.cu", source("other"))
    reported(app)
    app.rename("k.cu", "solver.cu")
    clock.days_ahead, shards = -30, [app.folder / f"{index}.db" for index in (1, 2)]
    for index, path in enumerate(shards, 1):
        app.run(path, kind="nightly", shard=f"{index}/2")
    clock.days_ahead = 0
    for path in shards:
        merge(app.db, [path])
    assert (app.news(), app.finding().case, app.finding().bug) == ([], "app/solver.cu", "5123456")


def test_projects_that_share_a_database_keep_their_cases(app, tmp_path):
    before, other = reported(app), Project(tmp_path / "other", db=app.db)
    other.configure(other.toolkits, name="other")
    other.write("k.cu", MENDED)
    assert (other.night(), app.findings()) == ([], [before])


def test_merged_projects_keep_their_cases(app, tmp_path):
    before, other = reported(app), Project(tmp_path / "other")
    other.configure(other.toolkits, name="other")
    other.write("k.cu", REGRESSED)
    other.run(shard="1/1")
    merge(app.db, [other.db])
    assert (changes(app.night()), app.findings()[0], len(app.findings())) == (["new"], before, 2)


def test_a_narrowed_run_removes_only_what_it_covers(app):
    app.write("other.cu", source("other"))
    reported(app)
    (app.folder / "k.cu").unlink()
    app.run(toolkits=["12.0", "12.1"])
    assert app.finding().state == "reported"
    app.configure([*app.toolkits, "12.3"])
    app.run(toolkits=["12.0", "12.1", "12.2"])
    assert app.findings() == []


def test_a_removed_case_keeps_its_triage_for_when_it_is_run_again(app):
    reported(app)
    assert "Removed app/k.cu." in ptxwatch("remove", "app", cwd=app.folder).stderr
    assert (changes(app.news()), app.findings()) == (["gone"], [])
    with Database(app.db) as database:
        assert remove(database, ["app/k.cu:default"]) == []
    assert (changes(app.night()), app.finding().bug) == (["reopened"], "5123456")


def test_loose_files_are_told_apart_by_their_folders_and_follow_a_rename(app, tmp_path, monkeypatch):
    def run_in(folder, file):
        monkeypatch.chdir(tmp_path / folder)
        app.run(files=[Path(file)])

    for folder, text in (("a", REGRESSED), ("b", source("other"))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "kernel.cu").write_text(text)
        run_in(folder, "kernel.cu")
    app.triage(app.finding(), bug="7")
    (tmp_path / "a/kernel.cu").rename(tmp_path / "a/solver.cu")
    run_in("a", "solver.cu")
    assert (app.finding().case, app.finding().bug) == ("solver", "7")


def test_a_fast_clock_hides_no_later_regression_and_outranks_no_triage(app, clock):
    app.write("k.cu", MENDED)
    clock.days_ahead = 365
    app.night()
    clock.days_ahead = 0
    finding = reported(app)
    clock.days_ahead = 365
    app.triage(finding, "accepted")
    clock.days_ahead = 0
    assert app.triage(finding, "confirmed").state == "confirmed"


def test_a_merged_database_that_is_behind_changes_nothing(app, clock):
    app.write("k.cu", source("solve", "long ago"))
    clock.days_ahead = -30
    app.run(app.folder / "old.db")
    app.write("k.cu", MENDED)
    clock.days_ahead = 365
    app.night()
    copy = shutil.copy(app.db, app.folder / "copy.db")
    clock.days_ahead = 0
    before = reported(app)
    merge(app.db, [app.folder / "old.db", copy])
    assert (app.news(), app.findings()) == ([], [before])
