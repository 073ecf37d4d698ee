"""Two toolkits side by side. Results are kept until the database changes, so paging through one is cheap."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, TypeVar

from sqlalchemy import Connection

from ...common.errors import InputError
from ...common.text import counted, listed
from ...db.cases import load_cases
from ...db.kernels import load_kernels
from ...db.results import Selection
from ...db.toolkits import StoredToolkit, load_toolkits, match_toolkits
from ..rules.judge import MAJOR, Context
from . import matching as rules
from . import queries
from .matching import COLUMNS, JUDGED, Outcome, Side, Weight
from .queries import FELL, ROSE, KernelPair, Pairs

T = TypeVar("T")
Record = dict[str, Any]

EVERYTHING = Selection()
_MOST_KEPT = 16
_kept: dict[Hashable, Any] = {}


def remembered(connection: Connection, question: Hashable, answer: Callable[[], T]) -> T:
    key = queries.stamp(connection), question
    found = _kept.pop(key, None) or answer()
    _kept[key] = found
    for oldest in list(_kept)[:-_MOST_KEPT]:
        _kept.pop(oldest, None)
    return found


class Cases:
    """The names of the stored cases, and the contexts in which their kernels are judged."""

    def __init__(self, connection: Connection) -> None:
        self._cases = {case.id: case for case in load_cases(connection)}
        self._contexts: dict[tuple[int, str | None, str, bool], Context] = {}
        self._from_logs = queries.known_from_logs(connection)
        # A name matters only for a library's kernel, and in a case that has settings by kernel.
        self._briefs = queries.library_briefs(connection)

    def name(self, case_id: int) -> Record:
        return {"case": self._cases[case_id].name, "variant": self._cases[case_id].variant}

    def context(self, connection: Connection, case_id: int, kernel_id: int | None, arch: str) -> Context:
        case, brief = self._cases[case_id], None
        if kernel_id is not None:
            if case.settings.kernels and kernel_id not in self._briefs:
                self._briefs |= {id_: kernel.brief for id_, kernel in load_kernels(connection, case.name).items()}
            brief = self._briefs.get(kernel_id)
        bounds_known = (kernel_id, arch) not in self._from_logs
        if (key := (case_id, brief, arch, bounds_known)) not in self._contexts:
            self._contexts[key] = Context.of(case.settings, brief, arch)._replace(bounds_known=bounds_known)
        return self._contexts[key]


@dataclass(frozen=True)
class Comparison:
    before: str
    after: str
    counts: dict[str, int]
    """Kernels, once for each arch: `compared`, `same`, `paired`, `other producer`, and each outcome."""
    serious: dict[str, int]
    """How many of `hurt` and of `helped` are major or critical."""
    metrics: list[Record]
    builds: list[Record]
    """Cases that newly fail or build, that lost all their kernels, or whose constants moved near the limit."""
    skipped: list[Record]
    """Each case and arch that could not be compared, with the reason."""
    notes: list[str]
    pairs: Pairs
    ranked: dict[Outcome, list[tuple[KernelPair, Weight | None]]]
    cases: Cases


@dataclass(frozen=True)
class Answer:
    notice: str | None
    """Set when the two toolkits share no compiler."""
    comparisons: list[Comparison]
    """One; or with a notice, the steps that can be compared in its place, if any."""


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
        return Answer(None, [_compare(connection, before, after, selection)])
    a, b = before[-1], after[-1]
    notice = (
        f"{a.label} ({a.compiler}) and {b.label} ({b.compiler}) share no compiler, and two compilers can differ on "
        "one source, so their figures are not compared."
    )
    steps = [_compare(connection, *step, selection) for step in rules.bridged(before, after, stored)]
    if steps:
        notice += f" In its place: {', then '.join(f'{step.before} against {step.after}' for step in steps)}."
    if a.version != b.version and (nvcc := next((t for t in (a, b) if t.compiler == "nvcc"), None)):
        notice += f" For a direct comparison, add the toolkit {nvcc.release}:nvrtc to a run."
    return Answer(notice, steps)


def _compare(connection: Connection, before: Side, after: Side, selection: Selection) -> Comparison:
    toolkits, cases = {toolkit.id: toolkit for toolkit in (*before, *after)}, Cases(connection)
    builds = queries.load_builds(connection, toolkits, selection.case_ids, selection.archs)
    matched = rules.match_builds(builds, before, after)
    for a, b in matched.pairs:
        if a.constant_bytes != b.constant_bytes:
            change = rules.constants_change(a, b, cases.context(connection, a.case_id, None, a.arch))
            matched.changes += [change] if change else []

    only_before, only_after = queries.unmatched(connection, matched.pairs)
    kernels = queries.kernels_by_id(connection, (id_ for _, id_ in (*only_before, *only_after)))
    renamed, lost, added = rules.pair_by_history(only_before, only_after, kernels)
    pairs = Pairs(matched.pairs, renamed)
    # A log can be partial, so a kernel that only one import has is neither lost nor added.
    imports = {place for place, (_, b) in enumerate(matched.pairs) if toolkits[b.toolkit_id].imported}
    one_sided = sum(pair.builds in imports for pair in (*lost, *added))
    lost, added = ([pair for pair in side if pair.builds not in imports] for side in (lost, added))

    by_weight: dict[Weight, list[KernelPair]] = defaultdict(list)
    middle = 3 + len(COLUMNS)
    for row in queries.differing(connection, pairs, JUDGED, COLUMNS):
        build = matched.pairs[row[0]][0]
        context = cases.context(connection, build.case_id, row[2], build.arch)
        by_weight[rules.weigh(row[3:middle], row[middle:], context)].append(KernelPair._make(row[:3]))
    ranked: dict[Outcome, list[tuple[KernelPair, Weight | None]]] = {"hurt": [], "helped": [], "mixed": []}
    serious: Counter[Outcome] = Counter()
    for weight in sorted(by_weight, reverse=True):
        ranked[weight.outcome] += zip(by_weight[weight], repeat(weight))
        serious[weight.outcome] += len(by_weight[weight]) * (weight.severity >= MAJOR)
    ranked["added"], ranked["lost"] = [(pair, None) for pair in added], [(pair, None) for pair in lost]

    movements = queries.movements(connection, pairs, JUDGED)
    alike = [movement for movement in movements if movement.same_producer]
    compared = sum(movement.count_ for movement in alike)
    resized = sum(m.count_ for m in alike if not m.judged_differ and {ROSE, FELL} & set(m.directions.values()))
    counts = {"compared": compared, **{outcome: len(entries) for outcome, entries in ranked.items()}}
    counts |= {
        "size only": resized,
        "same": compared - sum(map(len, by_weight.values())) - resized,
        "paired": len(renamed),
    }
    counts["other producer"] = sum(movement.count_ for movement in movements) - compared
    return Comparison(
        before[-1].label,
        after[-1].label,
        counts,
        {outcome: serious[outcome] for outcome in ("hurt", "helped")},
        rules.metric_counts(movements),
        [cases.name(c.case_id) | {"arch": c.arch, "outcome": c.outcome, "change": c.detail} for c in matched.changes],
        [cases.name(s.case_id) | {"arch": s.arch, "reason": s.reason} for s in matched.skipped],
        _notes(pairs, toolkits, queries.current_revisions(connection), one_sided),
        pairs,
        ranked,
        cases,
    )


def _notes(pairs: Pairs, toolkits: dict[int, StoredToolkit], current: dict[int, int], one_sided: int) -> list[str]:
    """What else differs, besides the toolkit."""
    used = [(toolkits[a], toolkits[b]) for a, b in sorted({(a.toolkit_id, b.toolkit_id) for a, b in pairs.builds})]
    notes = []
    for what, sides in (
        ("host compiler", [(a.host_compiler, b.host_compiler) for a, b in used]),
        ("C++ standard", {(a.std, b.std) for a, b in pairs.builds}),
    ):
        if changes := sorted(f"{old} -> {new}" for old, new in sides if old and new and old != new):
            notes.append(f"The {what} differs too: {listed(changes)}.")
    if any(b.imported for _, b in used):
        notes.append("Imported builds are assumed to have the same source and flags on both sides.")
    if one_sided:
        notes.append(f"Not compared: {counted(one_sided, 'kernel')} that only one side's imports hold.")
    if len({a.compiler for a, _ in used}) > 1:
        notes.append("Where nvcc has not built a case under both, NVRTC's builds are compared.")
    if earlier := sum(a.revision_id != current[a.case_id] for a, _ in pairs.builds):
        notes.append(f"{counted(earlier, 'build')} compared on an earlier revision, the newest that both have built.")
    return notes
