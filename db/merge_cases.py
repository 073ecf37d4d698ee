"""Decides in a merge whose word holds for each case: for its settings, its current revision, and its removal."""

from dataclasses import dataclass

from sqlalchemy import Connection, Row

from .bulk import as_json
from .cases import make_current, project_revisions, remove_cases
from .database import now
from .order import position_after

_LAST = "SELECT {0} FROM {1}.revisions WHERE case_id = {2}.id AND position IS NOT NULL ORDER BY position DESC LIMIT 1"
_BOTH_SIDES = f"""
    SELECT theirs.id, theirs.run_key,
      theirs.run_key IN (SELECT key FROM main.runs) AS known_here,
      ours.run_key IN (SELECT key FROM other.runs) AS known_there,
      ({_LAST.format("last_seen", "main", "ours")}) AS our_time,
      ({_LAST.format("last_seen", "other", "theirs")}) AS their_time,
      (SELECT is_shard FROM other.runs WHERE key = theirs.run_key) AS from_shard,
      EXISTS (SELECT 1 FROM main.revisions WHERE case_id = ours.id AND position IS NOT NULL
              AND hash = ({_LAST.format("hash", "other", "theirs")})) AS revision_known_here,
      (SELECT id FROM other.revisions WHERE case_id = theirs.id AND is_current) AS current
    FROM other.cases theirs LEFT JOIN main.cases ours USING (name, variant)"""


@dataclass(frozen=True)
class TheirCase:
    """A case of the other database, by its ids there."""

    id: int
    is_later: bool
    current: int | None
    revisions: list[int]
    """The project's, oldest first."""


def set_cases_aside(connection: Connection) -> list[TheirCase]:
    """Call it before any row is merged. The other's revisions then come in with no position."""
    sql = connection.exec_driver_sql
    in_order = "SELECT id FROM other.revisions WHERE case_id = ? AND position IS NOT NULL ORDER BY position"
    rows = sql(_BOTH_SIDES).all()
    found = [TheirCase(row.id, _is_later(row), row.current, list(sql(in_order, (row.id,)).scalars())) for row in rows]
    sql("UPDATE other.revisions SET position = NULL, is_current = 0")
    last = sql("SELECT max(position) FROM main.runs WHERE kind != 'merge'").scalar()
    for key in {row.run_key for row in rows if row.from_shard and _is_later(row)}:
        sql("UPDATE other.runs SET position = ? WHERE key = ? AND position < ?", (position_after(last), key, last))
    _translate_projects(connection)
    return found


def _translate_projects(connection: Connection) -> None:
    """Every project calls its file `ptxwatch.toml`, so it is a case in common that shows two to be the same."""
    sql = connection.exec_driver_sql
    in_common = """SELECT ours.project FROM other.cases theirs JOIN main.cases ours USING (name, variant)
        WHERE theirs.project = ? AND ours.project IS NOT NULL"""
    theirs = sql("SELECT project, min(key) FROM other.runs WHERE project IS NOT NULL GROUP BY project").all()
    ours = as_json({project: sql(in_common, (project,)).scalar() or f"of run {key}" for project, key in theirs})
    for table in ("cases", "runs"):
        sql(f"UPDATE other.{table} SET project = (SELECT value FROM json_each(?) AS j WHERE j.key = project)", (ours,))


def _is_later(sides: Row) -> bool:
    """A database that has the other's last run of the case is ahead of it. The clock decides only if neither is."""
    if sides.their_time is None or sides.known_here:
        return False
    if sides.our_time is None or sides.known_there:
        return True
    # A shard that starts from no database has nothing else to show that it is tonight's.
    if sides.from_shard and not sides.revision_known_here:
        return True
    return sides.their_time > sides.our_time or sides.our_time > now()


def settle_cases(connection: Connection, their_cases: list[TheirCase]) -> int:
    """Call it once all rows are merged. Returns the number of cases that took the other's word."""
    sql = connection.exec_driver_sql
    case_ids = {row.theirs: row.ours for row in sql("SELECT theirs, ours FROM ids_cases")}
    revision_ids = {row.theirs: row.ours for row in sql("SELECT theirs, ours FROM ids_revisions")}
    for theirs in their_cases:
        case_id = case_ids[theirs.id]
        current = sql("SELECT id FROM main.revisions WHERE case_id = ? AND is_current", (case_id,)).scalar()
        sql(
            """UPDATE main.cases SET project = (SELECT project FROM other.cases WHERE id = ?)
            WHERE id = ? AND project IS NULL""",
            (theirs.id, case_id),
        )
        known = set(project_revisions(connection, case_id))
        if not known and not theirs.revisions:
            if current is None and theirs.current:
                sql("UPDATE main.revisions SET is_current = 1 WHERE id = ?", (revision_ids[theirs.current],))
            continue
        for revision_id in (revision_ids[each] for each in theirs.revisions):
            if revision_id not in known:
                make_current(connection, case_id, revision_id)
        if theirs.is_later:
            current = theirs.current and revision_ids[theirs.current]
            sql(
                """UPDATE main.cases SET (why, settings, run_key) =
                (SELECT why, settings, run_key FROM other.cases WHERE id = ?) WHERE id = ?""",
                (theirs.id, case_id),
            )
        if current:
            make_current(connection, case_id, current)
        else:
            remove_cases(connection, [case_id])
    return sum(theirs.is_later for theirs in their_cases)
