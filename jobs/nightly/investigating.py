"""Investigates the findings that nobody has looked into, for as long as the night's budget lasts."""

import contextlib
import signal
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, func, select

from ...analysis.findings.record_news import record_changes
from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits import resolve
from ...collector.toolkits.image import names_image
from ...common.text import counted
from ...config.project import load_project
from ...config.runners import RunnerChoice
from ...db.changes import News, add_news, last_finding_news, load_changes
from ...db.database import Database
from ...db.finding_record import Finding
from ...db.findings import findings_by_id, load_findings
from ...db.runs import BISECTION
from ...db.schema import changes, runs
from ...db.toolkits import load_toolkits
from ...evidence.investigate.steps import investigate
from ...evidence.rebuild.regression import why_no_evidence
from ..disk import prune


class _OutOfTime(BaseException):
    """Like an interrupt, it passes the handlers that take a failure for one step's result."""


def investigate_new(
    database: Database,
    budget: float,
    *,
    jobs: int | None = None,
    config: Path | None = None,
    runner: RunnerChoice | None = None,
    progress: Progress = SILENT,
) -> None:
    """Records each answer as news. What `budget` seconds leave undone, the next night goes on with."""
    with database.read() as connection:
        due = _due(connection)
    if not due:
        return
    project, _ = load_project(config)
    images = [spec for spec in project.toolkits if names_image(spec)]
    answers: dict[str, list[str]] = {}
    with contextlib.suppress(_OutOfTime), _stopped_after(budget):
        if images:
            # After a merge this machine may not have met the project's images, and only those that it has are run.
            resolve(images)
        for finding in due:
            progress.notice(f"Investigating {finding.id}, {finding.subject_label}")
            try:
                result = investigate(database, finding.id, jobs=jobs, config=config, runner=runner, progress=progress)
                undone = [f"Not done, {step}: {why}" for step, why in result.problems.items()]
                answers[finding.id] = [*result.answer(), *undone]
            except Exception as error:  # Whatever went wrong, it must not hold up the report night after night.
                answers[finding.id] = [f"It could not be investigated: {error}"]
    if left := len(due) - len(answers):
        progress.notice(f"The time to investigate ran out. The next night goes on with {counted(left, 'finding')}.")
    with database.write() as connection:
        _record(connection, answers)
    if project.disk_limit is not None:
        progress.notice(prune(project.disk_limit, database).sentence())


def _due(connection: Connection) -> list[Finding]:
    """The open findings that can be investigated, and have had no answer since they opened. The untold come first."""
    answered = set()
    for news in load_changes(connection, changes.c.change.in_(("new", "reopened", "investigated"))):
        if news.change == "investigated":
            answered.add(news.id)
        else:
            answered.discard(news.id)
    untold = set(connection.scalars(select(changes.c.subject).where(changes.c.reported.is_(None))))
    built = {toolkit.version for toolkit in load_toolkits(connection).values() if not toolkit.imported}
    due = [
        finding
        for finding in load_findings(connection)
        if finding.status == "open" and finding.state == "new" and finding.id not in answered
        if not why_no_evidence(finding) and finding.lead.after.version in built
    ]
    return sorted(due, key=lambda finding: finding.id not in untold)


def _record(connection: Connection, answers: dict[str, list[str]]) -> None:
    run_id = connection.execute(select(func.max(runs.c.id)).where(runs.c.kind != BISECTION)).scalar_one()
    record_changes(connection, run_id)
    told = last_finding_news(connection)
    for finding in findings_by_id(connection, list(answers)):
        news = replace(News.about(finding, "investigated"), investigation=answers[finding.id])
        last = told.get(finding.id)
        add_news(connection, run_id, f"investigation of {finding.id}", news, finding.id, after=last and last.news)


@contextlib.contextmanager
def _stopped_after(seconds: float) -> Iterator[None]:
    """A signal also ends a download or a compile that is under way. The steps that were finished are stored."""

    def stop(*_: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
