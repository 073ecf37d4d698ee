"""Takes back a revision that turned out, during a run, to lack a header."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace

from sqlalchemy import ColumnElement, Connection, Table, select, text

from .logs import drop_unused_blobs
from .runs import matrix_of
from .schema import builds, metadata, revisions, runs

_IN_ANOTHER_RUN = text(
    """SELECT 1 FROM runs, json_each(matrix, '$.revision_ids') WHERE runs.id != :run AND value = :revision
    UNION ALL SELECT 1 FROM builds WHERE revision_id = :revision AND run_id != :run LIMIT 1"""
)


def replace_revisions(
    connection: Connection, run_id: int, successors: Mapping[int, int], more_planned: int
) -> Counter[str]:
    """Puts the successors in the run's matrix. Returns, by status, the builds that the run had stored for the others.

    A revision that only this run has seen is deleted: the sources never were in that state.
    """
    own = builds.c.run_id == run_id, builds.c.revision_id.in_(successors)
    stored = connection.execute(select(builds.c.status, builds.c.log).where(*own)).all()
    matrix = matrix_of(connection, run_id)
    matrix = replace(matrix, revision_ids=[successors.get(id_, id_) for id_ in matrix.revision_ids])
    planned = runs.c.planned + more_planned
    connection.execute(runs.update().where(runs.c.id == run_id).values(matrix=asdict(matrix), planned=planned))
    for revision_id in successors:
        if not connection.scalar(_IN_ANOTHER_RUN, {"run": run_id, "revision": revision_id}):
            _delete(connection, revisions, revisions.c.id == revision_id)
    drop_unused_blobs(connection, [build.log for build in stored if build.log])
    return Counter(build.status for build in stored)


def _delete(connection: Connection, table: Table, which: ColumnElement[bool]) -> None:
    """With all the rows that hang off them."""
    for child in metadata.tables.values():
        for key in child.foreign_keys:
            if key.column.table is table and child is not table:
                _delete(connection, child, key.parent.in_(select(key.column).where(which)))
    connection.execute(table.delete().where(which))
