"""`ptxwatch investigate`, as a user runs it."""

import json
import shutil
import subprocess

import pytest
from command_line import ptxwatch, rows
from made_up import toolkit_record
from ptxwatch.collector import cases
from ptxwatch.common.errors import InputError, WorkError
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_finding
from ptxwatch.db.toolkits import store_toolkit
from ptxwatch.evidence.investigate.products import patch_of
from ptxwatch.evidence.investigate.steps import investigate, stored_investigation
from ptxwatch.evidence.workarounds import Workarounds


@pytest.fixture(scope="module")
def investigated(_boids_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("investigated")
    shutil.copytree(_boids_run, folder, dirs_exist_ok=True)
    finding = next(row["id"] for row in rows("findings", cwd=folder) if row["variant"] == "default")
    return folder, finding, ptxwatch("investigate", finding[:5], "--runner=host", cwd=folder).stdout


@pytest.fixture
def copy(investigated, tmp_path):
    folder, finding, _ = investigated
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    with Database(tmp_path / "ptxwatch.db") as database:
        yield database, finding


def test_the_answer_comes_first_and_long_diffs_do_not(investigated):
    lines = investigated[2].splitlines()
    assert "registers 51 -> 156" in lines[1]
    assert "Still there in nvcc 13." in lines[1]
    assert lines[2].startswith("First bad: NVRTC 11.3.109. Last good: NVRTC 11.2.152.")
    assert lines[3].startswith("Cause: the front end.")
    assert "#pragma unroll 1" in lines[4]
    assert "could not be isolated" in investigated[2]
    assert "Normalised" not in investigated[2]


def test_a_second_call_compiles_nothing_and_has_the_diffs(investigated):
    folder, finding, _ = investigated
    done = ptxwatch("investigate", finding, "--diff", "--format=markdown", cwd=folder)
    assert done.stderr == ""
    assert "**Normalised SASS diff" in done.stdout
    assert "```diff\n--- NVRTC 11.2.152\n+++ NVRTC 11.3.109\n" in done.stdout
    stored = json.loads(ptxwatch("investigate", finding, "--format=json", cwd=folder).stdout)
    assert stored["blame"]["culprit"] == "front end"
    figures = stored["workarounds"]["tried"][0]["observation"]["figures"]
    assert (figures["producer"], figures["min_blocks"], bool(figures["code_hash"])) == ("ptxas", None, True)
    assert stored["differences"]["ptx"]["mix"][0]["name"] == "add"


def test_the_best_patch_can_be_piped(investigated, tmp_path):
    folder, finding, _ = investigated
    original = next(cases.CORPUS.glob("boids/boids.cu")).read_text()
    (tmp_path / "boids.cu").write_text(original)
    patch = ptxwatch("investigate", finding, "--patch=best", cwd=folder).stdout
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "boids.cu").read_text().count("#pragma unroll 1") == original.count("#pragma unroll 1") + 1


def test_a_workaround_that_is_no_patch_is_refused(copy):
    result = investigate(*copy)
    assert patch_of(result, "1") == patch_of(result, result.workarounds.tried[0].name)
    with pytest.raises(InputError, match="changes no source"):
        patch_of(result, next(each.name for each in result.workarounds.tried if each.kind == "toolkit"))
    with pytest.raises(InputError, match="unknown workaround '0'"):
        patch_of(result, "0")


def test_the_reduced_source_never_overwrites_a_file(investigated):
    folder, finding, _ = investigated
    assert "not an empty folder" in ptxwatch("investigate", finding, "--reduced-to=.", cwd=folder, status=2).stderr


def test_stored_results_say_when_a_toolkit_has_appeared_since(copy):
    database, finding = copy

    def outdated():
        with database.read() as connection:
            return stored_investigation(connection, load_finding(connection, finding)).outdated

    assert outdated() == {}
    with database.write() as connection:
        for name in ("99.0", "11.3.58:nvrtc"):
            store_toolkit(connection, toolkit_record(name, source="wheels"))
    assert {step: why.partition(" has")[0] for step, why in outdated().items()} == {
        "confirmation": "nvcc 99.0.1",
        "bisection": "NVRTC 11.3.58",
    }


def test_workarounds_are_tried_again_once_there_is_another_toolkit_to_move_to(copy, monkeypatch):
    database, finding = copy
    newest = investigate(database, finding).confirmation.newest
    with database.write() as connection:
        # As it stood before the newest toolkit came out.
        connection.exec_driver_sql("UPDATE evidence SET result = replace(result, ?, '12.9.86')", (newest.version,))
    given = []

    def search(_, toolkits):
        given.append([toolkit.version for toolkit in toolkits])
        return Workarounds(costs_complete=True)

    monkeypatch.setattr("ptxwatch.evidence.investigate.steps.find_workarounds", search)
    for _ in range(2):
        assert investigate(database, finding, runner="host").problems == {}
    assert [newest.version in versions for versions in given] == [True]


def test_a_step_that_the_machine_prevents_is_not_stored_and_the_others_go_on(copy, monkeypatch):
    database, finding = copy
    with database.write() as connection:
        connection.exec_driver_sql("DELETE FROM evidence WHERE step IN ('bisection', 'blame')")

    def offline(*_):
        raise WorkError("no network")

    monkeypatch.setattr("ptxwatch.evidence.investigate.steps.bisect", offline)
    result = investigate(database, finding, runner="host")
    assert result.problems == {"bisection": "no network"}
    assert result.blocks("bisection")[0].text == "Not done: no network"
    with database.read() as connection:
        stored = stored_investigation(connection, load_finding(connection, finding))
    assert (stored.bisection, stored.blame.culprit, stored.problems) == (None, "front end", {})


def test_figures_without_sources_are_refused(history):
    finding = history.add({"12.0": 32, "12.9": 128}).finding()
    with pytest.raises(WorkError, match="imported, so there are no sources"):
        investigate(history.database, finding.id)
