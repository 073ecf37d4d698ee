"""Stored findings. They are derived: analysis can rebuild them from the builds at any time."""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, RowMapping, Select, Text, func, select, type_coerce

from ..common.errors import InputError
from .bulk import as_json, insert_rows
from .damage import decoding
from .finding_record import SERIOUS, Finding
from .metrics import OCCUPANCY_KINDS
from .results import SHORT_HASH
from .schema import cases, findings, revisions

_PLAIN_COLUMNS = [column.name for column in findings.c if column.name not in ("archs", "detail")]


def replace_findings(connection: Connection, case_id: int, judged: Collection[int], found: Sequence[Finding]) -> None:
    """`judged` are the revisions that `found` came from. What older ones showed stays, as superseded."""
    stale = findings.c.revision_id.in_(_listed(judged)) | findings.c.id.in_(_listed([each.id for each in found]))
    connection.execute(findings.delete().where(findings.c.case_id == case_id, stale))
    plain = attrgetter(*_PLAIN_COLUMNS)
    rows = [(as_json(finding.archs), as_json(finding.detail_as_json()), *plain(finding)) for finding in found]
    insert_rows(connection, findings, ["archs", "detail", *_PLAIN_COLUMNS], rows)


def load_findings(connection: Connection, *, everything: bool = False, case_ids: Sequence[int] = ()) -> list[Finding]:
    """Worst first. Without `everything`, only major and critical regressions of the present sources."""
    query = _with_case().order_by(findings.c.rank.desc(), cases.c.name, cases.c.variant, findings.c.id)
    if not everything:
        query = query.where(findings.c.severity.in_(SERIOUS), findings.c.status != "superseded")
    if case_ids:
        query = query.where(findings.c.case_id.in_(case_ids))
    return [_finding(row) for row in connection.execute(query).mappings()]


def findings_that_may_be_major(connection: Connection, case_ids: Sequence[int] = ()) -> list[Finding]:
    """The open minor findings that would be major at some usual block size, worst first."""
    has_sizes = func.instr(type_coerce(findings.c.detail, Text), '"major_at"') > 0
    wanted = findings.c.severity == "minor", findings.c.status == "open", findings.c.kind.in_(OCCUPANCY_KINDS)
    query = _with_case().where(*wanted, has_sizes).order_by(findings.c.rank.desc(), findings.c.id)
    if case_ids:
        query = query.where(findings.c.case_id.in_(case_ids))
    return [finding for row in connection.execute(query).mappings() if (finding := _finding(row)).major_at]


def findings_by_id(connection: Connection, ids: Sequence[str]) -> list[Finding]:
    """In the order of `ids`, less those that are no more."""
    rows = connection.execute(_with_case().where(findings.c.id.in_(ids))).mappings()
    by_id = {row["id"]: _finding(row) for row in rows}
    return [by_id[id_] for id_ in ids if id_ in by_id]


def load_finding(connection: Connection, name: str) -> Finding:
    """By its id, or by the start of it."""
    query = _with_case().where(findings.c.id.startswith(name.strip().lower(), autoescape=True)).limit(10)
    matches = connection.execute(query).mappings().all() if name.strip() else []
    if len(matches) > 1:
        raise InputError(f"{name!r} is the start of several findings: {', '.join(row['id'] for row in matches)}")
    if not matches:
        raise InputError(f"unknown finding {name!r}. Give an id from the list of findings, or the start of one.")
    return _finding(matches[0])


def _listed(values: Collection[int] | Collection[str]) -> Select[Any]:
    """One parameter, where there may be more values than SQLite takes parameters."""
    return select(func.json_each(as_json(list(values))).table_valued("value"))


def _with_case() -> Select[Any]:
    # The detail comes as text, since the standard library's decoder is the slowest part of loading.
    own = *findings.c[(*_PLAIN_COLUMNS, "archs")], type_coerce(findings.c.detail, Text).label("detail")
    query = select(*own, cases.c.name.label("case"), cases.c.variant, revisions.c.hash)
    return query.join_from(findings, cases).join(revisions, revisions.c.id == findings.c.revision_id)


def _finding(row: RowMapping) -> Finding:
    fields = dict(row)
    fields["revision"] = fields.pop("hash")[:SHORT_HASH]
    with decoding(f"finding {row['id']}"):
        fields.update(from_json(fields.pop("detail")))
        return Finding.from_json(fields)
