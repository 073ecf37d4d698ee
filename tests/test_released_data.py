"""What the released ptxwatch stored opens whole today. It is made anew by the release's own code, from git history."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from command_line import ptxwatch, rows
from file_modes import run_bound_by_modes
from made_up_logs import record
from package_server import PackageServer, point_at
from pretend_gpu import pretend_run
from ptxwatch.collector.toolkits.disassembler import obtain_disassembler
from ptxwatch.common.locations import cache_folder
from real_toolkits import toolkit

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

RELEASE = "d08f583"
DERIVED_TABLES = ("alembic_version", "findings", "judged")
TOOLKITS = ("11.2", "11.3", "12.9")

SOURCE = """
__device__ float unused(float x) { return x + 1; }
__global__ void pick(float* p, int i) {
    float v[16];
    for (int j = 0; j < 16; ++j) v[j] = p[j] * p[j];
    *p = v[__CUDACC_VER_MINOR__ == 2 ? 3 : i];
}
"""
CONFIG = f"""
toolkits = {list(TOOLKITS)}
archs = ["sm_80"]
runner = "host"

[cases.pick]
sources = ["pick.cu"]

[cases.pick.launches.pick]
grid = 1
block = 32
arguments = ["&values", "i32 3"]
buffers.values = {{ type = "f32", count = 16, fill = 2, output = true }}
"""

# One process for all the steps, since starting Python is most of what each costs.
MAKE = """
import contextlib, json, sys
from pathlib import Path
from pretend_gpu import pretend_run
from ptxwatch.cli import main

assert Path(main.__file__).is_relative_to(sys.argv[1])

def ptxwatch(*arguments):
    sys.argv[1:] = arguments
    with open("output", "w") as output, contextlib.redirect_stdout(output):
        try:
            main.main()
        except SystemExit as end:
            assert not end.code, arguments
    return Path("output").read_text()

ptxwatch("run")
ptxwatch("import", "11.8.log", "--toolkit=11.8", "--case=logged")
ptxwatch("import", "12.4.log", "--toolkit=12.4", "--case=logged")
ptxwatch("check", "--accept")
(finding,) = [row["id"] for row in json.loads(ptxwatch("findings", "--format=json")) if row["case"] == "pick"]
ptxwatch("triage", finding, "reported", "--bug=5123456", "--note=seen on A100", "--author=ada")
ptxwatch("investigate", finding, "--reduce")
for name, subject in (("finding", finding), ("case", "pick")):
    ptxwatch("time", subject, "--workarounds=0", f"--pack={name}.zip")
    result = pretend_run(Path(f"{name}.zip"), arch="sm_80")
    for file, card in ((f"{name}.json", "First card"), (f"{name}-unread.json", "Second card")):
        Path(file).write_text(json.dumps(result | {"device": result["device"] | {"name": card}}))
    ptxwatch("time", f"--import={name}.json")
Path("said.json").write_text(json.dumps({
    "finding": finding,
    "findings": json.loads(ptxwatch("findings", "--format=json")),
    "investigation": json.loads(ptxwatch("investigate", finding, "--format=json")),
    "timing": json.loads(ptxwatch("time", "pick", "--stored", "--format=json")),
}))
"""


def released_code(folder):
    """The folder to put on PYTHONPATH."""
    archive = folder / "release.tar"
    done = subprocess.run(["git", "archive", f"--output={archive}", RELEASE], cwd=Path(__file__).parents[1])
    if done.returncode:
        pytest.skip(f"this copy's git history does not have commit {RELEASE}")
    with tarfile.open(archive) as files:
        files.extractall(folder / "ptxwatch", filter="data")
    return folder


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A project in which the release has stored something of every kind. No source offers any other toolkit."""
    code, project, cache = (tmp_path_factory.mktemp(name) for name in ("code", "project", "cache"))
    (cache / "toolkits").mkdir()
    (cache / "shared").symlink_to(cache_folder() / "shared")
    for each in map(toolkit, TOOLKITS):
        obtain_disassembler(each)
        name = f"toolkits/{each.compiler}-{each.version}"
        (cache / name).symlink_to(cache_folder() / name)
    files = {"pick.cu": SOURCE, "ptxwatch.toml": CONFIG, "11.8.log": record(), "12.4.log": record(registers=168)}
    for name, text in files.items():
        (project / name).write_text(text)
    path = os.pathsep.join([str(released_code(code)), str(code / "ptxwatch/tests/support")])
    with closing(PackageServer()) as server, pytest.MonkeyPatch.context() as patch:
        point_at(server, cache, patch)
        subprocess.run(
            [sys.executable, "-c", MAKE, code], cwd=project, env=os.environ | {"PYTHONPATH": path}, check=True
        )
        assert query(project, "SELECT * FROM alembic_version") == [{"version_num": "0001"}]
        yield project


@pytest.fixture
def project(made, tmp_path):
    return shutil.copytree(made, tmp_path / "project")


@pytest.fixture
def said(made):
    """What the release printed, less the fields of an observation that nothing judges. Those are only stored."""

    def shown(fields):
        return {name: value for name, value in fields.items() if name not in ("code_hash", "min_blocks", "producer")}

    return json.loads((made / "said.json").read_text(), object_hook=shown)


def query(folder, statement):
    with closing(sqlite3.connect(folder / "ptxwatch.db")) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(statement)]


def holds(now, then):
    """Whether all that was there still is. Fields may have been added."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(name in now and holds(now[name], then[name]) for name in then)
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(holds, now, then))
    return now == then


def assert_all_is_shown(project, said):
    def states(findings):
        return sorted((row["id"], row["state"]) for row in findings)

    assert states(rows("findings", cwd=project)) == states(said["findings"])
    assert "seen on A100" in ptxwatch("triage", said["finding"], cwd=project).stdout
    investigation = rows("investigate", said["finding"], cwd=project)
    for step in ("confirmation", "bisection", "blame", "differences", "reduction", "timing"):
        assert said["investigation"][step]
        assert holds(investigation[step], said["investigation"][step]), step
    # The release's workarounds are tried again, since it left some of their costs out.
    assert investigation["workarounds"]["tried"]
    timing = rows("time", "pick", "--stored", cwd=project)
    assert holds(timing, said["timing"])
    assert not any(
        each["earlier_build"] for each in (investigation["reduction"], *investigation["timing"]["runs"], *timing)
    )


def test_the_upgrade_keeps_every_row_and_all_is_shown(made, project, said):
    assert len(said["findings"]) == 2
    ptxwatch("findings", cwd=project)
    assert query(project, "PRAGMA foreign_key_check") == []
    for table in query(made, f"SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN {DERIVED_TABLES}"):
        then, now = (query(folder, f"SELECT * FROM {table['name']}") for folder in (made, project))
        assert [row for row in then if not any(holds(each, row) for each in now)] == [], table
    assert_all_is_shown(project, said)


def test_a_run_compiles_nothing_again_and_a_rebuild_loses_nothing(made, project, said):
    builds, steps = "SELECT id, key, run_id FROM builds ORDER BY id", "SELECT step, result FROM evidence ORDER BY step"
    ptxwatch("run", cwd=project)
    assert query(project, builds) == query(made, builds)
    ptxwatch("run", "--rebuild", cwd=project)
    assert query(project, builds) != query(made, builds)
    assert query(project, steps) == query(made, steps)
    assert_all_is_shown(project, said)


def test_it_merges_into_a_new_database(project, said):
    (project / "ptxwatch.db").rename(project / "released.db")
    ptxwatch("merge", "released.db", cwd=project)
    assert_all_is_shown(project, said)


def test_timings_and_reductions_are_marked_once_the_figures_change(project, said):
    ptxwatch("time", "pick", "--pack=today.zip", cwd=project)
    (project / "today.json").write_text(json.dumps(pretend_run(project / "today.zip", arch="sm_80")))
    with closing(sqlite3.connect(project / "ptxwatch.db")) as connection, connection:
        connection.execute("UPDATE measurements SET registers = registers + 1")
    report = ptxwatch("investigate", said["finding"], cwd=project).stdout
    assert "This reduction is of an earlier build" in report
    assert "These times are of an earlier build" in report
    assert [run["earlier_build"] for run in rows("time", "--import=today.json", cwd=project)] == [True]
    assert [run["earlier_build"] for run in rows("time", "pick", "--stored", cwd=project)] == [True, True]


def test_it_opens_where_it_may_not_be_upgraded(made, project, said):
    (project / "ptxwatch.db").chmod(0o444)
    program = "import sys; from ptxwatch.cli.main import main; sys.argv[1:] = ['findings']; main()"
    assert said["finding"] in run_bound_by_modes(program, project)
    assert (project / "ptxwatch.db").read_bytes() == (made / "ptxwatch.db").read_bytes()


def test_the_baseline_passes_the_same_code_and_fails_worse(project):
    ptxwatch("check", cwd=project)
    (project / "pick.cu").write_text(SOURCE.replace("? 3 : i", "? i : i"))
    assert "pick" in ptxwatch("check", cwd=project, status=1).stdout


def test_its_results_are_imported_and_its_packs_run(project, said):
    (project / "again.json").write_text(json.dumps(pretend_run(project / "finding.zip", arch="sm_80")))
    for result in ("finding-unread.json", "case-unread.json", "again.json"):
        ptxwatch("time", f"--import={result}", cwd=project)
    cards = [
        [run["device"]["name"] for run in rows("time", name, "--stored", cwd=project)]
        for name in (said["finding"], "pick")
    ]
    assert list(map(sorted, cards)) == [["First card", "Pretend sm_80", "Second card"], ["First card", "Second card"]]
