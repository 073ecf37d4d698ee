"""What of the database may be published. The site's pages are the dashboard's, and can read nothing else."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from sqlite3 import Connection as Sqlite
from typing import cast

from sqlalchemy import Connection, Table

from ...db import schema
from ...db.finding_record import SERIOUS
from ...evidence.bundle.privacy import each_string

_NOTHING = "0"


@contextmanager
def public_data(
    connection: Connection, case_ids: Sequence[int], notes: bool, scrub: Callable[[str], str]
) -> Iterator[None]:
    """Meanwhile a temporary view of the same name hides each table that holds something private."""
    driver = cast(Sqlite, connection.connection.driver_connection)
    driver.create_function("scrubbed", 1, lambda text: text and scrub(text), deterministic=True)
    driver.create_function("scrubbed_json", 1, lambda text: json.dumps(each_string(json.loads(text), scrub)))
    views = list(_views(case_ids, notes))
    for table, condition, replaced in views:
        columns = {column.name: f'"{column.name}"' for column in table.c} | dict(replaced)
        selected = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
        query = f"SELECT {selected} FROM main.{table.name} WHERE {condition}"
        connection.exec_driver_sql(f"CREATE TEMP VIEW {table.name} AS {query}")
    try:
        yield
    finally:
        for table, _, _ in views:
            connection.exec_driver_sql(f"DROP VIEW temp.{table.name}")


def _views(case_ids: Sequence[int], notes: bool) -> Iterator[tuple[Table, str, Mapping[str, str]]]:
    """Each table with the rows that it keeps, and the columns that it changes."""
    of_case = of_revision = "1"
    if case_ids:
        ids = ", ".join(f"{case_id:d}" for case_id in case_ids)
        yield schema.cases, f"id IN ({ids})", {}
        of_case, of_revision = f"case_id IN ({ids})", "revision_id IN (SELECT id FROM revisions)"
        yield schema.revisions, of_case, {}
        yield schema.kernels, "case_name IN (SELECT name FROM cases)", {}
    yield schema.builds, of_revision, {"reason": "scrubbed(reason)", "command": "NULL", "log": "NULL"}

    private = "" if notes else ", '$.bug', '$.came_back'"
    detail = {"summary": "scrubbed(summary)", "detail": f"scrubbed_json(json_remove(detail{private}))"}
    yield schema.findings, f"{of_case} AND severity IN {SERIOUS} AND status != 'superseded'", detail
    about_a_case = """(json_extract(detail, '$.case'), json_extract(detail, '$.variant'))
        IN (SELECT name, variant FROM cases)"""
    yield schema.changes, about_a_case, {"detail": f"scrubbed_json(json_remove(detail, '$.investigation'{private}))"}
    # How many problems a run had is public, so that it does not look complete.
    yield schema.runs, "1", {"problems": "(SELECT json_group_array('not published') FROM json_each(problems))"}
    if not notes:
        yield schema.triage, _NOTHING, {}
    for table in (schema.blobs, schema.evidence, schema.source_lines):
        yield table, _NOTHING, {}
