"""Joins databases, such as those of a run's shards."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from ..analysis.findings.analyse import analyse
from ..analysis.findings.record_news import record_changes
from ..common.errors import InputError, WorkError
from ..common.text import counted
from ..containers.scratch import Scratch
from ..db.cases import load_cases
from ..db.database import Database, exists
from ..db.kernels import relabel
from ..db.merge import merge_rows
from ..db.removal import remove_unlisted
from ..db.runs import Matrix, finish_run, start_run
from ..db.schema import runs


def merge(target: Path, inputs: Sequence[Path]) -> Counter[str]:
    """The rows that were added or changed, by table. Nothing is written unless every input can be read."""
    for path in inputs:
        if not exists(path):
            raise InputError(f"no database at {path}")
    others = [path for path in inputs if not (target.exists() and path.samefile(target))]
    scratch = Scratch()
    try:
        copies = [_private_copy(path, scratch.path / f"{index}.db") for index, path in enumerate(others)]
        with Database(target, create=True) as database:
            return _merge_copies(database, copies)
    finally:
        scratch.remove()


def merged_sentence(target: Path, counts: Counter[str]) -> str:
    if not counts:
        return f"{target} has all of that already."
    parts = counted(counts["builds"], "build"), counted(counts["runs"], "run"), counted(counts["triage"], "triage note")
    return f"Merged into {target}: {', '.join(parts)}."


def _merge_copies(database: Database, copies: Sequence[Path]) -> Counter[str]:
    unfinished = select(runs.c.id).where(runs.c.kind == "merge", runs.c.finished.is_(None))
    counts: Counter[str] = Counter()
    for copy in copies:
        with database.write() as connection:
            added = merge_rows(connection, copy)
            counts.update(added)
            if "kernels" in added:
                for name in {case.name for case in load_cases(connection)}:
                    relabel(connection, name)
            # Left open until the findings are judged, so that the next merge finishes one that was stopped.
            if added and connection.scalar(unfinished) is None:
                start_run(connection, "merge", Matrix())
    with database.read() as connection:
        run_ids = connection.scalars(unfinished).all()
    if run_ids:
        with database.write() as connection:
            remove_unlisted(connection)
        analyse(database)
        with database.write() as connection:
            for run_id in run_ids:
                finish_run(connection, run_id)
            record_changes(connection, max(run_ids))
    return counts


def _private_copy(path: Path, copy: Path) -> Path:
    """One consistent state, which can be upgraded and written to."""
    path = path.resolve()
    # Even a read-only connection makes files beside the database, which are needed only if it has a log already.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    try:
        with (
            closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as source,
            closing(sqlite3.connect(copy)) as destination,
        ):
            source.backup(destination)
            (verdict,) = destination.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        raise WorkError(f"cannot copy {path} into {copy.parent}: {error}") from None
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise InputError(f"{path} is damaged or cut short ({' '.join(verdict.split())}). Nothing was merged.")
    try:
        Database(copy).close()
    except InputError as error:
        raise InputError(str(error).replace(str(copy), str(path))) from None
    return copy
