"""Which toolkit is best for some cases on some archs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TypeGuard

from sqlalchemy import Connection

from ...common.arch import arch_order
from ...common.text import counted
from ...db.results import Selection
from ...db.toolkits import StoredToolkit, load_toolkits
from ..findings.wording import case_label
from ..rules.judge import CONSTANTS_RULE, CRITICAL, MAJOR, MINOR
from . import queries
from .comparison import EVERYTHING, Cases, remembered
from .matching import COLUMNS, Skipped, absence, describe
from .queries import Build
from .ranking import Ranking, Shortfall, Standing, in_rank_order, score_slot, verdict, winners
from .text import by_reason

Slots = dict[tuple[int, str], dict[int, Build]]
"""By case and arch, each toolkit's build of the current revision."""


def best_toolkits(connection: Connection, selection: Selection = EVERYTHING) -> list[Ranking]:
    """A ranking for each compiler, one with a winner first. It is kept until the database changes."""
    question = "best", tuple(selection.toolkit_ids), tuple(selection.case_ids), tuple(selection.archs)
    return remembered(connection, question, lambda: _rankings(connection, selection))


def _rankings(connection: Connection, selection: Selection) -> list[Ranking]:
    stored = load_toolkits(connection)
    wanted_ids, current = selection.toolkit_ids or list(stored), queries.current_revisions(connection)
    slots: Slots = defaultdict(dict)
    for build in queries.load_builds(connection, wanted_ids, selection.case_ids, selection.archs):
        if build.revision_id == current[build.case_id]:
            slots[build.case_id, build.arch][build.toolkit_id] = build
    asked = {slot: builds for slot, builds in slots.items() if any(map(_has_figures, builds.values()))}
    # What was asked for by name stays in, so that no toolkit wins by leaving it out.
    asked = asked or dict(slots)
    case_ids, archs = {case_id for case_id, _ in asked}, {arch for _, arch in asked}
    for case_id in case_ids | set(selection.case_ids):
        for arch in archs | set(selection.archs):
            if case_id not in case_ids or arch not in archs:
                asked[case_id, arch] = slots.get((case_id, arch), {})

    seen = {toolkit_id for builds in slots.values() for toolkit_id in builds} | set(selection.toolkit_ids)
    by_compiler: dict[str, list[StoredToolkit]] = defaultdict(list)
    for toolkit in reversed(stored.values()):
        if toolkit.id in seen:
            by_compiler[toolkit.compiler].append(toolkit)
    versions = Counter(toolkit.version for toolkits in by_compiler.values() for toolkit in toolkits)
    # A bridge alone is only the other half of a toolkit that is ranked already.
    groups = [g for g in by_compiler.values() if g[1:] or g[0].compiler == "nvcc" or versions[g[0].version] == 1]
    cases, unasked = Cases(connection), len(slots.keys() - asked.keys())
    rankings = [_rank(connection, group[::-1], asked, unasked, cases) for group in groups if asked]
    return sorted(rankings, key=lambda ranking: not ranking.rows[0]["best"])


def _has_figures(build: Build | None) -> TypeGuard[Build]:
    return build is not None and build.status == "ok" and build.kernel_count > 0


def _rank(
    connection: Connection, toolkits: Sequence[StoredToolkit], slots: Slots, unasked: int, cases: Cases
) -> Ranking:
    standings = {toolkit.id: Standing(toolkit) for toolkit in toolkits}
    first_id = queries.renamed_kernels(connection)
    judged = left_out = 0
    for (case_id, arch), builds in sorted(slots.items(), key=lambda item: (item[0][0], arch_order(item[0][1]))):
        good = []
        for toolkit in toolkits:
            if _has_figures(build := builds.get(toolkit.id)):
                good.append(build)
                standings[toolkit.id].built += 1
            else:
                standings[toolkit.id].gaps.append(Skipped(case_id, arch, absence(toolkit, arch, build)))
        if good:
            figures = [queries.figures_of_build(connection, build.id, COLUMNS) for build in good]
            context_of = partial(cases.context, connection, case_id, arch=arch)
            counts = score_slot(good, figures, standings, first_id, context_of)
            judged, left_out = judged + counts[0], left_out + counts[1]

    def explained(shortfall: Shortfall) -> str:
        severity, _, case_id, arch, kernel_id, better_id, better, own = shortfall
        context, subject = cases.context(connection, case_id, kernel_id, arch), case_label(cases.name(case_id))
        if kernel_id is None:
            change = CONSTANTS_RULE.describe(better, own, context).sentence()
        else:
            subject += f" / {queries.kernels_by_id(connection, [kernel_id])[kernel_id].label}"
            change = describe(dict(zip(COLUMNS, better, strict=True)), dict(zip(COLUMNS, own, strict=True)), context)
        return f"{severity!s}: {subject} on {arch}, against {standings[better_id].toolkit.label}: {change}"

    ranked = in_rank_order(standings.values())
    best, rows = winners(ranked), []
    for standing in ranked:
        gaps = by_reason([cases.name(gap.case_id) | {"arch": gap.arch, "reason": gap.reason} for gap in standing.gaps])
        toolkit = standing.toolkit
        rows.append(
            {"toolkit": toolkit.label, "version": toolkit.version, "compiler": toolkit.compiler}
            | {"rank": 1 + sum(other.score < standing.score for other in ranked), "best": standing in best}
            | {"built": standing.built, "missing": len(standing.gaps)}
            | {str(level): standing.shortfalls[level] if standing.built else None for level in (CRITICAL, MAJOR, MINOR)}
            | {"gaps": [f"{reason}: {names} ({counted(count, 'build')})" for reason, count, names, _ in gaps]}
            | {"shortfalls": list(map(explained, standing.worst))}
        )
    archs = sorted({arch for _, arch in slots}, key=arch_order)
    return Ranking(toolkits[0].compiler, verdict(ranked), archs, len(slots), unasked, judged, left_out, rows)
