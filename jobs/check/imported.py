"""The check of what was built elsewhere: a library, a log, or a case that was imported. Nothing is compiled."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ...common.arch import parse_arch
from ...common.errors import InputError, WorkError
from ...common.locations import database_path
from ...common.text import listed
from ...config.project import load_project
from ...db.builds import load_builds
from ...db.cases import is_current_revision, load_cases
from ...db.database import Database, exists
from ...db.imports import has_sources
from ...db.kernels import load_kernels
from ...db.labels import label_case
from ...db.records import DEFAULT_VARIANT
from ...db.schema import builds, revisions
from ...db.toolkits import load_toolkits, match_toolkits
from ..imports import DEFAULT_CASE, ImportRequest, import_files
from .baseline import Baseline, baseline_to_replace, read_baseline, write_baseline
from .report import Location, Report, make_report
from .run import Accepted, CheckRequest
from .state import BuildKey, State, load_state
from .verdicts import Gate, Judgement, Policy, builds_text

IMPORT_BASELINE_FILE = "ptxwatch-import-baseline.toml"
"""Apart from that of the project's sources, which `--accept` writes anew."""


@dataclass(frozen=True)
class ImportedCheck:
    request: CheckRequest
    files: Sequence[Path] = ()
    """With none, the request's case is read from the database."""
    block_size: int | None = None


class _Present(NamedTuple):
    case: str
    state: State
    policy: Policy
    baseline: Path
    problems: list[str]
    notes: list[str]


def names_an_import(request: CheckRequest) -> bool:
    """Whether its one case is known only from imports."""
    db = database_path(request.run.db)
    if len(request.run.cases) != 1 or not exists(db):
        return False
    name = request.run.cases[0].partition(":")[0]
    with Database(db) as database, database.read() as connection:
        imported = bool(load_cases(connection, name)) and not has_sources(connection, name)
    return imported and name not in load_project(request.run.config)[0].cases


def check_imported(wanted: ImportedCheck) -> Report:
    present = _present(wanted)
    judgement = _judged(read_baseline(present.baseline).state, present, wanted)
    return make_report(present.baseline.name, judgement, lambda item: Location(), acceptable=True)


def accept_imported(wanted: ImportedCheck) -> Accepted:
    """Replaces the case in the baseline, and keeps the others."""
    present = _present(wanted)
    path = present.baseline
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    failed = [f"{builds_text([key])}: {each.reason}" for key, each in present.state.items() if each.status != "ok"]
    if refusals := failed or present.problems:
        raise WorkError("\n  ".join([f"nothing was accepted, and {path.name} was not changed:", *refusals]))
    old = baseline_to_replace(path)
    report = make_report(path.name, _judged(old.state, present, wanted), lambda item: Location(), acceptable=False)
    archs = {key.arch for key in present.state}
    kept = {
        key: each
        for key, each in old.state.items()
        if key.case != present.case or (wanted.request.run.archs and key.arch not in archs)
    }
    changed = write_baseline(path, Baseline(kept | present.state, old.pins))
    kernels = len({(kernel.module, kernel.name) for each in present.state.values() for kernel in each.kernels})
    worse = report.let_through(any(key.case == present.case for key in old.state))
    return Accepted(path, changed, kernels, len(present.state), worse, present.notes)


def _judged(baseline: State, present: _Present, wanted: ImportedCheck) -> Judgement:
    own = {key: each for key, each in baseline.items() if key.case == present.case}
    notes, before = list(present.notes), dict(own)
    for key in present.state:
        # The files decide the toolkit, so no pin can hold it. They are held to the baseline all the same.
        if key not in own and (same_arch := [other for other in own if other.arch == key.arch]):
            newest = max(same_arch, key=lambda other: other.order)
            before[key] = own[newest]
            notes.append(f"{key.target} is compared with {newest.target}, so a change may be the toolkit's")
    gate = Gate({present.case: present.policy}, "file", wanted.request.strict, whole=False)
    judgement = gate.judge(before, present.state)
    judgement.problems += present.problems
    lost = dict.fromkeys(key.arch for key in own if all(key.arch != other.arch for other in present.state))
    if lost and not wanted.request.run.archs:
        judgement.problems.append(f"{present.case}: the baseline has {listed(lost)}, and this build does not")
    judgement.notes += notes
    return judgement


def _present(wanted: ImportedCheck) -> _Present:
    request, run = wanted.request, wanted.request.run
    if request.against_commit is not None or request.against_toolkit is not None:
        raise InputError("what was built elsewhere is checked against a baseline file, so leave out --against options")
    if not wanted.files:
        return _stored(wanted, database_path(run.db), run.cases[0])
    for option, values in (("--case", run.cases), ("--toolkit", run.toolkits), ("--arch", run.archs)):
        if len(values) > 1:
            raise InputError(f"the files are one build, so give {option} once")
    case, toolkit, arch = (next(iter(values), None) for values in (run.cases, run.toolkits, run.archs))
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "check.db")
        report = import_files(ImportRequest(wanted.files, toolkit, arch, case or DEFAULT_CASE, db=db))
        # The import has used the toolkit, and a binary may have overruled it.
        unnarrowed = replace(wanted, request=replace(request, run=replace(run, toolkits=())))
        present = _stored(unnarrowed, db, f"{report.case}:{report.variant}")
    (present.problems if report.records_in_doubt else present.notes).extend(report.notes)
    return present


def _stored(wanted: ImportedCheck, db: Path, case: str) -> _Present:
    """The builds of the revision that was imported last."""
    run = wanted.request.run
    project, folder = load_project(run.config)
    name, _, variant = case.partition(":")
    with Database(db) as database, database.read() as connection:
        found = [each for each in load_cases(connection, name) if each.variant == (variant or DEFAULT_VARIANT)]
        if not found:
            raise InputError(f"nothing was imported as {case}")
        stored, toolkits = found[0], load_toolkits(connection)
        block_size = wanted.block_size or stored.settings.block_size
        settings = stored.settings.model_copy(update={"block_size": block_size, "thresholds": project.thresholds})
        conditions = [revisions.c.case_id == stored.id, is_current_revision()]
        if run.archs:
            conditions.append(builds.c.arch.in_([parse_arch(arch) for arch in run.archs]))
        if run.toolkits:
            named = [each.id for spec in run.toolkits for each in match_toolkits(list(toolkits.values()), spec)]
            conditions.append(builds.c.toolkit_id.in_(named))
        label, kernels = label_case(stored.name, stored.variant), load_kernels(connection, name)
        state = load_state(connection, label, settings, load_builds(connection, toolkits, *conditions), kernels)
    silent: list[BuildKey] = [key for key, each in state.items() if each.status == "ok" and not each.kernels]
    problems = [f"{builds_text(silent)}: no kernel's figures. Build with -Xptxas -v"] if silent else []
    if not state:
        problems.append(f"{label} has no build for the chosen toolkits and archs")
    state = {key: each for key, each in state.items() if key not in silent}
    baseline = wanted.request.baseline or folder.resolve() / IMPORT_BASELINE_FILE
    return _Present(label, state, Policy(settings, (project.budgets,)), baseline, problems, [])
