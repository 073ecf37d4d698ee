import shutil

import pytest
from pretend_compiler import Clock, Project, pretend
from ptxwatch.db.database import Database


@pytest.fixture(scope="session")
def empty(tmp_path_factory):
    """A database to copy, which is quicker than to make one."""
    path = tmp_path_factory.mktemp("empty") / "empty.db"
    Database(path, create=True).close()
    return path


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def app(tmp_path, monkeypatch, empty):
    pretend(monkeypatch)
    project = Project(tmp_path / "app")
    shutil.copy(empty, project.db)
    return project
