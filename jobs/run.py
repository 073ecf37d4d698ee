"""The run: builds a matrix of cases, toolkits and archs, stores it, and judges it."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from ..analysis.findings.analyse import analyse, analyse_case
from ..analysis.findings.experiments import experiment_findings, pair_new_kernels
from ..analysis.findings.overview import FindingsOverview, experiment_overview, findings_overview
from ..analysis.findings.record_news import record_changes
from ..analysis.rules.occupancy import known_archs
from ..collector.build.execute import Abandoned, execute
from ..collector.build.growth import Execute, Growth
from ..collector.build.idle_toolkits import idle_toolkits
from ..collector.build.plan import BuildPlan, make_plan
from ..collector.build.progress import SILENT, Progress
from ..collector.build.provision import checked_archs, provision, supply_jobs
from ..collector.build.reuse.stored import store_reused
from ..collector.build.runners import open_runner, require_engine
from ..collector.build.shard import Shard
from ..collector.cases import Case, Overrides, database_at, gather_cases
from ..collector.cluster.address import Scheduler, named_scheduler
from ..collector.compilers.nvcc_unsupported import HOW_TO_ASK
from ..collector.git.commits import checkouts_of
from ..collector.sources.asked import recalled
from ..collector.sources.includes import IncludeScanner
from ..collector.sources.revision import Revision, freeze
from ..collector.toolkits import Toolkit, Wanted, resolve, with_bridge
from ..collector.toolkits.image import names_image
from ..common.errors import InputError, WorkError
from ..common.locations import database_path
from ..common.machine import usable_cores
from ..common.text import counted
from ..config.libraries import to_fetch
from ..config.project import PROJECT_FILE, Project, load_project
from ..config.runners import RunnerChoice
from ..db.builds import BuildResult, Slot, store_build
from ..db.cases import case_locations
from ..db.commits import Checkout, store_checkouts
from ..db.database import Database, exists
from ..db.finding_record import Finding
from ..db.outgrown import replace_revisions
from ..db.runs import finish_run, matrix_of, start_run
from .costly import builds_to_repeat, store_repeated
from .scope import Scope, remove_what_is_gone, store_scope


@dataclass(frozen=True)
class RunRequest:
    """What is left empty comes from `ptxwatch.toml`, or else has a default."""

    files: Sequence[Path] = ()
    cases: Sequence[str] = ()
    toolkits: Sequence[str] = ()
    archs: Sequence[str] = ()
    flags: Sequence[str] = ()
    block_size: int | None = None
    jobs: int | None = None
    timeout: float | None = None
    rebuild: bool = False
    config: Path | None = None
    db: Path | None = None
    runner: RunnerChoice | None = None
    base_image: str | None = None
    shard: str | None = None
    """As in `2/4`: build only that part of the matrix."""
    kind: str = "run"
    needs: Sequence[str] = ()
    """Libraries whose headers every case gets, such as `cublas`."""
    scheduler: str | None = None
    """A Dask scheduler's address or file, or `none` for this machine."""


@dataclass(frozen=True)
class PreparedRun:
    """A request that was found valid. Nothing has been written yet."""

    request: RunRequest
    db: Path
    cases: Sequence[tuple[Case, Revision]]
    wanted: Sequence[Wanted]
    archs: Sequence[str]
    timeout: float
    runner: RunnerChoice = "auto"
    base_image: str | None = None
    container_memory_gb: float | None = None
    shard: Shard | None = None
    checkouts: Sequence[Checkout | None] = ()
    """The git commit of each case."""
    scheduler: Scheduler | None = None
    worker_wait: float | None = None
    scope: Scope = field(default_factory=Scope)


@dataclass
class RunReport:
    cases: list[tuple[Case, Revision]]
    """As they were built, with the headers that compilers asked for."""
    run_id: int = 0
    case_ids: Sequence[int] = ()
    unchanged: int = 0
    stored: Counter[str] = field(default_factory=Counter)
    """This run's builds, by status."""
    compiled: int = 0
    reused: int = 0
    """The builds that took an earlier one's figures. They are among the `ok` ones."""
    problems: list[str] = field(default_factory=list)
    """The work that could not be done. A build that fails is a result, and is not here."""
    experiment_findings: list[Finding] = field(default_factory=list)
    """Those of the cases that were experiments, worst first. They are not stored."""

    @property
    def project_case_ids(self) -> list[int]:
        return [id_ for id_, (case, _) in zip(self.case_ids, self.cases, strict=True) if not case.is_experiment]

    def overviews(self, connection: Connection) -> Iterator[FindingsOverview]:
        """Of the project's cases, and then of the experiments."""
        own = self.project_case_ids
        revision_ids = dict(zip(self.case_ids, matrix_of(connection, self.run_id).revision_ids, strict=True))
        if own:
            yield findings_overview(connection, own, [revision_ids.pop(case_id) for case_id in own])
        if revision_ids:
            yield experiment_overview(connection, self.experiment_findings, list(revision_ids.values()))

    def summary(self) -> str:
        notes = {"ok": f" ({self.reused:,} reused)"} if self.reused else {}
        counts = [f"{count:,} {status}{notes.get(status, '')}" for status, count in self.stored.most_common()]
        counts.append(f"{self.unchanged:,} unchanged")
        text = f"{counted(self.stored.total() + self.unchanged, 'build')}: {', '.join(counts)}."
        if set(self.stored) - {"ok", "unsupported"}:
            text += " See why with `ptxwatch results`."
        return text


class _Round(NamedTuple):
    plan: BuildPlan
    judged: set[str]
    outgrown: dict[int, Revision]
    held_back: int


def prepare(request: RunRequest) -> PreparedRun:
    """Raises InputError for anything wrong with the request."""
    shard = None if request.shard is None else Shard.parse(request.shard)
    project, folder = load_project(request.config)
    named = (project.scheduler, folder) if request.scheduler is None else (request.scheduler, Path.cwd())
    scheduler = named_scheduler(*named)
    db = database_path(request.db)
    locations = {}
    if exists(db):
        with Database(db) as database, database.read() as connection:
            locations = case_locations(connection)
    overrides = Overrides(tuple(request.flags), request.block_size, tuple(request.needs))
    scanner = IncludeScanner()
    gathered = gather_cases(project, folder, request.files, request.cases, overrides, locations)
    if request.kind == "check":
        gathered = [replace(case, is_experiment=True) for case in gathered]
    cases = [(case, freeze(case.sources, case.root, case.separate, scanner, to_fetch(case.needs))) for case in gathered]
    if locations:
        with Database(db) as database, database.read() as connection:
            cases = [(case, recalled(connection, revision)) for case, revision in cases]
    specs, runner = request.toolkits or project.toolkits, request.runner or project.runner
    if runner == "host" and (images := [spec for spec in specs if names_image(spec)]):
        raise InputError(f"toolkit {images[0]} runs only in a container, and the runner is host. Use auto or docker.")
    wanted = with_bridge(resolve(specs))
    archs = checked_archs(request.archs or project.archs, known_archs(), wanted)
    where = runner, request.base_image or project.base_image, project.container_memory_gb
    timeout = request.timeout or project.timeout
    cluster = scheduler, project.worker_wait
    scope = Scope(
        own_toolkits=wanted if _has_all(request, project, "toolkits") else None,
        all_archs=_has_all(request, project, "archs"),
        is_shard=shard is not None,
        project_file=None if any(case.is_experiment for case in gathered) else _listing(request, project, folder),
        split_cases=[name for name, manifest in project.cases.items() if manifest.split],
    )
    return PreparedRun(request, db, cases, wanted, archs, timeout, *where, shard, checkouts_of(cases), *cluster, scope)


def _has_all(request: RunRequest, project: Project, setting: Literal["toolkits", "archs"]) -> bool:
    """Where the project's file does not name them, its nightly does."""
    asked = getattr(request, setting)
    if not asked or set(getattr(project, setting)) <= set(asked):
        return True
    return request.kind == "nightly" and setting not in project.model_fields_set


def _listing(request: RunRequest, project: Project, folder: Path) -> Path | None:
    """The file that lists the run's cases, if the run has all that it lists."""
    if request.cases or len(request.files) > 1:
        return None
    path = folder / (request.config or Path(PROJECT_FILE)).name
    if request.files:
        path = None if project.compile_commands else database_at(request.files[0])
    return path.resolve() if path and path.is_file() else None


def run_matrix(
    prepared: PreparedRun, database: Database, progress: Progress = SILENT, earlier_problems: Sequence[str] = ()
) -> RunReport:
    """Each build is committed as it ends, so a run that is stopped loses only those in flight."""
    if prepared.runner == "docker" and not prepared.scheduler:
        require_engine()
    report = RunReport(list(prepared.cases), problems=list(earlier_problems))
    last = _build_round(prepared, database, progress, report)
    judged = set(last.judged)
    while last.outgrown:
        last = _build_round(_with_outgrown(prepared, last, report), database, progress, report, last)
        judged |= last.judged
    if not prepared.shard:
        judged -= _repeat_costly(prepared, database, progress, report)
    # Settings may have changed, or an earlier run been stopped, so the cases with nothing to build are judged too.
    own = [case for case, _ in prepared.cases if not case.is_experiment]
    names = dict.fromkeys(case.name for case in own if case.name not in judged)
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


def _build_round(
    prepared: PreparedRun, database: Database, progress: Progress, report: RunReport, before: _Round | None = None
) -> _Round:
    """A run has more than one only if a compiler asks for a header that a revision lacks."""

    def plan_with(connection: Connection, toolkits: Sequence[Toolkit]) -> BuildPlan:
        rebuild = prepared.request.rebuild
        return make_plan(
            connection, prepared.cases, toolkits, prepared.archs, prepared.timeout, rebuild, prepared.shard
        )

    with ExitStack() as opened:
        idle = idle_toolkits(database, prepared.wanted, plan_with)
        toolkits, problems = provision([each for each in prepared.wanted if each not in idle], progress)
        all_at_hand = not problems
        with database.write() as connection:
            plan = plan_with(connection, [*idle.values(), *toolkits])
            store_checkouts(connection, zip(plan.matrix.revision_ids, prepared.checkouts, strict=False))
        problems += supply_jobs(plan, progress)
        start = _on_cluster if prepared.scheduler else _on_this_machine
        runner, executor = start(plan, prepared, progress, opened) if plan.jobs else (None, None)
        with database.write() as connection:
            planned = len(plan.jobs) + len(plan.unsupported)
            if before:
                successors = dict(zip(before.outgrown, plan.matrix.revision_ids, strict=True))
                report.stored -= replace_revisions(connection, report.run_id, successors, planned - before.held_back)
                report.unchanged -= sum(before.plan.unchanged[revision_id] for revision_id in successors)
                plan.partial |= before.plan.partial
            else:
                report.run_id = start_run(connection, prepared.request.kind, plan.matrix, planned, runner)
                report.case_ids = plan.case_ids
            by_id = dict(zip(plan.case_ids, (case for case, _ in prepared.cases), strict=True))
            store_scope(connection, report.run_id, prepared.scope, by_id, prepared.wanted if all_at_hand else ())
            for slot, lack in plan.unsupported:
                store_build(connection, report.run_id, slot, BuildResult("unsupported", lack))
        report.unchanged += plan.unchanged.total()
        report.problems += [problem for problem in problems if problem not in report.problems]
        report.stored.update("unsupported" for _ in plan.unsupported)
        growth = Growth(database)
        judged = _build_and_judge(plan, growth, executor, database, report, progress) if executor else set()
    return _Round(plan, judged, growth.outgrown, len(growth.held_back))


def _repeat_costly(prepared: PreparedRun, database: Database, progress: Progress, report: RunReport) -> set[str]:
    """Compile cost is noisy, so it counts only if it holds with the machine to itself. Returns the cases repeated."""
    with database.read() as connection:
        costly = {build.key: build for build in builds_to_repeat(connection, report.run_id)}
    if not costly:
        return set()
    versions = {build.toolkit.version for build in costly.values()}
    wanted = [each for each in prepared.wanted if not each.offers or each.version in versions]
    toolkits, problems = provision(wanted, progress)
    with database.write() as connection:
        plan = make_plan(connection, report.cases, toolkits, prepared.archs, prepared.timeout, rebuild=True)
    plan.jobs = [replace(job, alone=True) for job in plan.jobs if job.slot.key in costly]
    problems += supply_jobs(plan, progress)
    report.problems += [problem for problem in problems if problem not in report.problems]
    if not plan.jobs:
        return set()
    progress.notice(
        f"Compiling {counted(len(plan.jobs), 'build')} again, one at a time, as the cost seems to have jumped"
    )
    with ExitStack() as opened, _noting_abandonment(report):
        start = _on_cluster if prepared.scheduler else _on_this_machine
        _, executor = start(plan, prepared, progress, opened)
        store_repeated(database, report.run_id, opened.enter_context(closing(executor(plan.jobs))))
    return {job.slot.case for job in plan.jobs}


def _with_outgrown(prepared: PreparedRun, last: _Round, report: RunReport) -> PreparedRun:
    """Only the cases that are to be built again, with their new revisions. The report gets those too."""
    case_ids = dict(zip(last.plan.matrix.revision_ids, last.plan.case_ids, strict=True))
    cases = []
    for revision_id, revision in last.outgrown.items():
        index = report.case_ids.index(case_ids[revision_id])
        report.cases[index] = report.cases[index][0], revision
        cases.append(report.cases[index])
    return replace(prepared, cases=cases, checkouts=checkouts_of(cases) if prepared.checkouts else ())


def _on_this_machine(
    plan: BuildPlan, prepared: PreparedRun, progress: Progress, opened: ExitStack
) -> tuple[str, Execute]:
    """The runner's name, and what runs jobs with it."""
    toolkits = list({job.slot.toolkit_id: job.toolkit for job in plan.jobs}.values())
    runner = open_runner(
        prepared.runner, prepared.base_image, progress.notice, toolkits=toolkits, memory_gb=prepared.container_memory_gb
    )
    opened.callback(runner.close)
    return runner.name, partial(execute, runner=runner, workers=prepared.request.jobs or usable_cores())


def _on_cluster(plan: BuildPlan, prepared: PreparedRun, progress: Progress, opened: ExitStack) -> tuple[str, Execute]:
    from ..collector.cluster.dispatch import Dispatcher
    from ..collector.cluster.link import Link
    from ..collector.cluster.session import RunnerSettings

    assert prepared.scheduler
    settings = RunnerSettings(prepared.runner, prepared.base_image, prepared.container_memory_gb)
    link = Link(prepared.scheduler, progress.notice)
    dispatcher = Dispatcher(link, settings, progress.notice, prepared.request.jobs, prepared.worker_wait)
    opened.callback(dispatcher.close)
    return "cluster", dispatcher.execute


def _build_and_judge(
    plan: BuildPlan,
    growth: Growth,
    executor: Execute,
    database: Database,
    report: RunReport,
    progress: Progress,
) -> set[str]:
    """Returns the cases that were judged. Those that were given up become partial."""
    left = Counter(job.slot.case for job in plan.jobs)
    faults: dict[str, list[str]] = {}
    hints = set[str]()
    progress.building(0, len(plan.jobs))
    with closing(growth.finished(plan.jobs, executor)) as finished, _noting_abandonment(report):
        for done, (job, result) in enumerate(finished, 1):
            name = job.slot.case
            if not isinstance(result, WorkError):
                result = _stored(database, report, job.slot, result)
            if isinstance(result, WorkError):
                faults.setdefault(str(result), []).append(f"{name} under {job.toolkit.title} for {job.slot.arch}")
            else:
                if result.reason and HOW_TO_ASK in result.reason and result.reason not in hints:
                    hints.add(result.reason)
                    progress.notice(f"{name}: {result.reason}")
            progress.building(done, len(plan.jobs))
            left[name] -= 1
            if not left[name] and name in plan.of_project and name not in plan.partial:
                _judge_and_tell(database, name, progress)
    for cause, (first, *others) in faults.items():
        report.problems.append(f"{first}{f' and {len(others)} more' if others else ''}: {cause}")
    judged = {name for name, count in left.items() if not count}
    left -= Counter(job.slot.case for job in growth.held_back)
    if untried := left.total():
        report.problems.append(f"gave up with {untried:,} builds untried; the next run goes on from here")
    plan.partial.update(left)
    return judged


def _stored(database: Database, report: RunReport, slot: Slot, result: BuildResult) -> BuildResult | WorkError:
    with database.write() as connection:
        if not result.reused:
            store_build(connection, report.run_id, slot, result)
            report.compiled += 1
        elif store_reused(connection, report.run_id, slot, result):
            report.reused += 1
        else:
            return WorkError("the stored build with the same text was removed during the run")
    report.stored[result.status] += 1
    return result


@contextmanager
def _noting_abandonment(report: RunReport) -> Generator[None, None, None]:
    try:
        yield
    except Abandoned as error:
        report.problems.append(str(error))


def _judge_and_tell(database: Database, name: str, progress: Progress) -> None:
    """Judges a case whose builds are all stored, and tells its open regressions."""
    for finding in analyse_case(database, name):
        if finding.is_serious and finding.status == "open":
            progress.found(finding)
