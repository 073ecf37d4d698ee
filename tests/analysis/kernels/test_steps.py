"""The heat map and the history over commits say what findings say."""

import pytest
from made_up import kernel, toolkit_record
from made_up_logs import linked, record
from ptxwatch.analysis.kernels.commits import over_commits
from ptxwatch.analysis.kernels.heat import heat_map
from ptxwatch.analysis.kernels.lookup import look_up
from ptxwatch.db.commits import Checkout, Commit, store_checkouts
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.db.results import Selection
from ptxwatch.jobs.imports import ImportRequest, import_files


def steps(database, metric="registers"):
    with database.read() as connection:
        (row,) = heat_map(connection, "sm_80", metric)[1]
    return [cell.step and (cell.step.direction, cell.step.serious) for cell in row.cells.values()]


def last_commit(database, name):
    """Each revision is a commit, in the order in which they were stored."""
    with database.write() as connection:
        ids = connection.exec_driver_sql("SELECT id FROM revisions ORDER BY id").scalars().all()
        commits = [Commit(f"{id_:040}", f"2026-01-0{id_}", f"2026-01-0{id_}", "edit") for id_ in ids]
        store_checkouts(connection, zip(ids, (Checkout(commit, False) for commit in commits), strict=True))
    with database.read() as connection:
        return over_commits(connection, look_up(connection, name), Selection())[-1]


def imported(folder, *logs):
    """Each log comes with its toolkit and revision."""
    for text, toolkit, revision in logs:
        (folder / "log").write_text(text)
        request = ImportRequest([folder / "log"], db=folder / "db", toolkit=toolkit, revision=revision, arch="sm_80")
        import_files(request)
    return Database(folder / "db")


def test_losing_the_largest_block_is_major_only_where_the_bounds_are_known(database, history):
    history.add({"12.0": 64, "12.9": 65})
    assert history.finding().severity == "major"
    assert steps(database) == [None, ("worse", True)]


def test_the_heat_map_assumes_no_bounds_for_a_log(tmp_path):
    with imported(tmp_path, (record(registers=64), "12.0", "a"), (record(registers=65), "12.9", "a")) as database:
        with database.read() as connection:
            assert [finding.severity for finding in load_findings(connection, everything=True)] == ["minor"]
        assert steps(database) == [None, ("worse", False)]


def test_commits_assume_no_bounds_for_a_log(tmp_path):
    with imported(tmp_path, (record(registers=64), "12.9", "a"), (record(registers=65), "12.9", "b")) as database:
        assert last_commit(database, "step")["severity"] == "minor"


def test_a_recursive_kernels_frame_is_seen_to_grow_in_a_log_of_the_link(tmp_path):
    warning = "nvlink warning : Stack size for entry function 'step' cannot be statically determined\n"
    logs = (warning + linked(stack=64), "12.0", "a"), (warning + linked(stack=4096), "12.9", "a")
    with imported(tmp_path, *logs) as database:
        assert steps(database, "stack") == [None, ("worse", True)]


def test_a_linked_stack_counts_its_callee_once_beside_a_recursive_build(database, history):
    recursive = kernel(stack=64, cumulative_stack=None, callee_stack=200)
    history.add({"12.0": recursive, "12.9": kernel(stack=264, callee_stack=200)})
    assert history.findings(everything=True) == []
    assert steps(database, "stack") == [None, ("neither", False)]


@pytest.mark.parametrize(("stack", "step"), [(0, ("better", True)), (4400, ("neither", False))])
def test_fewer_registers_bought_with_stack_are_no_gain(database, history, stack, step):
    history.add({"12.0": 168, "12.9": kernel(registers=80, stack=stack)}, block_size=128)
    assert steps(database) == [None, step]


def test_two_toolkits_of_one_version_are_no_step(database, history):
    gcc_11, gcc_12 = (toolkit_record("12.9", host_compiler=f"gcc {version}") for version in (11, 12))
    history.add([("12.0", 32), (gcc_11, 32), (gcc_12, 128)], block_size=256)
    with database.read() as connection:
        (row,) = heat_map(connection, "sm_80", "registers")[1]
    cells = [(cell.value, cell.step and cell.step.since.release, cell.regressed) for cell in row.cells.values()]
    assert sorted(cells) == [(32, None, False), (32, None, False), (128, "12.0", True)]


def test_retuning_never_excuses_a_commit(database, history):
    history.add({"12.9": kernel("cub::sort", 32, max_threads=256)}, revision="a")
    history.add({"12.9": kernel("cub::sort", 200)}, revision="b")
    row = last_commit(database, "sort")
    assert row["severity"] == "major"
    assert "retuned" not in row["change"]
