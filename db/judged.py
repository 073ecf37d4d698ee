"""What a case's stored findings were made from, so that a night judges only what could change them."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from .bulk import as_json
from .cases import last_position
from .recipe import digest
from .schema import judged

_AMONG = "IN (SELECT value FROM json_each(:revisions))"
_NAMED = "IN (SELECT value FROM json_each(:cases))"
_INPUTS_OF_ALL = ("SELECT * FROM toolkits ORDER BY id", "SELECT count(*) FROM triage")
_REVISIONS = "revisions r JOIN cases c ON c.id = r.case_id"
# The first column of each is the case's name.
_INPUTS_BY_CASE = (
    f"SELECT name, id, settings FROM cases WHERE name {_NAMED} ORDER BY id",
    f"SELECT name, r.id, r.position, is_current, all_toolkits FROM {_REVISIONS} WHERE r.id {_AMONG} ORDER BY r.id",
    f"""SELECT name, b.id, run_id, repeated_alone FROM {_REVISIONS} JOIN builds b ON b.revision_id = r.id
    WHERE r.id {_AMONG} ORDER BY b.id""",
    f"""SELECT name, count(*) FROM {_REVISIONS} CROSS JOIN timings ON revision_id = r.id
    WHERE r.id {_AMONG} GROUP BY name""",
)
_BEARINGS = f"SELECT id, bearing FROM cases LEFT JOIN judged ON case_name = name WHERE name {_NAMED}"
_TO_JUDGE = f"""
    SELECT id, is_current, all_toolkits, position FROM revisions WHERE case_id = :case AND position > :position
    UNION SELECT id, is_current, all_toolkits, position FROM revisions
    WHERE (id {_AMONG} OR id IN (SELECT revision_id FROM timings WHERE rowid > :timing))
      AND +case_id = :case AND position IS NOT NULL
    ORDER BY position DESC"""


class RevisionToJudge(NamedTuple):
    id: int
    is_current: bool = True
    all_toolkits: bool = False
    """Whether a run with the project's own toolkits has built it."""


def revisions_to_judge(connection: Connection, case: str) -> dict[int, list[RevisionToJudge]]:
    """By the id of each variant, the latest first: those that its findings rest on, and those built or timed since."""
    return _to_judge(connection, [case])


def _to_judge(connection: Connection, names: Sequence[str]) -> dict[int, list[RevisionToJudge]]:
    found, cursor = {}, connection.connection.cursor()  # A project can have thousands of cases.
    for case_id, bearing in connection.exec_driver_sql(_BEARINGS, {"cases": as_json(names)}).all():
        last = json.loads(bearing or "{}").get(str(case_id), {"position": 0, "revisions": []})
        values = {"case": case_id, "position": last["position"], "revisions": as_json(last["revisions"]) or "[]"}
        rows = cursor.execute(_TO_JUDGE, values | {"timing": last.get("timing", 0)})
        found[case_id] = [
            RevisionToJudge(id_, bool(is_current), bool(is_whole)) for id_, is_current, is_whole, _ in rows
        ]
    return found


def revision_ids_to_judge(connection: Connection, case: str) -> list[int]:
    return [revision.id for of_variant in revisions_to_judge(connection, case).values() for revision in of_variant]


def stored_inputs(connection: Connection, names: Sequence[str]) -> dict[str, str]:
    """For each case, a digest that differs whenever its findings could. It reads no measurement.

    A build's figures never change in place: another run replaces the build, or its own run repeats it alone.
    Triage entries and timings are only ever added.
    """
    revision_ids = [revision.id for of_variant in _to_judge(connection, names).values() for revision in of_variant]
    values = {"cases": as_json(names), "revisions": as_json(revision_ids)}
    of_all = digest([[*map(tuple, connection.exec_driver_sql(query))] for query in _INPUTS_OF_ALL])
    rows: dict[str, list[object]] = {name: [] for name in names}
    for query in _INPUTS_BY_CASE:
        for name, *row in connection.exec_driver_sql(query, values).all():
            rows[name].append(row)
    return {name: digest(of_all, own) for name, own in rows.items()}


def measurement_count(connection: Connection, case: str) -> int:
    query = f"SELECT sum(kernel_count) FROM builds WHERE revision_id {_AMONG}"
    values = {"revisions": as_json(revision_ids_to_judge(connection, case))}
    return connection.exec_driver_sql(query, values).scalar() or 0


def last_judged(connection: Connection) -> dict[str, str]:
    """By name, the inputs that each case was last judged on."""
    return {row.case_name: row.inputs for row in connection.execute(select(judged.c.case_name, judged.c.inputs))}


def set_bearing(connection: Connection, case: str, revision_ids: Mapping[int, Sequence[int]]) -> None:
    """By the id of each variant, the revisions that its findings now rest on."""
    timing = connection.exec_driver_sql("SELECT max(rowid) FROM timings").scalar() or 0
    bearing = {
        case_id: {"position": last_position(connection, case_id), "revisions": list(ids), "timing": timing}
        for case_id, ids in revision_ids.items()
    }
    statement = insert(judged).on_conflict_do_update(["case_name"], set_={"bearing": bearing})
    connection.execute(statement, {"case_name": case, "inputs": "", "bearing": bearing})


def set_judged(connection: Connection, case: str, inputs: str) -> None:
    connection.execute(judged.update().where(judged.c.case_name == case).values(inputs=inputs))
