"""Builds the pack for a finding or a case."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from ...analysis.kernels.grid_queries import kernel_names
from ...collector.build.configured_runner import configured_runner
from ...collector.build.progress import SILENT, Progress
from ...collector.cases import corpus_folders, gather_cases
from ...collector.toolkits import Toolkit, obtain, resolve
from ...common.compilers import NVCC
from ...common.errors import InputError, WorkError, unknown
from ...common.machine import usable_cores
from ...config.launch import Launch
from ...config.project import load_project
from ...config.runners import RunnerChoice
from ...db.cases import StoredCase, case_locations, load_cases, revision_ids
from ...db.database import Database
from ...db.finding_record import Finding
from ...db.findings import load_finding
from ...db.fingerprints import fingerprints
from ...db.schema import builds, revisions
from ...db.timings import builds_by_toolkit, builds_on, side_keys
from ...db.toolkits import load_toolkits
from ..rebuild.regression import sides_of
from ..rebuild.session import open_session
from ..rebuild.stored_build import BuildInputs, load_inputs, rebuild, same_toolkit
from ..workarounds import Workaround
from .binding import launches_of_kernel
from .of_finding import add_finding, nearest_arch
from .pack import Pack, PackSubject
from .packer import BuildToTime, Packer, SetupCompiler

DEFAULT_WORKAROUNDS = 8

WorkaroundsOn = Callable[[Finding, str], Sequence[Workaround]]
"""Gives a finding's workarounds on an arch, best first."""


@dataclass(frozen=True)
class Timeable:
    """What a user's name stands for."""

    variants: Sequence[StoredCase]
    """The first is the one that is timed under each toolkit."""
    finding: Finding | None = None


@dataclass(frozen=True)
class Packing:
    toolkits: Sequence[str] = ()
    """For a case. By default, those that it was built with."""
    launches: Sequence[str] = ()
    workarounds: int = DEFAULT_WORKAROUNDS
    jobs: int | None = None
    config: Path | None = None
    runner: RunnerChoice | None = None
    progress: Progress = SILENT

    @property
    def session_options(self) -> dict[str, Any]:
        return {"jobs": self.jobs, "config": self.config, "runner": self.runner, "progress": self.progress}


def look_up_timeable(connection: Connection, name: str) -> Timeable:
    cases = load_cases(connection)
    if named := [case for case in cases if name.strip() in (case.name, f"{case.name}:{case.variant}")]:
        return Timeable(named)
    if not name.strip() or name.strip().lower().strip("0123456789abcdef"):
        raise unknown("case or finding", name, (f"{c.name}:{c.variant}" if ":" in name else c.name for c in cases))
    finding = load_finding(connection, name)
    sides_of(finding)
    return Timeable([case for case in cases if case.id == finding.case_id], finding)


def declared_launches(connection: Connection, what: Timeable, how: Packing) -> dict[str, Launch]:
    """The launches in the case's file if it is here, so that an edit needs no new run. Else the last run's."""
    case = what.variants[0]
    project, folder = load_project(how.config)
    location = case_locations(connection)[case.name]
    launches = case.settings.launches
    if location is None and case.name in project.cases:
        launches = project.cases[case.name].launches
    elif location is None and case.name in corpus_folders():
        launches = gather_cases(project, folder, names=[case.name])[0].settings.launches
    elif location and Path(location).is_dir():
        launches = gather_cases(project, folder, paths=[Path(location)])[0].settings.launches
    for name in how.launches:
        if name not in launches:
            raise unknown(f"launch of {case.name}:", name, launches)
    launches = {name: launch for name, launch in launches.items() if name in (how.launches or launches)}
    kernel = what.finding and what.finding.kernel
    if what.finding and kernel:
        members = [k for k in kernel_names(connection) if k.history == what.finding.history]
        launches = launches_of_kernel(launches, [name for k in members for name in (k.brief, k.full)])
    if not launches:
        raise InputError(
            f"case {case.name} does not say how to launch {kernel or 'its kernels'}. "
            "Add a [launches.NAME] table to the case, as docs/run-time.md shows."
        )
    return launches


def build_pack(
    database: Database, what: Timeable, archs: Sequence[str], how: Packing, workarounds_on: WorkaroundsOn
) -> Pack:
    """With no `archs`, the pack is for the archs that the case was built for."""
    if what.finding and how.toolkits:
        raise InputError("a finding's toolkits are its own. --toolkit is for a case")
    case = what.variants[0]
    with database.read() as connection:
        launches = declared_launches(connection, what, how)
        revision = what.finding.revision_id if what.finding else revision_ids(connection, case.id)[0]
        content_hash = connection.execute(select(revisions.c.hash).where(revisions.c.id == revision)).scalar_one()
        archs = archs or sorted(connection.scalars(select(builds.c.arch).filter_by(revision_id=revision).distinct()))
        stored = _one_build_by_toolkit(connection, revision)
        sides = side_keys(connection, what.finding) if what.finding else ()
        known = fingerprints(connection, builds_on(connection, revision, what.finding.archs if what.finding else archs))
    finding = what.finding.id if what.finding else None
    subject = PackSubject(
        case=case.name, variant=case.variant, revision=content_hash, finding=finding, sides=sides, fingerprints=known
    )
    packer = Packer(launches, how.progress.notice)
    if what.finding:
        for arch in dict.fromkeys(archs):
            _add_finding(packer, database, what.finding, arch, stored, how, workarounds_on)
    else:
        _add_case(packer, database, what.variants, list(dict.fromkeys(archs)), stored, how)
    return packer.pack(subject)


def _one_build_by_toolkit(connection: Connection, revision: int) -> list[BuildInputs]:
    """One build of the revision for each toolkit, oldest first."""
    ids = builds_by_toolkit(connection, revision)
    if not ids:
        raise WorkError("the present sources have no build yet. Run `ptxwatch run` first")
    return [load_inputs(connection, ids[toolkit]) for toolkit in load_toolkits(connection) if toolkit in ids]


def _newest_nvcc(stored: Sequence[BuildInputs], arch: str, how: Packing) -> Toolkit:
    for build in reversed(stored):
        if build.toolkit.compiler == NVCC and arch in (build.toolkit.archs or ()):
            return same_toolkit(build, how.progress.downloading)
    (latest,) = _obtained(["latest"], how)
    if arch not in latest.archs:
        raise InputError(f"no nvcc that this case was built with builds {arch}, and neither does {latest.version}")
    return latest


def _obtained(specs: Sequence[str], how: Packing) -> list[Toolkit]:
    return [obtain(wanted, how.progress.downloading) for wanted in resolve(specs)]


def _add_finding(
    packer: Packer,
    database: Database,
    finding: Finding,
    arch: str,
    stored: list[BuildInputs],
    how: Packing,
    workarounds_on: WorkaroundsOn,
) -> None:
    newest = _newest_nvcc(stored, arch, how)
    home = nearest_arch(finding.archs, arch)
    workarounds = workarounds_on(finding, home)[: how.workarounds] if how.workarounds else ()
    how.progress.notice(f"Building cubins for {arch}")
    with open_session(database, finding.id, arch=home, **how.session_options) as session:
        add_finding(packer, session, arch, newest, workarounds)


def _add_case(
    packer: Packer,
    database: Database,
    variants: Sequence[StoredCase],
    archs: Sequence[str],
    stored: list[BuildInputs],
    how: Packing,
) -> None:
    with database.read() as connection:
        ids = {case.variant: builds_by_toolkit(connection, revision_ids(connection, case.id)[0]) for case in variants}
        sources = {variant: load_inputs(connection, min(each.values())) for variant, each in ids.items() if each}
    if how.toolkits:
        toolkits = _obtained(how.toolkits, how)
    else:
        able = [build for build in stored if set(archs) & set(build.toolkit.archs or ())]
        toolkits = [same_toolkit(build, how.progress.downloading) for build in able]
    timeout = max(load_project(how.config)[0].timeout, *(build.time_limit for build in stored))
    runner = configured_runner(how.progress, toolkits, config=how.config, choice=how.runner)
    with ThreadPoolExecutor(how.jobs or usable_cores()) as threads, closing(runner):

        def built(arch: str, wanted: list[tuple[str, BuildInputs, Toolkit]]) -> list[BuildToTime]:
            def one(label: str, source: BuildInputs, toolkit: Toolkit) -> BuildToTime:
                return BuildToTime(
                    label, toolkit, rebuild(runner, replace(source, arch=arch), toolkit, timeout=timeout)
                )

            return list(threads.map(one, *zip(*wanted, strict=True)))

        for arch in archs:
            able = [toolkit for toolkit in toolkits if arch in toolkit.archs]
            if not able:
                raise InputError(f"none of these toolkits builds {arch}. Name one that does with --toolkit")
            how.progress.notice(f"Building cubins for {arch}")
            setup = SetupCompiler(runner, able[-1], timeout)
            packer.add("toolkits", arch, built(arch, [(t.title, stored[0], t) for t in able]), setup)
            if len(sources) > 1:
                packer.add("variants", arch, built(arch, [(*each, able[-1]) for each in sources.items()]), setup)
