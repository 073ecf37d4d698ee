"""Which toolkit is best for some cases on some archs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeGuard

from sqlalchemy import Connection

from ...common.arch import arch_order
from ...common.compilers import NVCC
from ...common.text import counted
from ...db.builds import StoredBuild
from ...db.cases import StoredCase, load_cases
from ...db.labels import label_subject
from ...db.results import Selection
from ...db.toolkits import StoredToolkit, load_toolkits
from ..findings.contexts import Contexts
from ..rules import CRITICAL, MAJOR, MINOR
from . import queries
from .comparison import EVERYTHING, module_sentence
from .kept import remembered
from .matching import Skipped, absence, by_reason, has_failed, slot_order
from .ranking import RankedToolkit, Ranking, Scorecard, Shortfall, in_rank_order, verdict, winners
from .shortfalls import Scorer

Slots = dict[tuple[int, str], dict[int, StoredBuild]]
"""By case and arch, each toolkit's build of the current revision."""


def best_toolkits(connection: Connection, selection: Selection = EVERYTHING) -> list[Ranking]:
    """A ranking for each compiler, one with a winner first. It is kept until the database changes."""
    question = "best", tuple(selection.toolkit_ids), tuple(selection.case_ids), tuple(selection.archs)
    return remembered(connection, question, lambda: _rankings(connection, selection))


def _rankings(connection: Connection, selection: Selection) -> list[Ranking]:
    stored, ages = load_toolkits(connection), queries.revision_ages(connection)
    wanted = [stored[toolkit_id] for toolkit_id in selection.toolkit_ids or stored]
    slots: Slots = defaultdict(dict)
    for build in queries.selected_builds(connection, wanted, selection):
        if ages[build.revision_id] == 0:
            slots[build.case_id, build.arch][build.toolkit.id] = build
    if not (asked := _asked(slots, selection)):
        return []
    seen = {toolkit_id for builds in slots.values() for toolkit_id in builds} | set(selection.toolkit_ids)
    groups = _by_compiler([toolkit for toolkit in stored.values() if toolkit.id in seen])
    built_by_none = sum(not any(map(_is_ok, slots[slot].values())) for slot in slots.keys() - asked.keys())
    rankings = [_rank(connection, group, asked, built_by_none) for group in groups]
    return sorted(rankings, key=lambda ranking: not ranking.has_winner)


def _asked(slots: Slots, selection: Selection) -> Slots:
    """What some toolkit has built, and what was asked for by name, so that no toolkit wins by leaving that out."""
    asked = {slot: builds for slot, builds in slots.items() if _tells_them_apart(builds.values())} or dict(slots)
    case_ids, archs = {case_id for case_id, _ in asked}, {arch for _, arch in asked}
    for case_id in case_ids | set(selection.case_ids):
        for arch in archs | set(selection.archs):
            if case_id not in case_ids or arch not in archs:
                asked[case_id, arch] = slots.get((case_id, arch), {})
    return asked


def _by_compiler(toolkits: Sequence[StoredToolkit]) -> Iterable[list[StoredToolkit]]:
    """The compiler of the newest toolkit comes first, and its toolkits oldest first."""
    versions = Counter(toolkit.version for toolkit in toolkits)
    for compiler in dict.fromkeys(toolkit.compiler for toolkit in reversed(toolkits)):
        group = [toolkit for toolkit in toolkits if toolkit.compiler == compiler]
        # A bridge alone is only the other half of a toolkit that is ranked already.
        is_a_bridge = len(group) == 1 and compiler != NVCC and versions[group[0].version] > 1
        if not is_a_bridge:
            yield group


def _tells_them_apart(builds: Collection[StoredBuild]) -> bool:
    """A file with no kernels does so only if it builds under one toolkit and fails under another."""
    return any(map(_has_figures, builds)) or (any(map(_is_ok, builds)) and any(map(has_failed, builds)))


def _is_ok(build: StoredBuild | None) -> TypeGuard[StoredBuild]:
    return build is not None and build.status == "ok"


def _has_figures(build: StoredBuild | None) -> TypeGuard[StoredBuild]:
    return build is not None and build.status == "ok" and build.kernel_count > 0


def _rank(connection: Connection, toolkits: Sequence[StoredToolkit], slots: Slots, built_by_none: int) -> Ranking:
    cases = {case.id: case for case in load_cases(connection)}
    cards = {toolkit.id: Scorecard(toolkit) for toolkit in toolkits}
    scorer = Scorer(connection, Contexts(connection), queries.kernel_histories(connection), cards)
    for case_id, arch in sorted(slots, key=slot_order):
        good, builds = [], slots[case_id, arch].values()
        is_good = _is_ok if _tells_them_apart(builds) and not any(map(_has_figures, builds)) else _has_figures
        for toolkit in toolkits:
            if is_good(build := slots[case_id, arch].get(toolkit.id)):
                good.append(build)
                cards[toolkit.id].built += 1
            else:
                cards[toolkit.id].gaps.append(Skipped(cases[case_id], arch, absence(toolkit, arch, build)))
        if good:
            scorer.score(good)

    ranked = in_rank_order(cards.values())
    best = winners(ranked)
    rows = [
        RankedToolkit(
            toolkit=card.toolkit.label,
            version=card.toolkit.version,
            compiler=card.toolkit.compiler,
            rank=1 + sum(other.score < card.score for other in ranked),
            best=card in best,
            built=card.built,
            missing=len(card.gaps),
            critical=card.counts[CRITICAL] if card.built else None,
            major=card.counts[MAJOR] if card.built else None,
            minor=card.counts[MINOR] if card.built else None,
            gaps=[f"{gap.reason}: {gap.cases} ({counted(gap.builds, 'build')})" for gap in by_reason(card.gaps)],
            shortfalls=[_explained(connection, shortfall, cases) for shortfall in card.examples],
        )
        for card in ranked
    ]
    archs = sorted({arch for _, arch in slots}, key=arch_order)
    compiler = toolkits[0].compiler
    return Ranking(
        compiler, verdict(ranked, built_by_none), archs, len(slots), built_by_none, scorer.judged, scorer.left_out, rows
    )


def _explained(connection: Connection, shortfall: Shortfall, cases: Mapping[int, StoredCase]) -> str:
    step, better, subject = shortfall.step, shortfall.better, shortfall.subject
    if isinstance(subject, str):
        kernel, change = None, module_sentence(subject, step)
    else:
        kernel, change = queries.kernel_labels(connection, [subject])[subject].label, step.sentence()
    where = label_subject(cases[better.case_id].name, cases[better.case_id].variant, kernel)
    against = "" if better in shortfall.builds else f", against {better.toolkit.title}"
    return f"{shortfall.severity!s}: {where} on {better.arch}{against}: {change}"
