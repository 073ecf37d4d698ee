"""Takes cases out of what is watched. All that is stored of them stays."""

from collections.abc import Sequence

from ..analysis.findings.analyse import analyse
from ..analysis.findings.record_news import record_changes
from ..common.errors import unknown
from ..db.cases import StoredCase, load_cases, present_cases, remove_cases
from ..db.database import Database
from ..db.runs import Matrix, finish_run, sign_cases, start_run


def remove(database: Database, names: Sequence[str]) -> list[StoredCase]:
    """`names` are `case` or `case:variant`. Returns the variants that had not been removed before."""
    with database.write() as connection:
        stored = load_cases(connection)
        named = [case for name in names for case in _named(stored, name.strip())]
        present = present_cases(connection)
        removed = {case.id: case for case in named if case.id in present}
        run_id = start_run(connection, "remove", Matrix())
        remove_cases(connection, list(removed))
        sign_cases(connection, run_id, list(removed))
    analyse(database, {case.name for case in named})
    with database.write() as connection:
        finish_run(connection, run_id)
        record_changes(connection, run_id)
    return list(removed.values())


def _named(stored: Sequence[StoredCase], name: str) -> list[StoredCase]:
    """The name of a split case stands for all its files."""
    if exact := [case for case in stored if name in (case.name, f"{case.name}:{case.variant}")]:
        return exact
    if parts := [case for case in stored if case.name.startswith(f"{name.rstrip('/')}/")]:
        return parts
    raise unknown("case", name, (f"{case.name}:{case.variant}" if ":" in name else case.name for case in stored))
