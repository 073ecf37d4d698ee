"""Finds the host code that compiles under one toolkit and not under another."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ...analysis.compare.upgrade import HostCheck
from ...analysis.findings.causes import BuildError, FailedBuild, group_by_cause
from ...collector.build.host_syntax import HostFile, check_syntax, reaches_cuda
from ...collector.build.progress import Progress
from ...collector.build.runners import open_runner
from ...collector.cases import Case
from ...collector.compilers import Toolkit, compiler_of
from ...collector.sources.globs import matches
from ...collector.sources.includes import IncludeScanner
from ...collector.sources.revision import Revision, Source, freeze
from ...common.errors import InputError, WorkError
from ...common.machine import usable_cores
from ...common.text import counted, listed
from ...config.libraries import to_fetch
from ...config.manifest import CompileCommands
from ...containers.runner import Runner
from ...db.labels import label_case
from ..run import PreparedRun

_NO_DEVICE_CODE = "one of the toolkits does not build the device code"


class Gathered(NamedTuple):
    files: list[HostFile]
    left_out: list[tuple[str, str]]
    """Each with the reason."""


def cuda_files(cases: Iterable[tuple[Case, Revision]]) -> Iterator[HostFile]:
    for case, revision in cases:
        units = (unit for unit in revision.recipe.units if not unit.source.endswith(".ptx"))
        yield from (HostFile(label_case(case.name, case.variant), revision, unit, True) for unit in units)


def plain_files(sources: Sequence[Source], root: Path, settings: CompileCommands, needs: Iterable[str]) -> Gathered:
    """Those C and C++ files of a compile database that reach a CUDA header."""
    gathered, scanner, libraries = Gathered([], []), IncludeScanner(), to_fetch(needs)
    for source in sources:
        name = os.path.relpath(source.path, root)
        if matches(name, settings.exclude) or (settings.only and not matches(name, settings.only)):
            continue
        try:
            revision = freeze([source], root, False, scanner, libraries)
        except InputError as error:
            gathered.left_out.append((name, str(error)))
        else:
            if reaches_cuda(revision):
                gathered.files.append(HostFile(name, revision, revision.recipe.units[0], False))
    return gathered


def check_host_code(
    gathered: Gathered,
    archs: Mapping[str, str],
    before: Toolkit,
    after: Toolkit,
    prepared: PreparedRun,
    progress: Progress,
) -> HostCheck:
    """`archs` has, for each case whose device code both toolkits build, an arch on which they do."""
    if lacking := [toolkit for toolkit in (before, after) if not compiler_of(toolkit).has_host_compiler]:
        return HostCheck(0, unchecked=[f"of every file: {lacking[0].title} compiles none"])
    files = [file for file in gathered.files if not file.is_cuda or file.case in archs]
    left_out = [
        (file.unit.source, _NO_DEVICE_CODE) for file in gathered.files if file.is_cuda and file.case not in archs
    ]
    outcomes: list[FailedBuild | str | None] = []
    if files:
        progress.notice(f"Checking the host code of {counted(len(files), 'file')}")
        where = prepared.runner, prepared.base_image
        runner = open_runner(*where, toolkits=[before, after], memory_gb=prepared.container_memory_gb)

        def check(file: HostFile) -> FailedBuild | str | None:
            return _check(runner, file, before, after, archs.get(file.case, ""), prepared.timeout)

        # The runner is closed first, so that Ctrl-C does not wait for the compilers.
        with ThreadPoolExecutor(prepared.request.jobs or usable_cores()) as pool, closing(runner):
            outcomes = list(pool.map(check, files))
    untold = [(file.unit.source, why) for file, why in zip(files, outcomes, strict=True) if isinstance(why, str)]
    broken = [outcome for outcome in outcomes if isinstance(outcome, FailedBuild)]
    return HostCheck(len(files) - len(untold), broken, _by_reason([*untold, *gathered.left_out, *left_out]))


def _check(
    runner: Runner, file: HostFile, before: Toolkit, after: Toolkit, arch: str, timeout: float
) -> FailedBuild | str | None:
    """What newly fails, or why that is not known. The first toolkit gets only the files that the second refuses."""
    try:
        new = check_syntax(runner, file, after, arch, timeout)
        if not new.errors:
            return new.not_tried
        old = check_syntax(runner, file, before, arch, timeout)
    except (WorkError, OSError) as error:
        return str(error)
    if old.not_tried:
        return old.not_tried
    if old.errors:
        (cause, *_) = group_by_cause([_failure(file, before, old.errors)])
        return f"it fails under both; {cause.text}"
    return _failure(file, after, new.errors)


def _failure(file: HostFile, toolkit: Toolkit, errors: Iterable[str]) -> FailedBuild:
    return FailedBuild(file.case, toolkit.release, None, [BuildError(error, file.unit.source) for error in errors])


def _by_reason(left_out: Iterable[tuple[str, str]]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reason in left_out:
        names.setdefault(reason, []).append(name)
    return [f"of {listed(files, 2)}: {reason}" for reason, files in names.items()]
