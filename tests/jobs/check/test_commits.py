"""Which commit a case's files are at, and a kernel's history over commits."""

import subprocess

import pytest
from command_line import ptxwatch, rows
from nights import contents, run
from ptxwatch.analysis.kernels.history import kernel_history, revision_history
from ptxwatch.collector.cases import gather_cases
from ptxwatch.collector.git.commits import checkouts_of
from ptxwatch.collector.sources.includes import IncludeScanner
from ptxwatch.collector.sources.revision import freeze
from ptxwatch.config.project import load_project
from ptxwatch.db.database import Database
from ptxwatch.db.toolkits import load_toolkits
from ptxwatch.jobs.merge import merge
from repositories import commit, config, framed, git, plain, state_of, write

FILES = {"ptxwatch.toml": config(), "src/k.cu": '#include "../lib/h.cuh"\n' + plain(), "lib/h.cuh": "// one\n"}


def seen(folder, *names):
    project, _ = load_project(folder / "ptxwatch.toml")
    cases = gather_cases(project, folder, names=names)
    found = checkouts_of([(case, freeze(case.sources, case.root, False, IncludeScanner())) for case in cases])
    return [each and (each.commit.hash, each.dirty) for each in found]


def test_only_the_cases_own_files_make_it_dirty_and_nothing_is_written(tmp_path):
    head = commit(tmp_path, "First", FILES | {"notes.txt": "a"})
    write(tmp_path, {"notes.txt": "b", "other.txt": "c", "lib/h.cuh": "// one\r\n"})
    before = state_of(tmp_path)
    assert seen(tmp_path) == [(head, False)]
    assert state_of(tmp_path) == before
    assert seen(write(tmp_path, {"lib/h.cuh": "// two\n"})) == [(head, True)]


def test_an_untracked_header_is_an_edit_and_an_ignored_one_is_not(tmp_path):
    head = commit(tmp_path, "First", {name: FILES[name] for name in ("ptxwatch.toml", "src/k.cu")})
    assert seen(write(tmp_path, FILES)) == [(head, True)]
    assert seen(write(tmp_path, {".gitignore": "lib/"})) == [(head, False)]


def test_no_repository_no_commit_no_git_and_the_corpus_give_none(tmp_path, monkeypatch):
    assert seen(write(tmp_path, FILES)) == [None]
    git(tmp_path, "init")
    assert seen(tmp_path) == [None]
    commit(tmp_path, "First")
    assert seen(tmp_path, "boids:default") == [None]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert seen(tmp_path) == [None]


def test_shallow_clones_worktrees_and_hooks(tmp_path, monkeypatch):
    first = commit(tmp_path / "origin", "First", FILES)
    second = commit(tmp_path / "origin", "Second", {"lib/h.cuh": "// two\n"})
    git(tmp_path, "clone", "--depth=1", (tmp_path / "origin").as_uri(), "shallow clone")
    git(tmp_path / "origin", "worktree", "add", "--detach", tmp_path / "tree", first)
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "origin/.git"))
    assert seen(tmp_path / "shallow clone") + seen(tmp_path / "tree") == [(second, False), (first, False)]


def test_a_submodules_files_are_held_to_the_commit_that_is_pinned(tmp_path):
    app = tmp_path / "app"
    commit(tmp_path / "lib", "Library", {"h.cuh": "// one\n"})
    commit(app, "First", {name: FILES[name] for name in ("ptxwatch.toml", "src/k.cu")})
    git(app, "submodule", "add", tmp_path / "lib", "lib")
    head = commit(app, "Add the library")
    assert seen(app) == [(head, False)]
    commit(app / "lib", "Elsewhere", {"notes.txt": ""})
    assert seen(app) == [(head, False)]
    commit(app / "lib", "Not pinned yet", {"h.cuh": "// two\n"})
    assert seen(app) == [(head, True)]


def test_git_is_asked_once_for_the_commit_and_once_for_all_files(tmp_path, monkeypatch):
    more = "".join(f"[cases.c{number}]\nsources = ['src/k.cu']\n" for number in range(20))
    head = commit(tmp_path, "First", FILES | {"ptxwatch.toml": config(more)})
    calls, real = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **how: calls.append(command) or real(command, **how))
    assert seen(tmp_path) == [(head, False)] * 21
    assert len(calls) == 2


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder, hashes = tmp_path_factory.mktemp("story"), []
    write(folder, {"ptxwatch.toml": config(toolkits=("11.2", "11.3")), ".gitignore": "*.db*"})
    for subject, source in (("First", plain()), ("Docs", plain()), ("Add a table", framed()), ("Revert", plain())):
        hashes.append(commit(folder, subject, {"src/k.cu": source}))
        run(folder)
    return folder, hashes


def test_a_history_over_commits_with_a_shared_revision_and_a_revert(story):
    folder, hashes = story
    found = rows("show", "scale", "--commits", "--toolkit=11.2", cwd=folder)
    assert [(row["commit"], row["stack"], row["severity"]) for row in found] == [
        *zip(hashes, (0, 0, 32, 0), (None, None, "major", None), strict=True)
    ]
    assert found[0]["revision"] == found[1]["revision"] == found[3]["revision"] != found[2]["revision"]
    table = ptxwatch("show", "scale", "--commits", cwd=folder).stdout
    assert f"{hashes[0][:7]} and 1 more" in table
    assert "first stack frame" in table
    results, findings = contents(folder / "ptxwatch.db")
    assert {(row["commit"], row["current"]) for row in results} == {(hashes[3], True), (hashes[2], False)}
    assert [summary for _, summary, _, _ in findings if "stack" in summary] == []


def test_the_dashboard_names_a_revision_by_its_first_commit(story):
    folder, hashes = story
    history = contents(folder / "ptxwatch.db")[0][0]["history"]
    with Database(folder / "ptxwatch.db") as database, database.read() as connection:
        toolkit = next(iter(load_toolkits(connection).values()))
        found = revision_history(connection, kernel_history(connection, history), toolkit)
    assert [revision.label.split()[1] for revision in found.revisions] == [hashes[0][:7], hashes[2][:7]]


def test_a_quiet_night_adds_no_commit_and_merge_keeps_them_all(story, tmp_path):
    folder, hashes = story
    run(folder)
    assert merge(tmp_path / "all.db", [folder / "ptxwatch.db"])["checkouts"] == len(hashes)
    assert not merge(tmp_path / "all.db", [folder / "ptxwatch.db"])
    assert contents(tmp_path / "all.db") == contents(folder / "ptxwatch.db")
