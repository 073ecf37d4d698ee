"""Copies another database's rows into this one.

Row ids mean nothing outside their file. So the schema's unique keys say which rows are the same, and its foreign keys
say which ids to translate. A row that both have stays as it is here, except where `_SETTLE` says otherwise.
"""

import json
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Column, Connection, Table, UniqueConstraint
from sqlalchemy.schema import sort_tables

from .evidence import joined_results
from .logs import drop_unused_blobs
from .merge_cases import set_cases_aside, settle_cases
from .schema import PARTS_OF_A_BUILD, builds, evidence, findings, judged, metadata, revisions, runs, toolkits

DERIVED = (findings, judged)
_IDS_IN_JSON = ((revisions, runs), (toolkits, runs))


def identity(table: Table) -> list[Column]:
    """The columns that make a row the same row in any database. Empty if the table has none."""
    if not has_own_ids(table):
        return list(table.primary_key)
    keys = [list(each.columns) for each in table.constraints if isinstance(each, UniqueConstraint)]
    return min(keys, key=lambda columns: [column.name for column in columns], default=[])


def has_own_ids(table: Table) -> bool:
    return table.autoincrement_column is not None


def merge_rows(connection: Connection, other: Path) -> dict[str, int]:
    """How many rows of each table were added or changed. `other` is a private copy in the present format."""
    # Closed after the transaction, and not pooled, which is the end of the attachment and the temporary tables.
    connection.detach()
    sql = connection.exec_driver_sql
    sql("ATTACH ? AS other", (str(other),))
    their_cases = set_cases_aside(connection)
    counts: dict[str, int] = {}
    for table in sort_tables(metadata.tables.values(), extra_dependencies=_IDS_IN_JSON):
        if table not in DERIVED:
            counts[table.name] = _merge_table(connection, table)
    counts["cases"] = max(counts["cases"], settle_cases(connection, their_cases))
    # Logs that were pruned here, or whose build was not taken.
    orphans = sql("SELECT log FROM other.builds WHERE log IN (SELECT hash FROM new_blobs)").scalars().all()
    drop_unused_blobs(connection, orphans)
    counts["blobs"] = sql("SELECT count(*) FROM new_blobs JOIN main.blobs USING (hash)").scalar_one()
    return {name: count for name, count in counts.items() if count}


def _merge_table(connection: Connection, table: Table) -> int:
    sql, name = connection.exec_driver_sql, table.name
    same = _same_row(table)
    wanted = [f"NOT EXISTS (SELECT 1 FROM main.{name} ours WHERE {same})"]
    wanted += [
        f'(theirs."{column.name}" IS NULL OR {_translated(column)} IS NOT NULL)'
        for column in table.c
        if _parent(column)
    ]
    if table in PARTS_OF_A_BUILD:
        wanted.insert(0, "theirs.build_id IN (SELECT id FROM taken)")
    settled = _SETTLE[name](connection) if name in _SETTLE else 0
    columns = [column for column in table.c if column is not table.autoincrement_column]
    names = ", ".join(f'"{column.name}"' for column in columns)
    values = ", ".join(map(_translated, columns))
    rows = f"SELECT {values} FROM other.{name} theirs WHERE {' AND '.join(wanted)}"
    added = sql(f"INSERT INTO main.{name} ({names}) {rows}").rowcount
    if own := (table.autoincrement_column is not None and table.autoincrement_column.name):
        sql(f"CREATE TEMP TABLE ids_{name} (theirs INTEGER PRIMARY KEY, ours INTEGER)")
        pairs = f"SELECT theirs.{own}, ours.{own} FROM other.{name} theirs JOIN main.{name} ours ON {same}"
        sql(f"INSERT INTO ids_{name} {pairs}")
    return settled + added


def _same_row(table: Table) -> str:
    return " AND ".join(f'ours."{column.name}" IS {_translated(column)}' for column in identity(table))


def _parent(column: Column) -> str | None:
    """The table whose ids the column holds."""
    return next((key.column.table.name for key in column.foreign_keys if has_own_ids(key.column.table)), None)


def _translated(column: Column) -> str:
    value, parent = f'theirs."{column.name}"', _parent(column)
    return f"(SELECT ids.ours FROM ids_{parent} ids WHERE ids.theirs = {value})" if parent else value


def _note_new_blobs(connection: Connection) -> int:
    connection.exec_driver_sql(
        "CREATE TEMP TABLE new_blobs AS SELECT hash FROM other.blobs EXCEPT SELECT hash FROM main.blobs"
    )
    return 0


def _settle_revisions(connection: Connection) -> int:
    return connection.exec_driver_sql(
        """UPDATE main.revisions AS ours
        SET first_seen = min(ours.first_seen, theirs.first_seen), last_seen = max(ours.last_seen, theirs.last_seen),
          all_toolkits = max(ours.all_toolkits, theirs.all_toolkits)
        FROM other.revisions theirs JOIN ids_cases ids ON ids.theirs = theirs.case_id
        WHERE (ours.case_id, ours.hash) = (ids.ours, theirs.hash) AND (theirs.first_seen < ours.first_seen
          OR theirs.last_seen > ours.last_seen OR theirs.all_toolkits > ours.all_toolkits)"""
    ).rowcount


def _settle_checkouts(connection: Connection) -> int:
    return connection.exec_driver_sql(
        """UPDATE main.checkouts AS ours
        SET first_seen = min(ours.first_seen, theirs.first_seen), last_seen = max(ours.last_seen, theirs.last_seen)
        FROM other.checkouts theirs
        JOIN ids_revisions r ON r.theirs = theirs.revision_id JOIN ids_commits c ON c.theirs = theirs.commit_id
        WHERE (ours.revision_id, ours.commit_id, ours.dirty) = (r.ours, c.ours, theirs.dirty)
        AND (theirs.first_seen < ours.first_seen OR theirs.last_seen > ours.last_seen)"""
    ).rowcount


def _settle_runs(connection: Connection) -> int:
    """A matrix holds ids, which are translated in the private copy. A run may have ended since the last merge."""
    sql = connection.exec_driver_sql
    ids = {
        field: {row[0]: row[1] for row in sql(f"SELECT theirs, ours FROM ids_{table}")}
        for field, table in (("revision_ids", "revisions"), ("toolkit_ids", "toolkits"))
    }
    for run_id, text in sql("SELECT id, matrix FROM other.runs WHERE key NOT IN (SELECT key FROM main.runs)").all():
        matrix = json.loads(text)
        matrix |= {field: [ours[theirs] for theirs in matrix[field]] for field, ours in ids.items()}
        sql("UPDATE other.runs SET matrix = ? WHERE id = ?", (json.dumps(matrix), run_id))
    return sql(
        """UPDATE main.runs AS ours SET finished = theirs.finished, problems = theirs.problems FROM other.runs theirs
        WHERE ours.key = theirs.key AND ours.finished IS NULL AND theirs.finished IS NOT NULL"""
    ).rowcount


def _settle_builds(connection: Connection) -> int:
    """A compile that ran to its end beats one that did not, and then the later one wins, in any order of merging."""

    def merit(side: str, schema: str) -> str:
        ended = f"{side}.stopped_by IS NULL AND {side}.status != 'unsupported'"
        return f"({ended}, NOT {side}.provisional, (SELECT position FROM {schema}.runs WHERE id = {side}.run_id))"

    sql = connection.exec_driver_sql
    sql(
        f"""CREATE TEMP TABLE taken AS SELECT theirs.id, ours.id AS replaces
        FROM other.builds theirs LEFT JOIN main.builds ours USING (key)
        WHERE ours.id IS NULL OR {merit("theirs", "other")} > {merit("ours", "main")}"""
    )
    for table in PARTS_OF_A_BUILD:
        sql(f"DELETE FROM main.{table.name} WHERE build_id IN (SELECT replaces FROM taken)")
    # In place, since deleting the row would take its evidence with it.
    changes = ", ".join(f'"{column.name}" = {_translated(column)}' for column in builds.c if column.name != "id")
    return sql(
        f"""UPDATE main.builds AS ours SET {changes}
        FROM other.builds theirs JOIN taken ON taken.id = theirs.id WHERE ours.id = taken.replaces"""
    ).rowcount


def _settle_evidence(connection: Connection) -> int:
    """Where both have a result of one step for the same figures."""
    rows = connection.exec_driver_sql(
        f"""SELECT ours.rowid, ours.step, ours.time AS our_time, theirs.time AS their_time,
        ours.result AS our_result, theirs.result AS their_result
        FROM other.evidence theirs JOIN main.evidence ours ON {_same_row(evidence)}"""
    ).all()
    changed = 0
    for row in rows:
        ours, theirs = json.loads(row.our_result), json.loads(row.their_result)
        earlier, later = (ours, theirs) if row.our_time < row.their_time else (theirs, ours)
        if (result := joined_results(row.step, earlier, later)) != ours:
            values = (json.dumps(result), max(row.our_time, row.their_time), row.rowid)
            connection.exec_driver_sql("UPDATE main.evidence SET result = ?, time = ? WHERE rowid = ?", values)
            changed += 1
    return changed


def _settle_changes(connection: Connection) -> int:
    """What either side has told is not told again."""
    return connection.exec_driver_sql(
        """UPDATE main.changes AS ours
        SET reported = coalesce(ours.reported, theirs.reported), delivered = coalesce(ours.delivered, theirs.delivered)
        FROM other.changes theirs WHERE ours.key = theirs.key
        AND ((ours.reported IS NULL AND theirs.reported IS NOT NULL)
          OR (ours.delivered IS NULL AND theirs.delivered IS NOT NULL))"""
    ).rowcount


_SETTLE: dict[str, Callable[[Connection], int]] = {
    "blobs": _note_new_blobs,
    "revisions": _settle_revisions,
    "checkouts": _settle_checkouts,
    "runs": _settle_runs,
    "builds": _settle_builds,
    "evidence": _settle_evidence,
    "changes": _settle_changes,
}
