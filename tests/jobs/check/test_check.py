"""`ptxwatch check` on real repositories, with real compilers."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command_line import ptxwatch
from nights import SOURCE, contents, request
from ptxwatch.collector.build import provision
from ptxwatch.common.errors import InputError, WorkError
from ptxwatch.jobs.check import pins as check_pins
from ptxwatch.jobs.check.formats import FORMATS
from ptxwatch.jobs.check.run import CheckRequest, accept, check
from repositories import commit, config, framed, git, plain, state_of, write

BASELINE = "ptxwatch-baseline.toml"
FILES = {
    "ptxwatch.toml": config("budgets.max_stack = 0"),
    "src/a.cu": '#include "../lib/h.cuh"\n' + plain(),
    "src/old.cu": framed("old", 64),
    "lib/h.cuh": "/* __global__ void inner() {\n} */\n" + plain("inner"),
    ".gitignore": "*.db*\nbuild/\n",
}


def asking(folder, against_commit=None, against_toolkit=None, **run):
    return CheckRequest(request(folder, **run), None, against_commit, against_toolkit)


def failing(report):
    return sorted({(entry.item.kernel, str(entry.location)) for entry in report.of("regression")})


@pytest.fixture(scope="module")
def _adopted(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("adopted"), FILES)
    accept(asking(folder))
    commit(folder, "Adopt the check")
    return folder


@pytest.fixture
def project(_adopted, tmp_path):
    return shutil.copytree(_adopted, tmp_path / "project")


def test_a_pull_request_from_failure_to_acceptance(project):
    assert check(asking(project)).status == 0
    write(project, {"lib/h.cuh": FILES["lib/h.cuh"].replace(plain("inner"), framed("inner"))})
    reports = "--junit=r.xml", "--markdown=r.md", "--json=r.json"
    done = ptxwatch("check", "--format=github", *reports, cwd=project, status=1)
    assert done.stdout.startswith("::error file=lib/h.cuh,line=3,title=ptxwatch%3A app / inner::major: stack 0 -> 32")
    suites = ElementTree.parse(project / "r.xml").getroot()
    assert (suites.get("tests"), suites.get("failures")) == ("3", "1")
    assert "first stack frame" in (project / "r.md").read_text()
    assert json.loads((project / "r.json").read_text())[0]["verdict"] == "failed"
    assert "Accepted for app / inner" in ptxwatch("check", "--accept", cwd=project).stderr
    assert git(project, "diff", "--numstat", BASELINE).split() == ["1", "1", BASELINE]
    assert check(asking(project)).status == 0


def test_the_file_is_the_same_from_another_folder_and_database(project, monkeypatch):
    (project / BASELINE).unlink()
    with pytest.raises(InputError, match=r"no baseline.*--accept"):
        check(asking(project))
    monkeypatch.chdir(project / "src")
    accept(asking(Path(".."), db="fresh.db"))
    assert git(project, "status", "--porcelain") == ""


def test_a_first_baseline_tells_of_a_kernel_that_cannot_launch(tmp_path):
    bounded = plain().replace("void", "void __launch_bounds__(128)")
    write(tmp_path, {"ptxwatch.toml": config("block_size = 256"), "src/a.cu": bounded})
    said = " ".join(ptxwatch("check", "--accept", cwd=tmp_path).stderr.split())
    assert "The check will still fail for app / scale" in said
    assert check(asking(tmp_path)).status == 1


def test_the_all_clear_of_an_experiment_says_what_it_did_not_cover(tmp_path):
    write(tmp_path, {"ptxwatch.toml": config(toolkits=["11.2", "11.3"]), "src/a.cu": plain()})
    done = ptxwatch("run", "--block-size=64", cwd=tmp_path)
    said = " ".join((done.stdout + done.stderr).split())
    assert "The experiment has no major or critical findings. Only device code is judged" in said


def test_small_steps_add_up(project):
    write(project, {"ptxwatch.toml": config()})
    steps = [check(asking(write(project, {"src/old.cu": framed("old", size)}))).status for size in (74, 84)]
    assert steps == [0, 1]


def test_accepting_a_part_keeps_the_rest(project):
    before = (project / BASELINE).read_text()
    write(project, {"ptxwatch.toml": config(archs=("sm_70", "sm_80")), "src/old.cu": framed("old", 128)})
    accept(asking(project, archs=["sm_70"]))
    assert set(before.splitlines()) < set((project / BASELINE).read_text().splitlines())
    assert {key.arch for entry in check(asking(project)).of("regression") for key in entry.builds} == {"sm_80"}


@pytest.mark.parametrize(
    ("files", "status", "words"),
    [
        ({"src/old.cu": "\nnot C++"}, 1, "no longer builds"),
        ({"src/old.cu": "#include <vector>"}, 3, "now unsupported"),
        ({"src/old.cu": "", "src/a.cu": ""}, 1, "lost all its kernels"),
        ({"ptxwatch.toml": config(archs=["sm_90"])}, 3, "nothing was compared"),
    ],
)
def test_no_figures_neither_pass_nor_are_accepted(project, files, status, words):
    report = check(asking(write(project, files)))
    assert (report.status, words in json.dumps(report.records())) == (status, True)
    if words == "no longer builds":
        assert failing(report) == [(None, "src/old.cu:2")]
    with pytest.raises(WorkError, match="nothing was accepted"):
        accept(asking(project))
    assert git(project, "status", "--porcelain", BASELINE) == ""


def test_a_toolkit_that_cannot_be_had(project, monkeypatch):
    def unreachable(*_):
        raise WorkError("no network")

    monkeypatch.setattr(provision, "obtain", unreachable)
    report = check(asking(project))
    assert (report.status, report.judgement.problems[0]) == (3, "toolkit 11.2 could not be had: no network")


def test_a_spec_that_moves_stays_pinned_until_an_upgrade(project, monkeypatch):
    def newest_is(release):
        monkeypatch.setattr(check_pins, "resolve", lambda specs: real([s.replace("latest", release) for s in specs]))

    real = check_pins.resolve
    write(project, {"ptxwatch.toml": config(toolkits=["latest"])})
    newest_is("11.2")
    accept(asking(project))
    newest_is("11.3")
    report = check(asking(project))
    assert (report.status, report.judgement.problems) == (0, [])
    assert "latest now gives 11.3" in report.judgement.notes[0]
    assert not accept(asking(project)).changed
    accept(asking(project), upgrade=True)
    assert "11.2" not in (project / BASELINE).read_text()


def test_another_commit_is_built_without_touching_the_tree(project, tmp_path):
    commit(project, "No baseline file", {".gitattributes": "lib export-ignore"})
    (project / BASELINE).unlink()
    write(project, {"src/new.cu": "\n" + framed("fresh")})
    git(project, "add", "src")
    before = state_of(project)
    report = check(asking(project, "main...", db=tmp_path / "new.db"))
    assert (failing(report), report.judgement.compared) == ([("fresh", "src/new.cu:2")], 3)
    assert state_of(project) == before
    assert {row["current"] for row in contents(tmp_path / "new.db")[0]} == {True}
    with pytest.raises(InputError, match="no commit 'mian'"):
        check(asking(project, "mian"))


def test_the_commit_has_its_own_flags_submodule_and_absolute_paths(tmp_path):
    app, source = tmp_path / "app", f"#if ON\n{framed('inner')}#else\n{plain('inner')}#endif\n"
    commit(tmp_path / "lib", "Library", {"h.cuh": source})
    write(tmp_path, {"beside/b.h": ""})
    settings = config(f"includes = ['{app}/lib', 'build', '../beside']")
    includes = '#include "h.cuh"\n#include "generated.h"\n#include "b.h"\n'
    commit(app, "First", {"ptxwatch.toml": settings, "src/a.cu": includes, ".gitignore": FILES[".gitignore"]})
    git(app, "submodule", "add", tmp_path / "lib", "lib")
    commit(app, "Add the library", {"build/generated.h": ""})
    assert check(asking(app, "HEAD")).status == 0
    assert check(asking(write(app, {"ptxwatch.toml": settings + "macros.ON = 1"}), "HEAD")).status == 1
    write(app, {"ptxwatch.toml": settings, "lib/h.cuh": framed("inner")})
    assert failing(check(asking(app, "HEAD"))) == [("inner", "lib/h.cuh:1")]


def test_a_compile_database_does_not_make_the_commit_read_the_present_files(tmp_path):
    command = f"nvcc -I{tmp_path}/lib -c {tmp_path}/src/a.cu -o a.o"
    entries = [{"directory": f"{tmp_path}/build", "file": f"{tmp_path}/src/a.cu", "command": command}]
    settings = config().partition("[cases")[0] + "compile_commands = 'build/compile_commands.json'"
    files = {"ptxwatch.toml": settings, "build/compile_commands.json": json.dumps(entries)}
    commit(tmp_path, "First", FILES | files | {"src/a.cu": "#include <h.cuh>"})
    report = check(asking(write(tmp_path, {"lib/h.cuh": framed("inner")}), "HEAD"))
    assert (failing(report), report.judgement.compared) == ([("inner", "lib/h.cuh:1")], 1)


def test_another_toolkit(tmp_path):
    write(tmp_path, {"ptxwatch.toml": config(toolkits=["11.3"]), "src/k.cu": SOURCE})
    assert check(asking(tmp_path, against_toolkit="11.2")).status == 1
    assert check(asking(tmp_path, against_toolkit="11.3", toolkits=["11.2"])).status == 3
    write(tmp_path, {"src/k.cu": f"#if __CUDACC_VER_MINOR__ == 3\n{framed()}#else\n{plain()}#endif\n"})
    assert failing(check(asking(tmp_path, against_toolkit="11.2"))) == [("scale", "src/k.cu")]
    assert check(asking(tmp_path, against_toolkit="11.3", toolkits=["11.2"])).status == 0
    for itself_or_nvcc in ("11.3", "12.0"):
        with pytest.raises(InputError, match="nothing to compare"):
            check(asking(tmp_path, against_toolkit=itself_or_nvcc))


@pytest.mark.parametrize(
    ("archs", "other_case", "verdict", "status"),
    [
        (["sm_80"], plain(), "clear", 0),
        (["sm_80", "sm_70"], plain(), "blocked", 1),
        (["sm_80"], "not C++", "incomplete", 3),
    ],
)
def test_the_status_against_a_toolkit_is_that_of_the_verdict(tmp_path, archs, other_case, verdict, status):
    settings = f"toolkits = ['latest:nvrtc']\narchs = {archs}\n[cases.app]\nsources = ['*.cu']\nsplit = true"
    write(tmp_path, {"ptxwatch.toml": settings, "a.cu": plain(), "b.cu": other_case})
    report = check(asking(tmp_path, against_toolkit="11.2"))
    assert [row["verdict"] for row in report.records() if row["record"] == "verdict"] == [verdict]
    assert report.status == status
    assert f"{verdict}: NVRTC 11.2 -> " in FORMATS["table"](report)
    assert (f'message="{verdict}: ' in FORMATS["junit"](report)) == bool(status)
    assert (f"::error title=ptxwatch%3A {verdict}::" in FORMATS["github"](report)) == bool(status)


def test_a_budget_that_matches_no_kernel_is_pointed_out(project):
    report = check(asking(write(project, {"ptxwatch.toml": config("budgets.kernels.scael.max_registers = 1")})))
    assert report.judgement.notes == ["the budget for 'scael' matches no kernel"]
