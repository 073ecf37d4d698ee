"""Plans, builds and stores a run's cases under each toolkit as it arrives, and judges each case when it can."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from sqlalchemy import Connection

from ...analysis.findings.analyse import analyse_case
from ...collector.build.arrivals import Arrivals
from ...collector.build.growth import Growth
from ...collector.build.idle_toolkits import idle_toolkits
from ...collector.build.pace import Pace
from ...collector.build.plan import BuildJob, BuildPlan
from ...collector.build.progress import Progress
from ...collector.build.provision import supply_jobs
from ...collector.build.reuse.stored import store_reused
from ...collector.compilers.nvcc_unsupported import HOW_TO_ASK
from ...collector.toolkits import Toolkit
from ...common.errors import WorkError
from ...db.builds import BuildResult, store_build
from ...db.commits import store_checkouts
from ...db.database import Database
from ...db.judged import last_judged
from ...db.outgrown import replace_revisions
from ...db.runs import Matrix, start_run, widen_run
from .executors import Executor, open_executor, workers_of
from .report import RunReport
from .request import PreparedRun
from .scope import store_scope


class Built(NamedTuple):
    """How a round ended. A run has another only if a compiler asked for a header that a revision lacks."""

    plan: BuildPlan
    growth: Growth


def build_round(
    prepared: PreparedRun, database: Database, progress: Progress, report: RunReport, before: Built | None = None
) -> Built:
    idle = idle_toolkits(database, prepared.wanted, prepared.plan)
    with ExitStack() as opened:
        arrivals = Arrivals([each for each in prepared.wanted if each not in idle], progress)
        opened.callback(arrivals.close)
        return _Round(prepared, database, progress, report, arrivals, opened).build(list(idle.values()), before)


class _Round:
    def __init__(
        self,
        prepared: PreparedRun,
        database: Database,
        progress: Progress,
        report: RunReport,
        arrivals: Arrivals,
        opened: ExitStack,
    ) -> None:
        self._prepared, self._database, self._progress, self._report = prepared, database, progress, report
        self._arrivals, self._opened = arrivals, opened
        self._pace = Pace(progress, arrivals.seconds_left)
        self._plan = BuildPlan(Matrix(), [])
        """For the toolkits that have come. Its jobs are those not begun yet."""
        self._growth = Growth(database)
        self._executor: Executor | None = None
        self._toolkits: list[Toolkit] = []
        self._lacks_a_toolkit = False
        self._tried = 0
        """The places in the matrix that have a job, or a build from an earlier run."""
        self._never_judged: set[str] = set()
        self._told: set[str] = set()
        self._faults: dict[str, list[str]] = defaultdict(list)

    def build(self, idle: Sequence[Toolkit], before: Built | None) -> Built:
        self._begin(idle, before)
        untried: list[BuildJob] = []
        while (self._plan.jobs or self._arrivals.coming) and not untried:
            jobs = self._next_jobs()
            untried = self._build(jobs)
            if not untried and (self._arrivals.has_news() or not jobs):
                self._widen(self._take(at_least=1))
        self._end(untried)
        return Built(self._plan, self._growth)

    def _begin(self, idle: Sequence[Toolkit], before: Built | None) -> None:
        """The run is stored with its first toolkit. A cluster's workers are told of all toolkits at once."""
        prepared, report = self._prepared, self._report
        self._toolkits += idle
        if prepared.scheduler:
            self._take(at_least=len(prepared.wanted))
        elif not self._take(at_least=0) and self._arrivals.coming:
            self._announce()
            self._take(at_least=1)
        with self._database.write() as connection:
            plan = self._plan = prepared.plan(connection, self._toolkits)
            store_checkouts(connection, zip(plan.matrix.revision_ids, prepared.checkouts, strict=False))
            self._never_judged = plan.of_project - last_judged(connection).keys()
        self._get_ready(plan)
        with self._database.write() as connection:
            if before:
                successors = dict(zip(before.growth.outgrown, plan.matrix.revision_ids, strict=True))
                report.stored -= replace_revisions(connection, report.run_id, successors, -len(before.growth.held_back))
                report.unchanged -= sum(before.plan.unchanged[revision_id] for revision_id in successors)
                plan.partial |= before.plan.partial
            else:
                report.run_id = start_run(connection, prepared.request.kind, plan.matrix)
                report.case_ids = plan.case_ids
            self._store_plan(connection, plan)
        self._announce()

    def _widen(self, toolkits: Sequence[Toolkit]) -> None:
        with self._database.write() as connection:
            plan = self._prepared.plan(connection, toolkits)
        self._get_ready(plan)
        with self._database.write() as connection:
            self._store_plan(connection, plan)
        places = {revision_id: place for place, revision_id in enumerate(plan.matrix.revision_ids)}
        self._plan.jobs = sorted([*self._plan.jobs, *plan.jobs], key=lambda job: places[job.slot.revision_id])
        self._plan.unchanged += plan.unchanged
        self._plan.partial |= plan.partial

    def _take(self, at_least: int) -> list[Toolkit]:
        toolkits, problems = self._arrivals.take(at_least)
        self._report.add_problems(problems)
        self._lacks_a_toolkit |= bool(problems)
        new = [toolkit for toolkit in toolkits if toolkit not in self._toolkits]
        self._toolkits += new
        return new

    def _get_ready(self, plan: BuildPlan) -> None:
        self._report.add_problems(supply_jobs(plan, self._progress))
        if plan.jobs and not self._executor:
            toolkits = plan.busy_toolkits
            if self._arrivals.coming and all(toolkit.image for toolkit in toolkits):  # Those to come need a base image.
                toolkits = []
            self._executor = open_executor(self._prepared, toolkits, self._progress, self._pace.started, self._opened)
        self._tried += len(plan.jobs) + plan.unchanged.total()
        self._pace.add(plan.jobs, self._builds_to_come())

    def _builds_to_come(self) -> int:
        prepared = self._prepared
        if self._tried:
            return self._arrivals.coming * self._tried // len(self._toolkits)
        shards = prepared.shard.count if prepared.shard else 1
        return self._arrivals.coming * len(prepared.cases) * len(prepared.archs) // shards

    def _announce(self) -> None:
        self._pace.add([], self._builds_to_come())
        self._pace.announce(None if self._prepared.scheduler else workers_of(self._prepared))

    def _store_plan(self, connection: Connection, plan: BuildPlan) -> None:
        prepared, report = self._prepared, self._report
        runner = self._executor.runner if self._executor else None
        widen_run(connection, report.run_id, plan.matrix.toolkit_ids, len(plan.jobs) + len(plan.unsupported), runner)
        by_id = dict(zip(plan.case_ids, (case for case, _ in prepared.cases), strict=True))
        at_hand = () if self._lacks_a_toolkit or self._arrivals.coming else prepared.wanted
        store_scope(connection, report.run_id, prepared.scope, by_id, at_hand)
        for slot, lack in plan.unsupported:
            store_build(connection, report.run_id, slot, BuildResult("unsupported", lack))
        report.unchanged += plan.unchanged.total()
        report.stored.update("unsupported" for _ in plan.unsupported)

    def _next_jobs(self) -> list[BuildJob]:
        """While toolkits arrive, one arch at a time, as a finding needs two toolkits and only one arch.

        The middle one comes first: old toolkits lack the newest archs, and new ones the oldest.
        """
        jobs = self._plan.jobs
        if self._arrivals.coming:
            archs, middle = self._prepared.archs, (len(self._prepared.archs) - 1) // 2
            order = [*archs[middle:], *archs[:middle]]
            # A job that must have the machine to itself waits until nothing is being unpacked.
            by_arch = ([job for job in jobs if job.slot.arch == arch and not job.alone] for arch in order)
            jobs = next(filter(None, by_arch), [])
        taken = {job.slot.key for job in jobs}
        self._plan.jobs = [job for job in self._plan.jobs if job.slot.key not in taken]
        return jobs

    def _build(self, jobs: Sequence[BuildJob]) -> list[BuildJob]:
        """Returns those that were given up."""
        if not (jobs and (executor := self._executor)):
            return []
        left = {job.slot.key: job for job in jobs}
        of_case = Counter(job.slot.case for job in jobs)
        of_variant = Counter(job.slot.revision_id for job in jobs)
        finished = self._growth.finished(jobs, lambda some: self._pace.watched(executor.execute(some)))
        with closing(finished), self._report.noting_abandonment():
            for job, result in finished:
                self._store(job, result)
                del left[job.slot.key]
                name = job.slot.case
                of_case[name] -= 1
                of_variant[job.slot.revision_id] -= 1
                if not of_variant[job.slot.revision_id]:
                    self._judge(name, is_complete=not (of_case[name] or self._arrivals.coming))
        held_back = [job for job in self._growth.held_back if left.pop(job.slot.key, None)]
        self._pace.drop(held_back)
        return list(left.values())

    def _store(self, job: BuildJob, result: BuildResult | WorkError) -> None:
        report = self._report
        if isinstance(result, WorkError):
            self._faults[str(result)].append(job.title)
            return
        with self._database.write() as connection:
            if not result.reused:
                store_build(connection, report.run_id, job.slot, result)
                report.compiled += 1
            elif store_reused(connection, report.run_id, job.slot, result):
                report.reused += 1
            else:
                self._faults["the stored build with the same text was removed during the run"].append(job.title)
                return
        report.stored[result.status] += 1
        if result.reason and HOW_TO_ASK in result.reason and result.reason not in self._told:
            self._told.add(result.reason)
            self._progress.notice(f"{job.slot.case}: {result.reason}")

    def _judge(self, name: str, *, is_complete: bool) -> None:
        """Only a case with no findings yet is judged on part of its builds, as that can undo none."""
        if name not in self._plan.of_project or name in self._plan.partial:
            return
        is_first_look = name in self._never_judged and len(self._toolkits) > 1 and not self._prepared.shard
        if not (is_complete or is_first_look) or any(job.slot.case == name for job in self._growth.held_back):
            return
        for finding in analyse_case(self._database, name):
            if finding.is_serious and finding.status == "open" and finding.id not in self._told:
                self._told.add(finding.id)
                self._progress.found(finding)

    def _end(self, untried: Sequence[BuildJob]) -> None:
        """The cases that were given up become partial."""
        problems = self._report.problems
        for cause, (first, *others) in self._faults.items():
            problems.append(f"{first}{f' and {len(others)} more' if others else ''}: {cause}")
        if untried := [*untried, *self._plan.jobs]:
            problems.append(f"gave up with {len(untried):,} builds untried; the next run goes on from here")
        self._plan.partial.update(job.slot.case for job in untried)
        if self._arrivals.coming:
            self._plan.partial.update(case.name for case, _ in self._prepared.cases)
