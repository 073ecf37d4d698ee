"""Compiler logs, the only thing in the database that may be pruned."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from .findings import load_findings
from .schema import blobs, builds, metadata, revisions, runs


def log_bytes(connection: Connection) -> tuple[int, int]:
    """How many there are, and their compressed size."""
    query = select(func.count(), func.coalesce(func.sum(func.length(blobs.c.zlib)), 0))
    count, size = connection.execute(query.where(blobs.c.hash.in_(select(builds.c.log)))).one()
    return count, size


def prune_logs(connection: Connection, wanted_bytes: int) -> tuple[int, int]:
    """Oldest first. Logs that explain a failure or a serious finding stay, as do imported ones, which had no build."""
    cited = {side.build for finding in load_findings(connection) for arch in finding.per_arch for side in arch.sides}
    query = select(builds.c.id, builds.c.status, builds.c.origin, builds.c.log, func.length(blobs.c.zlib).label("size"))
    rows = connection.execute(query.join(blobs).join(runs).order_by(runs.c.position, builds.c.id)).all()
    needed = {row.log for row in rows if row.id in cited or row.status != "ok" or row.origin != "built"}
    chosen: dict[str, int] = {}
    for row in rows:
        if wanted_bytes > 0 and row.log not in needed and row.log not in chosen:
            chosen[row.log] = row.size
            wanted_bytes -= row.size
    for row in rows:
        if row.log in chosen:
            connection.execute(builds.update().where(builds.c.id == row.id).values(log=None))
    drop_unused_blobs(connection, chosen)
    return len(chosen), sum(chosen.values())


def drop_unused_blobs(connection: Connection, former_logs: Collection[str]) -> None:
    """A source file with the same bytes as a log is the same blob."""
    if not (unused := set(former_logs)):
        return
    for recipe in connection.scalars(select(revisions.c.recipe).where(revisions.c.recipe.is_not(None))).all():
        unused -= set(recipe["files"].values())
    for table in metadata.tables.values():
        for reference in table.foreign_keys:
            if reference.references(blobs):
                unused -= set(connection.scalars(select(reference.parent)))
    for key in unused:
        connection.execute(blobs.delete().where(blobs.c.hash == key))
