import contextlib
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from command_line import ptxwatch
from made_up import built, kernel
from ptxwatch.analysis.kernels import listings
from ptxwatch.common.errors import InputError
from ptxwatch.db.builds import BuildResult
from ptxwatch.db.database import FORMAT_VERSION, Database, alembic_config
from ptxwatch.db.records import KernelName
from ptxwatch.db.results import Selection
from ptxwatch.db.runs import Matrix, start_run
from ptxwatch.db.schema import metadata


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def results(database):
    with database.read() as connection:
        return list(listings.results(connection, Selection()))


def test_the_migrations_make_the_schema(database):
    assert ScriptDirectory.from_config(alembic_config()).get_current_head() == FORMAT_VERSION
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1


def newer(path):
    Database(path, create=True).close()
    execute(path, "UPDATE alembic_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("notes"), "not a ptxwatch database"),
        (lambda path: execute(path, "CREATE TABLE builds (id)"), "not a ptxwatch database"),
        (newer, "newer ptxwatch"),
    ],
)
def test_a_file_that_is_not_ours_to_change_is_refused_untouched(tmp_path, make, message):
    path = tmp_path / "some.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Database(path, create=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_several_may_create_one_database_at_once(tmp_path):
    path = tmp_path / "é ?#%.db"

    def add_run(_):
        with Database(path, create=True) as database, database.write() as connection:
            start_run(connection, "run", Matrix())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_run, range(4)))
    assert execute(path, "SELECT count(*) FROM runs") == [(4,)]


def test_a_time_out_never_replaces_figures(history):
    history.add({"12.0": 40}).add({"12.0": BuildResult("timeout", stopped_by="time")})
    assert [row["registers"] for row in results(history.database)] == [40]


def test_kernels_get_the_shortest_label_that_tells_them_apart(history):
    members = [("a.cu", "f", "f(int)"), ("a.cu", "f", "f(float)"), ("a.cu", "g", "g()"), ("b.cu", "g", "g()")]
    members.append(("b.cu", "h", "h()"))
    result = built(*(replace(kernel(full), module=module) for module, _, full in members))
    history.add({"12.0": replace(result, names=tuple(KernelName(full, brief, full) for _, brief, full in members))})
    assert [row["kernel"] for row in results(history.database)] == ["f(float)", "f(int)", "g [a.cu]", "g [b.cu]", "h"]


def test_opening_it_twice_keeps_another_process_from_deleting_the_log(database, tmp_path):
    with database.write() as connection:
        start_run(connection, "run", Matrix())
    Database(database.path).close()
    ptxwatch("findings", cwd=tmp_path)
    with database.write() as connection:
        start_run(connection, "run", Matrix())
    count = "import sqlite3; print(*sqlite3.connect('ptxwatch.db').execute('SELECT count(*) FROM runs').fetchone())"
    assert subprocess.check_output([sys.executable, "-c", count], cwd=tmp_path, text=True) == "2\n"


def test_a_read_that_outlasts_the_closing_leaves_nothing_open(tmp_path):
    with Database(tmp_path / "a.db", create=True) as database, database.read() as connection:
        database.close()
        assert connection.exec_driver_sql("SELECT count(*) FROM runs").scalar() == 0
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]
