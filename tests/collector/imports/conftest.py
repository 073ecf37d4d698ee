import itertools

import pytest
from ptxwatch.db.database import Database
from ptxwatch.db.findings import load_findings
from ptxwatch.db.results import Selection, result_rows
from ptxwatch.db.toolkits import load_toolkits
from ptxwatch.jobs.imports import ImportRequest, import_files


class Importer:
    """Imports into a database of its own. A file is a path, or its text or bytes."""

    def __init__(self, folder):
        self.folder, self.db = folder, folder / "ptxwatch.db"
        self._numbers = itertools.count()

    def __call__(self, *files, **options):
        return import_files(ImportRequest([self._path(file) for file in files], db=self.db, **options))

    def _path(self, file):
        if not isinstance(file, str | bytes):
            return file
        path = self.folder / f"file{next(self._numbers)}"
        path.write_bytes(file.encode() if isinstance(file, str) else file)
        return path

    def ask(self, question):
        with Database(self.db) as database, database.read() as connection:
            return question(connection)

    def rows(self, **wanted):
        found = self.ask(lambda connection: list(result_rows(connection, Selection(), load_toolkits(connection))))
        return [row for row in found if all(row[name] == value for name, value in wanted.items())]

    def findings(self):
        return self.ask(lambda connection: load_findings(connection, everything=True))

    def dump(self):
        return self.ask(lambda connection: list(connection.connection.driver_connection.iterdump()))


@pytest.fixture
def imports(tmp_path):
    return Importer(tmp_path)
