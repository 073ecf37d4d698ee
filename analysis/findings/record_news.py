"""Records what changed. Things are compared with what was last recorded, so a run that was stopped loses no news."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from ...common.arch import arch_order
from ...db.builds import StoredBuild
from ...db.cases import StoredCase, load_cases
from ...db.changes import Recorded, add_change, half_built_cases, last_recorded, settled_builds
from ...db.findings import load_findings
from ...db.schema import runs
from ...db.toolkits import StoredToolkit, load_toolkits
from ...db.triage import load_entries
from .news import OPENING, news_of, place_of, unexplained_failures
from .snapshots import mark_of
from .triage import contexts_of
from .triage_state import standing_of

FIELDS = (
    *("id", "case", "variant", "kernel", "kind", "severity", "summary", "archs"),
    *("last_good", "first_bad", "fixed_in", "state", "bug", "why"),
)
"""Every change has these, whatever it is about."""


def record_changes(connection: Connection, run_id: int) -> None:
    """Call it once the findings are up to date. A case with builds still to come waits, as it may yet look other."""
    waiting, recorded = half_built_cases(connection), last_recorded(connection)
    settled = [case for case in load_cases(connection) if case.id not in waiting]
    _record_findings(connection, run_id, settled, recorded)
    toolkits = load_toolkits(connection)
    for case in settled:
        _record_failures(connection, run_id, case, toolkits, recorded)


def record_problem(connection: Connection, run_id: int, text: str) -> None:
    """Work that could not be done is news as well."""
    run_key = connection.execute(select(runs.c.key).where(runs.c.id == run_id)).scalar_one()
    add_change(connection, run_id, f"run {run_key}", "problem", _detail({"summary": text}), text)


def _detail(row: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    return {name: row.get(name) for name in FIELDS} | more


def _record_findings(
    connection: Connection, run_id: int, cases: list[StoredCase], recorded: Mapping[str, Recorded]
) -> None:
    names = {(case.name, case.variant) for case in cases}
    serious = {row["id"]: row for row in load_findings(connection) if (row["case"], row["variant"]) in names}
    entries = load_entries(connection)
    for id_, row in serious.items():
        last, contexts = recorded.get(id_), contexts_of(connection, row)
        if news := news_of(row, last, standing_of(row, entries.get(id_, []), contexts), contexts):
            add_change(connection, run_id, id_, news.change, _detail(row, why=news.why), mark_of(row), last)
    for id_, last in recorded.items():
        if last.change in OPENING and id_ not in serious and (last.detail["case"], last.detail["variant"]) in names:
            why = "the present source, at the present thresholds, does not show it"
            add_change(
                connection, run_id, id_, "gone", _detail(last.detail, state="superseded", why=why), last.mark, last
            )


def _record_failures(
    connection: Connection,
    run_id: int,
    case: StoredCase,
    toolkits: Mapping[int, StoredToolkit],
    recorded: Mapping[str, Recorded],
) -> None:
    """The mark is the list of places known to fail."""

    def detail(builds: list[StoredBuild], verb: str) -> dict[str, Any]:
        involved = sorted({build.toolkit for build in builds}, key=lambda toolkit: toolkit.order)
        summary = f"{verb} under {', '.join(toolkit.label for toolkit in involved)}"
        archs = sorted({build.arch for build in builds}, key=arch_order)
        return _detail(
            {"case": case.name, "variant": case.variant, "kind": "build", "summary": summary, "archs": archs},
            why=builds[-1].reason,
        )

    subject = f"builds of {case.name}:{case.variant}"
    last, builds = recorded.get(subject), settled_builds(connection, toolkits, case.id)
    known = set(last.mark if last else ())
    if mended := [each for each in builds if each.status == "ok" and place_of(each) in known]:
        known -= {place_of(each) for each in mended}
        add_change(connection, run_id, subject, "building", detail(mended, "builds again"), sorted(known), last)
    if broken := [each for each in unexplained_failures(builds) if place_of(each) not in known]:
        known |= {place_of(each) for each in broken}
        add_change(connection, run_id, subject, "failing", detail(broken, "does not build"), sorted(known), last)
