"""An open finding outlives the toolkits and archs that it was found with. These are real builds, under NVRTC."""

import shutil

import pytest
from nights import run
from pretend_compiler import Project
from ptxwatch.common.errors import WorkError
from ptxwatch.jobs.merge import merge

SOURCE = """
#define VERSION (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
{more}
__global__ void solve(float* x, int n) {{
    float held[{size}];
    _Pragma("unroll 1") for (int i = 0; i < n; i++) held[i] = x[i];
    x[0] = VERSION >= {since} ? held[n / 2] : n;
}}
"""


class RealProject(Project):
    def configure(self, toolkits, archs=("sm_80",)):
        settings = f"toolkits = {list(toolkits)}\narchs = {list(archs)}\nrunner = 'host'\n"
        (self.folder / "ptxwatch.toml").write_text(f"{settings}[cases.app]\nsources = ['*.cu']\nsplit = true\n")

    def edit(self, file="k.cu", since=1103, size=200, more=""):
        self.write(file, SOURCE.format(since=since, size=size, more=more))


@pytest.fixture(scope="module")
def moved_on(tmp_path_factory):
    project = RealProject(tmp_path_factory.mktemp("sides") / "app", ["11.2", "11.3"])
    project.edit()
    assert changes(project.night()) == ["new"]
    project.triage(project.finding(), bug="7")
    project.configure(["11.8"])
    assert project.night() == []
    return project.folder


@pytest.fixture
def app(moved_on, tmp_path):
    return RealProject(shutil.copytree(moved_on, tmp_path / "app"), ["11.8"])


def changes(news):
    return [each.change for each in news]


def test_an_edit_is_built_on_both_sides_once(app):
    app.edit(size=201)
    assert (app.run().compiled, app.run().compiled, app.news()) == (3, 0, [])
    finding = app.finding()
    assert (finding.current, finding.first_bad, finding.bug) == (True, "11.3", "7")
    assert "808 bytes" in finding.summary


def test_a_kernel_that_is_now_as_heavy_under_every_toolkit_closes(app):
    app.edit(since=0)
    assert (changes(app.night()), app.findings()) == (["gone"], [])


def test_a_narrowed_run_builds_nothing_more(app):
    app.edit(since=0)
    assert (app.run(toolkits=["11.3"]).compiled, app.finding().bug) == (1, "7")


def test_an_arch_that_the_project_dropped_closes_too(app):
    app.configure(["11.8"], archs=["sm_86"])
    app.edit(since=9999)
    assert (changes(app.night()), app.findings()) == (["gone"], [])


@pytest.mark.parametrize("shards", [0, 2])
def test_a_renamed_and_edited_file_keeps_its_finding(app, shards):
    app.rename("k.cu", "solver.cu")
    app.edit("solver.cu", size=201)
    app.write("other.cu", "__global__ void other() {}")
    copies = [shutil.copy(app.db, app.folder / f"{index}.db") for index in range(shards)]
    reports = [run(app.folder, path, shard=f"{index}/2") for index, path in enumerate(copies, 1)] or [app.run()]
    merge(app.db, copies)
    assert sum(report.compiled for report in reports) == 4
    assert (app.news(), app.finding().case, app.finding().bug) == ([], "app/solver.cu", "7")


def test_a_source_that_the_old_toolkits_no_longer_build_is_no_news(app):
    app.edit(more='static_assert(VERSION >= 1108, "too old");')
    assert (app.night(), app.finding().bug, app.run().compiled) == ([], "7", 0)


def test_a_toolkit_that_is_not_to_be_had_fails_no_night(app, monkeypatch):
    def refuse(_):
        raise WorkError("no source answers")

    monkeypatch.setattr("ptxwatch.jobs.run.sides.resolve", refuse)
    app.edit(size=201)
    assert (app.run().problems, app.news(), app.finding().bug) == ([], [], "7")
