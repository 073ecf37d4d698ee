import sqlite3

import pytest
from file_modes import run_bound_by_modes
from ptxwatch.common.errors import WorkError
from ptxwatch.db.database import Database

READER = """
from pathlib import Path
from ptxwatch.common.errors import WorkError
from ptxwatch.db.database import Database
from ptxwatch.db.runs import Matrix, start_run

path = Path("ptxwatch.db")

def add_run(database):
    with database.write() as connection:
        start_run(connection, "run", Matrix())

def owner_adds_run():
    modes = {each: each.stat().st_mode for each in (path, path.parent)}
    for each in modes:
        each.chmod(0o700)
    with Database(path) as own:
        add_run(own)
    for each, mode in modes.items():
        each.chmod(mode)

with Database(path) as database:
    for _ in range(2):
        with database.read() as connection:
            print(connection.exec_driver_sql("SELECT count(*) FROM runs").scalar(), *path.parent.iterdir())
        owner_adds_run()
    try:
        with database.read():
            owner_adds_run()
    except WorkError as error:
        print(error)
    try:
        add_run(database)
    except WorkError as error:
        print(error)
"""


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o644, 0o555), (0o444, 0o755)])
def test_a_database_that_may_only_be_read_is_read_and_nothing_is_left_beside_it(tmp_path, file_mode, folder_mode):
    Database(tmp_path / "ptxwatch.db", create=True).close()
    (tmp_path / "ptxwatch.db").chmod(file_mode)
    tmp_path.chmod(folder_mode)
    first, second, overtaken, refused = run_bound_by_modes(READER, tmp_path).splitlines()
    assert (first, second) == ("0 ptxwatch.db", "1 ptxwatch.db")
    assert "was written to while it was read" in overtaken
    assert "readonly" in refused


def test_an_old_sqlite_is_refused_with_a_way_out(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(WorkError, match=r"SQLite 3\.34 or later.*conda-forge"):
        Database(tmp_path / "ptxwatch.db", create=True)
    assert not list(tmp_path.iterdir())
