"""The nightly job: look for new toolkits, build what is missing, cap the disk, and tell what has not been told."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from filelock import FileLock
from sqlalchemy import Connection, select

from ...analysis.findings.analyse import analyse
from ...analysis.findings.news import folded
from ...analysis.findings.record_news import record_changes, record_problem
from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits import resolve
from ...collector.toolkits.catalogue import catalogue
from ...common.errors import WorkError
from ...common.text import counted
from ...common.versions import version_order
from ...config.project import load_project
from ...db.changes import MATRIX_RUNS, News, half_built_cases, load_changes, stamp
from ...db.database import Database
from ...db.schema import changes, runs
from ..configured_replay import NO_GPU, ConfiguredReplay, replay_configured
from ..disk import prune
from ..run import RunReport, RunRequest, prepare, run_matrix
from .coverage import record_coverage, record_untimed
from .webhook import Webhook

# default    latest:nvrtc    12.4..
_FOLLOWS_NEW_RELEASES = re.compile(r"(?P<name>default|latest|all|[\d.]+\.\.)(?P<compiler>:nvcc|:nvrtc)?")
_LAST_MATRIX_RUN = select(runs).where(runs.c.kind.in_(MATRIX_RUNS)).order_by(runs.c.position.desc()).limit(1)


def build_night(request: RunRequest, webhook: Webhook | None = None, progress: Progress = SILENT) -> RunReport:
    """A run that also records, as news, the work that it could not do."""
    try:
        return _build(request, progress)
    except Exception as error:
        # The database may be what failed, so this goes round it.
        if webhook:
            with contextlib.suppress(WorkError):
                webhook.post([News(change="problem", summary=f"the night's run stopped: {error}")])
        raise


def report_news(database: Database, write: Callable[[list[News]], None], webhook: Webhook | None = None) -> list[News]:
    """News counts as told only once `write` has returned, and as delivered only once the webhook has taken it."""
    with FileLock(f"{database.path}-report.lock"):
        with database.read() as connection:
            news = load_changes(connection, changes.c.reported.is_(None))
            owed = load_changes(connection, changes.c.delivered.is_(None)) if webhook else []
        write(folded(news))
        with database.write() as connection:
            stamp(connection, "reported", news)
        if webhook and owed:
            # A chat message is cut short, and must not lose tonight's news to what waited for the webhook.
            tonight = {each.key for each in news}
            webhook.post(sorted(folded(owed), key=lambda each: each.key not in tonight))
            with database.write() as connection:
                stamp(connection, "delivered", owed)
    return folded(news)


def close_night(database: Database, progress: Progress = SILENT) -> None:
    """For a night that shards built: records its changes, or that a shard is missing."""
    analyse(database)
    with database.write() as connection:
        run_id = connection.scalar(select(runs.c.id).order_by(runs.c.position.desc()).limit(1))
        if run_id is None:
            return
        record_changes(connection, run_id)
        if waiting := half_built_cases(connection):
            cause = "a shard is missing or did not finish. Their news waits until they are built"
            record_problem(
                connection, run_id, f"builds of {counted(len(waiting), 'case variant')} are lacking: {cause}"
            )
        elif last := connection.execute(_LAST_MATRIX_RUN).first():
            _tell_coverage(connection, last.id, last.problems, progress)


def tonights_toolkits(specs: Sequence[str]) -> tuple[list[str], list[str]]:
    """The specs with what a new release needs beside it, and why new releases may have been missed."""
    following = [match for spec in specs if (match := _FOLLOWS_NEW_RELEASES.fullmatch(spec.strip().lower()))]
    if not following:
        return list(specs), []
    problems = [f"could not look for new toolkits: {problem}" for problem in catalogue(refresh=True).problems]
    before = []
    for match in following:
        # These two skip the release before the newest, which is what a regression in the newest is measured against.
        if match["name"] in ("default", "latest"):
            (newest,) = resolve([f"latest{match['compiler'] or ''}"])
            earlier = [
                each
                for each in resolve([f"all:{newest.compiler}"])
                if version_order(each.release) < version_order(newest.release)
            ]
            if earlier and not earlier[-1].problem:
                before.append(f"{earlier[-1].version}:{earlier[-1].compiler}")
    return [*specs, *before], problems


def _build(request: RunRequest, progress: Progress) -> RunReport:
    project, _ = load_project(request.config)
    specs, unseen = tonights_toolkits(request.toolkits or project.toolkits)
    prepared = prepare(replace(request, toolkits=specs, kind="nightly"))
    with Database(prepared.db, create=True) as database:
        report = run_matrix(prepared, database, progress, unseen)
        replayed = ConfiguredReplay() if prepared.shard else replay_configured(prepared, database, progress)
        if note := replayed.note:
            progress.notice(f"{note[0].upper()}{note[1:]}.")
        elif prepared.shard and project.replay:
            progress.notice("A shard has only a part of the builds, so the program in [replay] was not run.")
        report.problems += filter(None, [replayed.problem])
        with database.write() as connection:
            for problem in report.problems:
                record_problem(connection, report.run_id, problem)
            if replayed.lacks_a_gpu:
                record_untimed(connection, report.run_id, NO_GPU)
            if not prepared.shard:
                _tell_coverage(connection, report.run_id, report.problems, progress)
        if project.disk_limit is not None:
            progress.notice(prune(project.disk_limit, database).sentence())
    return report


def _tell_coverage(connection: Connection, run_id: int, problems: Sequence[str], progress: Progress) -> None:
    if remark := record_coverage(connection, run_id, complete=not problems):
        progress.notice(remark)
