"""Two toolkits side by side."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from ...common.compilers import NVCC
from ...common.errors import InputError
from ...common.text import counted, listed
from ...db.builds import count_with_flag
from ...db.cases import StoredCase, load_cases
from ...db.measurements import load_compile_costs, load_module_figures
from ...db.records import LINKED
from ...db.results import Selection
from ...db.toolkits import StoredToolkit, load_toolkits, match_toolkits
from ..findings.contexts import Contexts
from ..rules import MAJOR, Step, judge_modules, judge_step
from . import queries
from .kept import remembered
from .kernels import ComparedKernels, compare_kernels
from .matching import BuildChange, Matched, Side, Skipped, bridged, match_builds
from .move import Move
from .queries import BuildPair

EVERYTHING = Selection()


@dataclass(frozen=True)
class Comparison:
    move: Move
    before: StoredToolkit
    after: StoredToolkit
    kernels: ComparedKernels
    builds: list[BuildChange]
    skipped: list[Skipped]
    notes: list[str]
    cases: Mapping[int, StoredCase]
    asked: Sequence[int]
    """The ids of the cases that the question is about."""
    outdated: Sequence[StoredCase]
    """Those of which only an earlier revision than the present one could be compared."""


@dataclass(frozen=True)
class Answer:
    notice: str | None
    """Set when the two toolkits share no compiler."""
    comparisons: list[Comparison]
    """One; or with a notice, the steps that can be compared in its place, if any."""
    direct: Comparison
    """Of the two sides that were named, even if they share no compiler."""


def compare(connection: Connection, before: str, after: str, selection: Selection = EVERYTHING) -> Answer:
    """`selection` narrows the cases and archs. The answer is shared between callers: do not change it."""
    question = "compare", before, after, tuple(selection.case_ids), tuple(selection.archs)
    return remembered(connection, question, lambda: _answer(connection, before, after, selection))


def _side_named(stored: Sequence[StoredToolkit], name: str) -> Side:
    """A release with several patches stands for the newest that was built, and for all that were imported."""
    matches = match_toolkits(stored, name)
    built = [toolkit.version for toolkit in matches if not toolkit.imported]
    return [toolkit for toolkit in matches if toolkit.imported or toolkit.version == built[-1]]


def _answer(connection: Connection, first: str, second: str, selection: Selection) -> Answer:
    stored = list(load_toolkits(connection).values())
    old, new = _side_named(stored, first), _side_named(stored, second)
    before, after = [t for t in old if t not in new] or old, [t for t in new if t not in old] or new
    if before == after:
        raise InputError(f"{first} and {second} are the same toolkit, {after[-1].label}. Name two different ones.")
    if shared := {toolkit.compiler for toolkit in before} & {toolkit.compiler for toolkit in after}:
        before, after = ([toolkit for toolkit in side if toolkit.compiler in shared] for side in (before, after))
        return compare_sides(connection, before, after, selection)
    a, b = before[-1], after[-1]
    notice = (
        f"{a.label} ({a.compiler}) and {b.label} ({b.compiler}) share no compiler, and two compilers can differ on "
        "one source, so their figures are not compared."
    )
    steps = [_compare(connection, *step, selection) for step in bridged(before, after, stored)]
    if steps:
        moves = [f"{step.before.title} against {step.after.title}" for step in steps]
        notice += f" In its place: {', then '.join(moves)}."
    if a.version != b.version and (nvcc := next((t for t in (a, b) if t.compiler == NVCC), None)):
        notice += f" For a direct comparison, add the toolkit {nvcc.release}:nvrtc to a run."
    return Answer(notice, steps, _compare(connection, before, after, selection))


def compare_sides(connection: Connection, before: Side, after: Side, selection: Selection) -> Answer:
    """For toolkits that are at hand, and have one compiler."""
    direct = _compare(connection, before, after, selection)
    return Answer(None, [direct], direct)


def _compare(connection: Connection, before: Side, after: Side, selection: Selection) -> Comparison:
    cases, ages = {case.id: case for case in load_cases(connection)}, queries.revision_ages(connection)
    builds = queries.selected_builds(connection, [*before, *after], selection)
    matched = match_builds(builds, before, after, cases, ages)
    first = _most_used(before, (pair.before.toolkit for pair in matched.chosen))
    second = _most_used(after, (pair.after.toolkit for pair in matched.chosen))
    return compare_matched(connection, Move.between(first, second), (first, second), matched, selection.case_ids)


def compare_matched(
    connection: Connection, move: Move, toolkits: Sequence[StoredToolkit], matched: Matched, asked: Sequence[int]
) -> Comparison:
    """`toolkits` has the first side's first, and the second side's last. With no case `asked` for, all are."""
    cases, contexts = {case.id: case for case in load_cases(connection)}, Contexts(connection)
    ages = queries.revision_ages(connection)
    if move.of == "revision":
        ages = dict.fromkeys(ages, 0)
    current = {pair.after.case_id for pair in matched.chosen if not ages[pair.after.revision_id]}
    outdated = dict.fromkeys(pair.after.case_id for pair in matched.chosen if pair.after.case_id not in current)
    kernels = compare_kernels(connection, matched.pairs, contexts, edited=move.of == "revision")
    return Comparison(
        move=move,
        before=toolkits[0],
        after=toolkits[-1],
        kernels=kernels,
        builds=[
            *matched.changes,
            *_constants_changes(connection, matched.pairs, cases, contexts),
            *_cost_changes(connection, matched.pairs, cases, contexts),
        ],
        skipped=matched.skipped,
        notes=[*_notes(matched, kernels, ages), *_on_tile_kernels(connection, matched.pairs)],
        cases=cases,
        asked=asked or list(cases),
        outdated=[cases[case_id] for case_id in outdated],
    )


def _most_used(side: Side, used: Iterable[StoredToolkit]) -> StoredToolkit:
    uses = Counter(used)
    return max(reversed(side), key=uses.__getitem__)


def _constants_changes(
    connection: Connection, pairs: Sequence[BuildPair], cases: Mapping[int, StoredCase], contexts: Contexts
) -> Iterator[BuildChange]:
    """Only near the limit: elsewhere a module's constant bytes have no consequence."""
    modules = load_module_figures(connection, (build.id for pair in pairs for build in pair))
    for before, after in pairs:
        context = contexts.of(after.case_id, None, after.arch)
        for module, step in judge_modules(modules[before.id], modules[after.id], context).items():
            if max(step.loss(), step.gain()) >= MAJOR:
                outcome = "constants hurt" if step.loss() else "constants helped"
                change = module_sentence(module, step)
                yield BuildChange(cases[after.case_id], after.arch, outcome, change, kind="constant memory")


def _cost_changes(
    connection: Connection, pairs: Sequence[BuildPair], cases: Mapping[int, StoredCase], contexts: Contexts
) -> Iterator[BuildChange]:
    costs = load_compile_costs(connection, (build.id for pair in pairs for build in pair))
    for before, after in pairs:
        if before.id in costs and after.id in costs:
            step = judge_step(costs[before.id], costs[after.id], contexts.of(after.case_id, None, after.arch))
            for loss in step.losses:
                change = loss.change.sentence()
                yield BuildChange(cases[after.case_id], after.arch, "compile cost hurt", change, kind=loss.kind)


def module_sentence(module: str, step: Step) -> str:
    (verdict,) = step.losses + step.gains
    return verdict.change.sentence("" if module == LINKED else f" in {module}")


def _on_tile_kernels(connection: Connection, pairs: Sequence[BuildPair]) -> list[str]:
    if tiled := count_with_flag(connection, (pair.after.id for pair in pairs), "-enable-tile "):
        return [f"Not compared: the tile kernels of {counted(tiled, 'build')} with --enable-tile, which are not built."]
    return []


def _notes(matched: Matched, kernels: ComparedKernels, ages: Mapping[int, int]) -> list[str]:
    """What else differs, besides the toolkit."""
    pairs, notes = matched.pairs, []
    for what, sides in (
        ("toolkit", {(a.toolkit.title, b.toolkit.title) for a, b in pairs if a.revision_id != b.revision_id}),
        ("host compiler", {(a.host_compiler, b.host_compiler) for a, b in pairs}),
        ("C++ standard", {(a.std, b.std) for a, b in pairs}),
    ):
        if changes := sorted(f"{old} -> {new}" for old, new in sides if old and new and old != new):
            notes.append(f"The {what} differs too: {listed(changes)}.")
    if matched.passed_over:
        labels = listed(sorted(toolkit.title for toolkit in matched.passed_over))
        notes.append(f"Not compared: {labels}, since another toolkit of the same version was. Name it to compare it.")
    if any(a.toolkit.imported and a.revision_id == b.revision_id for a, b in pairs):
        notes.append("Imported builds are assumed to have the same source and flags on both sides.")
    if in_one_import := len(kernels.one_sided) - kernels.counts["lost"] - kernels.counts["added"]:
        notes.append(f"Not compared: {counted(in_one_import, 'kernel')} that only one side's imports hold.")
    if len({pair.before.toolkit.compiler for pair in pairs}) > 1:
        notes.append("Where nvcc has not built a case under both, NVRTC's builds are compared.")
    if earlier := sum(ages[pair.before.revision_id] > 0 for pair in pairs):
        notes.append(f"{counted(earlier, 'build')} compared on an earlier revision, the newest that both have built.")
    return notes
