"""Builds an edited case on both sides of its open findings, where the project's own matrix does not reach them.

Without that, a finding whose good toolkit the project has left behind could be neither shown again nor closed.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...analysis.rules import REPLAYED_KINDS
from ...analysis.rules.compile_cost import COMPILE_RULES
from ...collector.build.growth import Growth
from ...collector.build.plan import BuildPlan, make_plan
from ...collector.build.progress import Progress
from ...collector.build.provision import provision, supply_jobs
from ...collector.cases import Case
from ...collector.sources.revision import Revision
from ...collector.toolkits import Wanted, resolve
from ...common.errors import PtxwatchError, WorkError
from ...common.text import counted
from ...common.versions import release_of, version_order
from ...db.builds import BuildResult, Slot, load_builds, store_build
from ...db.cases import load_cases, load_recipe, present_cases, stored_path
from ...db.database import Database
from ...db.finding_record import Finding
from ...db.findings import load_findings
from ...db.runs import matrix_of, widen_run
from ...db.schema import builds, cases, kernels
from ...db.toolkits import StoredToolkit, load_toolkits
from .executors import executing
from .report import RunReport
from .request import PreparedRun

_NEEDING_MORE_THAN_A_BUILD = (*REPLAYED_KINDS, *(rule.kind for rule in COMPILE_RULES))


class Place(NamedTuple):
    case: str
    variant: str
    version: str
    compiler: str
    arch: str

    @classmethod
    def of(cls, case: Case, toolkit: StoredToolkit, arch: str) -> "Place":
        return cls(case.name, case.variant, toolkit.version, toolkit.compiler, arch)


def sides_outside(connection: Connection, prepared: PreparedRun) -> set[Place]:
    """Call it before the run has changed a case. A run with fewer toolkits than the project's has none."""
    if prepared.scope.own_toolkits is None:
        return set()
    inside = {(each.version, each.compiler, arch) for each in prepared.wanted for arch in prepared.archs}
    toolkits, places = load_toolkits(connection), set[Place]()
    for case, finding in _open_findings(connection, prepared):
        for arch in finding.regressed:
            if arch.status != "open" or not (prepared.scope.all_archs or arch.arch in prepared.archs):
                continue
            sides = [arch.before, arch.good, arch.after, None if arch.arch in prepared.archs else arch.latest]
            for build in load_builds(connection, toolkits, builds.c.id.in_([side.build for side in sides if side])):
                if (
                    build.toolkit.is_published
                    and (build.toolkit.version, build.toolkit.compiler, arch.arch) not in inside
                ):
                    places.add(Place.of(case, build.toolkit, arch.arch))
    return {place for place in places if _is_own_share(prepared, place)}


def _is_own_share(prepared: PreparedRun, place: Place) -> bool:
    shard = prepared.shard
    return not shard or shard.has(place.case, place.variant, release_of(place.version), place.compiler, 0)


def _open_findings(connection: Connection, prepared: PreparedRun) -> Iterator[tuple[Case, Finding]]:
    """Each with its case or, if the project has lost that, with each new case that may be the same by another name."""
    still_open = [each for each in load_findings(connection) if each.status == "open"]
    if not still_open:
        return
    own = {(case.name, case.variant): (case, frozen) for case, frozen in prepared.cases if not case.is_experiment}
    present = present_cases(connection)
    known = {(case.name, case.variant) for case in load_cases(connection) if case.id in present}
    new = [own[key] for key in own.keys() - known]
    of_project = set()
    if path := prepared.scope.project_file:
        of_project = set(connection.scalars(select(cases.c.id).filter_by(project=stored_path(connection, path))))
    for finding in still_open:
        if finding.kind in _NEEDING_MORE_THAN_A_BUILD:
            continue
        if (finding.case, finding.variant) in own:
            yield own[finding.case, finding.variant][0], finding
        elif finding.case_id in of_project:
            for case, revision in new:
                if case.variant == finding.variant and _may_hold(connection, revision, finding):
                    yield case, finding


def _may_hold(connection: Connection, revision: Revision, finding: Finding) -> bool:
    """Whether it has one of the finding's sources, or the name of its kernel."""
    recipe = load_recipe(connection, finding.revision_id)
    if recipe and any(recipe.files[recipe.path_of(unit)] in revision.contents for unit in recipe.units):
        return True
    brief = connection.scalar(select(kernels.c.brief).filter_by(history=finding.history)) or ""
    # solver::step<float, 4>
    name = re.search(r"(\w+)(?:[<(]|$)", brief)
    return name is not None and any(name[1].encode() in content for content in revision.contents.values())


def build_sides(
    places: set[Place], prepared: PreparedRun, database: Database, progress: Progress, report: RunReport
) -> None:
    """What cannot be built is no problem of the run's. Its finding is then judged on what is known."""
    with database.read() as connection:
        lacking = places and places - _built(connection, report)
    if not lacking:
        return
    progress.notice(f"Adding {counted(len(lacking), 'build')} for open findings that began outside this matrix")
    toolkits, problems = provision(_wanted(lacking), progress)
    names = {(place.case, place.variant) for place in lacking}
    edited = [(case, revision) for case, revision in report.cases if (case.name, case.variant) in names]
    archs = sorted({place.arch for place in lacking})
    with database.write() as connection:
        plan = make_plan(connection, edited, toolkits, archs, prepared.timeout, rebuild=True)
        _keep_only(connection, plan, [case for case, _ in edited], lacking)
    for problem in [*problems, *supply_jobs(plan, progress)]:
        progress.notice(problem)
    with database.write() as connection:
        widen_run(connection, report.run_id, (), len(plan.jobs) + len(plan.unsupported), None)
        for slot, lack in plan.unsupported:
            store_build(connection, report.run_id, slot, BuildResult("unsupported", lack))
    report.stored.update("unsupported" for _ in plan.unsupported)
    if plan.jobs:
        _build(plan, prepared, database, progress, report)


def _built(connection: Connection, report: RunReport) -> set[Place]:
    of_run = builds.c.revision_id.in_(matrix_of(connection, report.run_id).revision_ids)
    by_id = {case_id: case for case_id, (case, _) in zip(report.case_ids, report.cases, strict=True)}
    made = load_builds(connection, load_toolkits(connection), of_run, ~builds.c.provisional)
    return {Place.of(by_id[build.case_id], build.toolkit, build.arch) for build in made}


def _wanted(places: set[Place]) -> list[Wanted]:
    wanted: list[Wanted] = []
    for spec in sorted({f"{place.version}:{place.compiler}" for place in places}):
        with suppress(PtxwatchError):  # It is no longer published.
            wanted += resolve([spec])
    return wanted


def _keep_only(connection: Connection, plan: BuildPlan, edited: Sequence[Case], places: set[Place]) -> None:
    by_revision, toolkits = dict(zip(plan.matrix.revision_ids, edited, strict=True)), load_toolkits(connection)

    def is_wanted(slot: Slot) -> bool:
        return Place.of(by_revision[slot.revision_id], toolkits[slot.toolkit_id], slot.arch) in places

    plan.jobs = [job for job in plan.jobs if is_wanted(job.slot)]
    plan.unsupported = [(slot, lack) for slot, lack in plan.unsupported if is_wanted(slot)]


def _build(plan: BuildPlan, prepared: PreparedRun, database: Database, progress: Progress, report: RunReport) -> None:
    oldest = min(version_order(each.version) for each in prepared.wanted)
    with (
        report.noting_abandonment(),
        executing(plan, prepared, progress) as execute,
        closing(Growth(database).finished(plan.jobs, execute)) as finished,
    ):
        for job, result in finished:
            if isinstance(result, WorkError):
                progress.notice(f"{job.title}: {result}")
                continue
            if result.status == "failed" and version_order(job.toolkit.version) < oldest:
                # The source is free to need what the project's own toolkits have, so this is no news.
                result = BuildResult("unsupported", f"the project has left this toolkit behind: {result.reason}")
            with database.write() as connection:
                store_build(connection, report.run_id, job.slot, result)
            report.stored[result.status] += 1
            report.compiled += 1
