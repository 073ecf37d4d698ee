"""Builds a run's matrix, in as many rounds as it takes, and judges it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from ...analysis.findings.analyse import analyse
from ...analysis.findings.experiments import experiment_findings, pair_new_kernels
from ...analysis.findings.record_news import record_changes
from ...collector.build.plan import make_plan
from ...collector.build.progress import SILENT, Progress
from ...collector.build.provision import provision, supply_jobs
from ...collector.build.runners import require_engine
from ...collector.git.commits import checkouts_of
from ...common.text import counted
from ...db.database import Database
from ...db.runs import finish_run, matrix_of
from .costly import builds_to_repeat, store_repeated
from .executors import executing
from .report import RunReport
from .request import PreparedRun
from .round import Built, build_round
from .scope import remove_what_is_gone
from .sides import build_sides, sides_outside


def run_matrix(
    prepared: PreparedRun, database: Database, progress: Progress = SILENT, earlier_problems: Sequence[str] = ()
) -> RunReport:
    """Each build is committed as it ends, so a run that is stopped loses only those in flight."""
    if prepared.runner == "docker" and not prepared.scheduler:
        require_engine()
    report = RunReport(list(prepared.cases), problems=list(earlier_problems))
    with database.read() as connection:
        sides = sides_outside(connection, prepared)
    last = build_round(prepared, database, progress, report)
    while last.growth.outgrown:
        last = build_round(_with_outgrown(prepared, last, report), database, progress, report, last)
    build_sides(sides, prepared, database, progress, report)
    if not prepared.shard:
        _repeat_costly(prepared, database, progress, report)
    # Settings may have changed, or an earlier run been stopped, so the cases with nothing to build are judged too.
    own = [case for case, _ in prepared.cases if not case.is_experiment]
    names = dict.fromkeys(case.name for case in own)
    if not prepared.shard:
        with database.write() as connection:
            names |= dict.fromkeys(remove_what_is_gone(connection, report.run_id, prepared.scope, own))
    analyse(database, (name for name in names if name not in last.plan.partial))
    _judge_experiments(database, report, last.plan.partial, with_findings=prepared.request.kind != "check")
    with database.write() as connection:
        finish_run(connection, report.run_id, report.problems)
        if own and not prepared.shard:
            record_changes(connection, report.run_id)
    return report


def _judge_experiments(database: Database, report: RunReport, partial: set[str], *, with_findings: bool) -> None:
    with database.read() as connection:
        revision_ids = matrix_of(connection, report.run_id).revision_ids
    for (case, _), case_id, revision_id in zip(report.cases, report.case_ids, revision_ids, strict=True):
        if not case.is_experiment:
            continue
        with database.write() as connection:
            pair_new_kernels(connection, case.name, revision_id)
        if with_findings and case.name not in partial:
            with database.read() as connection:
                found = experiment_findings(connection, case.name, case_id, revision_id, case.settings)
            report.experiment_findings += found
    report.experiment_findings.sort(key=lambda finding: -finding.rank)


def _repeat_costly(prepared: PreparedRun, database: Database, progress: Progress, report: RunReport) -> None:
    """Compile cost is noisy, so it counts only if it holds with the machine to itself."""
    with database.read() as connection:
        costly = {build.key: build for build in builds_to_repeat(connection, report.run_id)}
    if not costly:
        return
    versions = {build.toolkit.version for build in costly.values()}
    wanted = [each for each in prepared.wanted if not each.offers or each.version in versions]
    toolkits, problems = provision(wanted, progress)
    with database.write() as connection:
        plan = make_plan(connection, report.cases, toolkits, prepared.archs, prepared.timeout, rebuild=True)
    plan.jobs = [replace(job, alone=True) for job in plan.jobs if job.slot.key in costly]
    problems += supply_jobs(plan, progress)
    report.add_problems(problems)
    if not plan.jobs:
        return
    progress.notice(
        f"Compiling {counted(len(plan.jobs), 'build')} again, one at a time, as the cost seems to have jumped"
    )
    with (
        executing(plan, prepared, progress) as execute,
        report.noting_abandonment(),
        closing(execute(plan.jobs)) as done,
    ):
        store_repeated(database, report.run_id, done)


def _with_outgrown(prepared: PreparedRun, last: Built, report: RunReport) -> PreparedRun:
    """Only the cases that are to be built again, with their new revisions. The report gets those too."""
    case_ids = dict(zip(last.plan.matrix.revision_ids, last.plan.case_ids, strict=True))
    cases = []
    for revision_id, revision in last.growth.outgrown.items():
        index = report.case_ids.index(case_ids[revision_id])
        report.cases[index] = report.cases[index][0], revision
        cases.append(report.cases[index])
    return replace(prepared, cases=cases, checkouts=checkouts_of(cases) if prepared.checkouts else ())
