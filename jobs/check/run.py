"""The check: builds the project, and compares it with a baseline file, another commit or another toolkit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ...collector.build.progress import SILENT, Progress
from ...collector.cases import CORPUS
from ...collector.git.commit_copy import find_commit
from ...collector.git.repository import repository_of
from ...collector.toolkits import resolve
from ...common.errors import InputError, WorkError
from ...config.project import PROJECT_FILE, Project, load_project
from ...config.settings import name_matches
from ...db.commits import SHORT_COMMIT
from ...db.database import Database
from ..configured_replay import replay_configured
from ..run import PreparedRun, RunRequest, prepare
from .baseline import BASELINE_FILE, Baseline, baseline_to_replace, read_baseline, write_baseline
from .locations import Locator
from .other_commit import cases_at
from .pins import pinned
from .replayed import add_edits, add_replay, between_toolkits, earlier_sources, seen_by_name
from .report import Entry, Report, make_report
from .sides import Side, build_commit, build_side, label_of, upgrade_verdicts
from .state import State
from .verdicts import Gate, Judgement, Policy, builds_text

_EDITS_NOT_TIMED = "a baseline file holds no code, so no edit was timed. --against-commit times edits"


@dataclass(frozen=True)
class CheckRequest:
    run: RunRequest
    baseline: Path | None = None
    against_commit: str | None = None
    against_toolkit: str | None = None
    strict: bool = False

    @property
    def narrowed(self) -> bool:
        return bool(self.run.cases or self.run.archs or self.run.toolkits)


class Accepted(NamedTuple):
    path: Path
    changed: bool
    kernels: int
    builds: int
    worse: Sequence[Entry]
    """What has become worse since the baseline that it replaces."""
    notes: Sequence[str]


class _CheckedProject(NamedTuple):
    project: Project
    config: Path
    baseline: Path
    top: Path | None


def check(request: CheckRequest, progress: Progress = SILENT) -> Report:
    if request.against_commit is not None and request.against_toolkit is not None:
        raise InputError("give --against-commit or --against-toolkit, not both: a change could then be due to either")
    checked = _checked_project(request)
    if request.against_toolkit is not None:
        return _against_toolkit(request, request.against_toolkit, checked, progress)
    if request.against_commit is not None:
        return _against_commit(request, request.against_commit, checked, progress)
    return _against_file(request, checked, progress)


def accept(request: CheckRequest, upgrade: bool = False, progress: Progress = SILENT) -> Accepted:
    """Makes the present state the baseline. With cases, archs or toolkits named, the rest of the file stays."""
    if request.against_commit is not None or request.against_toolkit is not None:
        raise InputError("--accept writes the baseline file, so it goes with neither --against option")
    if upgrade and request.narrowed:
        raise InputError("--upgrade moves the whole baseline, so it goes with none of --case, --arch and --toolkit")
    checked = _checked_project(request)
    path = checked.baseline
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    old = read_baseline(path) if request.narrowed and path.exists() else baseline_to_replace(path)
    toolkits = pinned(request.run.toolkits or checked.project.toolkits, Baseline() if upgrade else old)
    prepared = _prepared(request, toolkits.specs)
    with Database(prepared.db, create=True) as database:
        present = build_side(prepared, database, progress)
    refusals = present.problems + [
        f"{builds_text([key])}: {built.status}: {built.reason}"
        for key, built in present.state.items()
        if built.status not in ("ok", "unsupported")
    ]
    built = {key: each for key, each in present.state.items() if each.status == "ok"}
    kernels = len({(key.case, kernel.module, kernel.name) for key, each in built.items() for kernel in each.kernels})
    if not refusals and not kernels:
        refusals = ["no build has a kernel", *{each.reason: None for each in present.state.values() if each.reason}]
    if refusals:
        raise WorkError("\n  ".join([f"nothing was accepted, and {path.name} was not changed:", *refusals]))
    kept = old if request.narrowed else Baseline()
    state = {key: each for key, each in kept.state.items() if key not in present.state} | built
    changed = write_baseline(path, Baseline(state, kept.pins | toolkits.pins))
    gate = Gate(_policies(prepared, checked.project), "file", whole=not request.run.cases)
    report = _report(path.name, gate.judge(old.state, present.state), [], [], prepared, checked)
    worse = report.let_through(bool(old.state))
    return Accepted(path, changed, kernels, len(built), worse, toolkits.notes)


def _against_file(request: CheckRequest, checked: _CheckedProject, progress: Progress) -> Report:
    baseline = read_baseline(checked.baseline)
    toolkits = pinned(request.run.toolkits or checked.project.toolkits, baseline)
    prepared = _prepared(request, toolkits.specs)
    with Database(prepared.db, create=True) as database:
        present = build_side(prepared, database, progress)
        replayed = replay_configured(prepared, database, progress)
        policies = _with_seen(_policies(prepared, checked.project), database, present)
    gate = Gate(policies, "file", request.strict, whole=not request.run.cases)
    judgement, notes = gate.judge(baseline.state, present.state), toolkits.notes
    add_replay(judgement, replayed)
    if replayed.replay:
        notes += [*between_toolkits(replayed.replay), _EDITS_NOT_TIMED]
    if not request.narrowed and not present.problems:
        notes += _left_behind(gate.policies, baseline.state, present.state)
    return _report(checked.baseline.name, judgement, present.problems, notes, prepared, checked, acceptable=True)


def _against_commit(request: CheckRequest, name: str, checked: _CheckedProject, progress: Progress) -> Report:
    has_file = request.baseline is not None or checked.baseline.exists()
    baseline = read_baseline(checked.baseline) if has_file else Baseline()
    toolkits = pinned(request.run.toolkits or checked.project.toolkits, baseline)
    prepared = _prepared(request, toolkits.specs)
    gate = Gate(_policies(prepared, checked.project), "commit", request.strict, anchor=baseline.state)
    if checked.top is None:
        raise InputError(f"--against-commit needs a git repository, and {checked.config.parent} is in none")
    commit = find_commit(checked.top, name)
    only = gate.policies if request.run.cases else None
    with cases_at(commit, checked.top, checked.config, only) as earlier, Database(prepared.db, create=True) as database:
        present = build_side(prepared, database, progress)
        before = build_commit(earlier, prepared, present, database, progress)
        sources = earlier_sources(database, f"commit {commit.hash[:SHORT_COMMIT]}", earlier)
        replayed = replay_configured(prepared, database, progress, sources)
        gate = replace(gate, policies=_with_seen(gate.policies, database, present))
        judgement, notes = gate.judge(before.state, present.state), toolkits.notes
        add_replay(judgement, replayed)
        if replayed.replay:
            add_edits(judgement, database, replayed.replay, sources, prepared.cases)
            notes += between_toolkits(replayed.replay)
    problems = [*present.problems, *before.problems]
    if checked.project.compile_commands:
        notes.append("Unless the compile database is committed, both sides are built with its present flags.")
    if not has_file and any(item.outcome == "minor" for item in judgement.items):
        notes.append("Minor changes add up from commit to commit. A baseline file, or --strict, stops that.")
    if not request.narrowed and not problems:
        notes += _left_behind(gate.policies, before.state, present.state)
    against = f"commit {commit.hash[:SHORT_COMMIT]} ({commit.subject})"
    return _report(against, judgement, problems, notes, prepared, checked)


def _against_toolkit(request: CheckRequest, spec: str, checked: _CheckedProject, progress: Progress) -> Report:
    if request.baseline:
        raise InputError("--against-toolkit uses no baseline file, so leave out --baseline")
    named = resolve([spec])
    if len(named) != 1:
        raise InputError(f"--against-toolkit takes one toolkit, and {spec} is {len(named)}")
    (old,) = named
    prepared = _prepared(request, request.run.toolkits or checked.project.toolkits)
    others = [wanted for wanted in prepared.wanted if wanted != old]
    alike = [wanted for wanted in others if wanted.compiler == old.compiler]
    if not alike:
        cause = f"another that {old.compiler} compiles with" if others else "another toolkit"
        raise InputError(f"there is nothing to compare {old.label} with. Name {cause} with --toolkit.")
    notes = [
        f"{w.label} was left out: {w.compiler} is not compared with {old.compiler}" for w in others if w not in alike
    ]
    with Database(prepared.db, create=True) as database:
        before = build_side(replace(prepared, wanted=[old]), database, progress)
        present = build_side(replace(prepared, wanted=alike), database, progress)
        replayed = replay_configured(replace(prepared, wanted=[old, *alike]), database, progress)
        policies = _with_seen(_policies(prepared, checked.project), database, present)
        on_the_card = {kernel.arch for kernel in replayed.replay.kernels if kernel.arch} if replayed.replay else ()
        upgrades = upgrade_verdicts(database, before, present, list({*prepared.archs, *on_the_card}))
    by_target = {(key.case, key.arch): built for key, built in before.state.items()}
    baseline = {p: by_target[p.case, p.arch] for p in present.state if (p.case, p.arch) in by_target}
    judgement = Gate(policies, "toolkit", request.strict).judge(baseline, present.state)
    add_replay(judgement, replayed)
    report = _report(f"toolkit {old.label}", judgement, [*before.problems, *present.problems], notes, prepared, checked)
    return replace(report, upgrades=upgrades)


def _checked_project(request: CheckRequest) -> _CheckedProject:
    project, folder = load_project(request.run.config)
    if not (project.cases or project.compile_commands or request.run.cases):
        raise InputError(f"there is nothing to check: no {PROJECT_FILE} with cases. `ptxwatch init` writes one.")
    folder = folder.resolve()
    config = folder / (request.run.config or Path(PROJECT_FILE)).name
    return _CheckedProject(project, config, request.baseline or folder / BASELINE_FILE, repository_of(folder))


def _prepared(request: CheckRequest, specs: Sequence[str]) -> PreparedRun:
    """The project's own cases, and no toolkit that only bridges a history from NVRTC to nvcc."""
    prepared = prepare(replace(request.run, toolkits=specs, kind="check"))
    own = [i for i, (case, _) in enumerate(prepared.cases) if request.run.cases or not case.root.is_relative_to(CORPUS)]
    cases, checkouts = [prepared.cases[index] for index in own], [prepared.checkouts[index] for index in own]
    return replace(prepared, cases=cases, checkouts=checkouts, wanted=resolve(specs))


def _policies(prepared: PreparedRun, project: Project) -> dict[str, Policy]:
    return {label_of(case): Policy(case.settings, (case.budgets, project.budgets)) for case, _ in prepared.cases}


def _with_seen(policies: Mapping[str, Policy], database: Database, present: Side) -> dict[str, Policy]:
    with database.read() as connection:
        seen = seen_by_name(connection, present)
    return {case: policy._replace(seen=seen.get(case, {})) for case, policy in policies.items()}


def _left_behind(policies: Mapping[str, Policy], baseline: State, present: State) -> list[str]:
    """Notes on builds and budgets that check nothing. A misspelt pattern would be a budget that can never fail."""
    notes = []
    if unbuilt := [key for key in baseline if key not in present]:
        notes.append(f"{builds_text(unbuilt)}: in the baseline, and no longer in the project")
    names: dict[str, set[str]] = defaultdict(set)
    for key, built in present.items():
        for pattern in (pattern for scope in policies[key.case].budgets for pattern in scope.kernels):
            names[pattern].update(kernel.brief or kernel.name for kernel in built.kernels)
    idle = [pattern for pattern in names if not any(name_matches(name, pattern) for name in names[pattern])]
    return notes + [f"the budget for {pattern!r} matches no kernel" for pattern in idle]


def _report(
    against: str,
    judgement: Judgement,
    problems: Sequence[str],
    notes: Sequence[str],
    prepared: PreparedRun,
    checked: _CheckedProject,
    acceptable: bool = False,
) -> Report:
    locators = {
        label_of(case): Locator(frozen, checked.top or checked.config.parent) for case, frozen in prepared.cases
    }
    judgement.problems = list(dict.fromkeys([*problems, *judgement.problems]))
    judgement.notes += notes
    return make_report(against, judgement, lambda item: locators[item.build.case].locate(item), acceptable)
