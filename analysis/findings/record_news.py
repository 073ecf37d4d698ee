"""Records what changed. Things are compared with what was last recorded, so a run that was stopped loses no news."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection, select

from ...common.arch import arch_order
from ...common.text import counted, listed
from ...db.builds import StoredBuild
from ...db.cases import StoredCase, load_cases, present_cases
from ...db.changes import (
    ChangeKind,
    LastBuildNews,
    News,
    add_news,
    cases_with_failures,
    half_built_cases,
    last_build_news,
    last_finding_news,
    settled_builds,
)
from ...db.findings import load_findings
from ...db.schema import runs
from ...db.toolkits import StoredToolkit, load_toolkits
from ...db.triage import load_entries
from .contexts import Contexts
from .news import OPENING, news_of, place_of, unexplained_failures
from .renames import follow_renames
from .snapshots import snapshot_of
from .triage_state import triage_state_of


def record_changes(connection: Connection, run_id: int) -> None:
    """Call it once the findings are up to date. A case that has builds still to come is left until they are stored."""
    waiting = half_built_cases(connection)
    settled = [case for case in load_cases(connection) if case.id not in waiting]
    _record_findings(connection, run_id, settled)
    toolkits, recorded = load_toolkits(connection), last_build_news(connection)
    failing = cases_with_failures(connection)
    for case in settled:
        if case.id in failing or _builds_subject(case) in recorded:
            _record_failures(connection, run_id, case, toolkits, recorded)


def record_problem(connection: Connection, run_id: int, text: str, change: ChangeKind = "problem") -> None:
    """Work that could not be done is news as well, for each run that meets it."""
    run_key = connection.execute(select(runs.c.key).where(runs.c.id == run_id)).scalar_one()
    add_news(connection, run_id, f"run {run_key}", News(change=change, summary=text), mark=text)


def _record_findings(connection: Connection, run_id: int, cases: list[StoredCase]) -> None:
    names = {(case.name, case.variant): case.id for case in cases}
    serious = {finding.id: finding for finding in load_findings(connection) if (finding.case, finding.variant) in names}
    follow_renames(connection, run_id, serious)
    entries, recorded = load_entries(connection), last_finding_news(connection)
    contexts = Contexts(connection)
    for id_, finding in serious.items():
        last = recorded.get(id_)
        triage = triage_state_of(finding, entries.get(id_, []), contexts)
        if news := news_of(finding, last, triage, contexts):
            # Small steps add up from the figures that were told, whatever is learnt of where it began.
            snapshot = last.snapshot if last and news.change == "earlier" else snapshot_of(finding)
            add_news(connection, run_id, id_, news, snapshot, after=last and last.news)
    present = present_cases(connection)
    for id_, (told, snapshot, _) in recorded.items():
        case_id = names.get((told.case or "", told.variant or ""))
        if told.change in OPENING and id_ not in serious and case_id is not None:
            why = "the present source, at the present thresholds, does not show it"
            if case_id not in present:
                why = "its case was removed"
            gone = replace(told, change="gone", state="superseded", why=why)
            add_news(connection, run_id, id_, gone, snapshot, after=told)


def _builds_subject(case: StoredCase) -> str:
    return f"builds of {case.name}:{case.variant}"


def _record_failures(
    connection: Connection,
    run_id: int,
    case: StoredCase,
    toolkits: Mapping[int, StoredToolkit],
    recorded: Mapping[str, LastBuildNews],
) -> None:
    subject = _builds_subject(case)
    last, builds = recorded.get(subject), settled_builds(connection, toolkits, case.id)
    failing = set(last.failing if last else ())

    def record(change: ChangeKind, verb: str, changed: list[StoredBuild]) -> None:
        involved = sorted({build.toolkit for build in changed}, key=lambda toolkit: toolkit.order)
        news = News(
            change=change,
            case=case.name,
            variant=case.variant,
            kind="build",
            summary=f"{verb} under {listed(toolkit.title for toolkit in involved)}",
            archs=sorted({build.arch for build in changed}, key=arch_order),
            why=_errors(changed),
        )
        add_news(connection, run_id, subject, news, sorted(failing), after=last and last.news)

    if mended := [build for build in builds if build.status == "ok" and place_of(build) in failing]:
        failing -= {place_of(build) for build in mended}
        record("building", "builds again", mended)
    if broken := [each for each in unexplained_failures(builds) if place_of(each) not in failing]:
        failing |= {place_of(build) for build in broken}
        record("failing", "does not build", broken)


def _errors(builds: list[StoredBuild]) -> str | None:
    """The newest toolkit's, and how many others there are."""
    errors = list(dict.fromkeys(build.reason for build in reversed(builds) if build.reason))
    if len(errors) > 1:
        return f"{errors[0]} (and {counted(len(errors) - 1, 'other error')})"
    return errors[0] if errors else None
