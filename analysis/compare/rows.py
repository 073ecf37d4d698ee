"""A comparison as pages of kernels, as flat records, and as a report."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from sqlalchemy import Connection

from ...common.blocks import Block, Paragraph
from ...db.metrics import METRICS
from . import matching as rules
from . import queries, text
from .comparison import Answer, Comparison, Record
from .matching import JUDGED, Outcome, Weight
from .queries import KernelPair


def kernel_page(
    connection: Connection,
    comparison: Comparison,
    outcome: Outcome,
    offset: int = 0,
    limit: int | None = None,
    search: str = "",
) -> tuple[int, list[Record]]:
    """How many kernels have this outcome and `search` in their case or name, and one page, weightiest first."""
    ids = queries.kernels_named(connection, search) if search else None
    if outcome == "size only":
        total, pairs = queries.resized(connection, comparison.pairs, JUDGED, ids, offset, limit)
        return total, kernel_records(connection, comparison, outcome, [(pair, None) for pair in pairs])
    entries, wanted = comparison.ranked[outcome], set(ids or ())
    if search:
        entries = [entry for entry in entries if (entry[0].after or entry[0].before) in wanted]
    return len(entries), kernel_records(connection, comparison, outcome, entries[offset:][:limit])


def leading_kernels(connection: Connection, comparison: Comparison, outcome: Outcome, limit: int) -> list[Record]:
    """The first kernels of an outcome, each on its weightiest arch, with the other archs under `also`."""
    groups: dict[tuple[int, int | None], list[tuple[KernelPair, Weight | None]]] = defaultdict(list)
    first_id = queries.renamed_kernels(connection)
    for entry in comparison.ranked[outcome]:
        id_ = entry[0].after or entry[0].before or 0
        groups[comparison.pairs.builds[entry[0].builds][0].case_id, first_id.get(id_, id_)].append(entry)
    leading = list(groups.values())[:limit]
    records = kernel_records(connection, comparison, outcome, [group[0] for group in leading])
    return [
        record | {"also": [comparison.pairs.builds[place][0].arch for place in sorted(p.builds for p, _ in group[1:])]}
        for record, group in zip(records, leading, strict=True)
    ]


def kernel_records(
    connection: Connection,
    comparison: Comparison,
    outcome: Outcome,
    entries: Sequence[tuple[KernelPair, Weight | None]],
) -> list[Record]:
    builds = comparison.pairs.builds
    wanted = [(b.id, id_) for pair, _ in entries for b, id_ in zip(builds[pair.builds], pair[1:], strict=True) if id_]
    figures = queries.figures_of(connection, wanted)
    kernels = queries.kernels_by_id(connection, (id_ for _, id_ in wanted))
    records = []
    for pair, weight in entries:
        (a, b), kernel = builds[pair.builds], kernels[pair.after or pair.before or 0]
        old, new = figures.get((a.id, pair.before), {}), figures.get((b.id, pair.after), {})
        context = comparison.cases.context(connection, a.case_id, kernel.id, a.arch)
        records.append(
            comparison.cases.name(a.case_id)
            | {"kernel": kernel.label, "history": kernel.history, "arch": a.arch, "outcome": outcome}
            | {"severity": weight and str(weight.severity), "paired": bool(old and new) and pair.before != pair.after}
            | {"change": rules.describe(old, new, context, outcome == "helped") if old and new else None}
            | {f"{name}_{side}": row.get(name) for name in METRICS for side, row in (("before", old), ("after", new))}
        )
    return records


def records(connection: Connection, answer: Answer) -> list[Record]:
    """All of an answer as flat objects, whose `record` says what each is."""
    found: list[Record] = [{"record": "notice", "text": answer.notice}] if answer.notice else []
    for each in answer.comparisons:
        summary = {name.replace(" ", "_"): count for name, count in each.counts.items()} | {"notes": each.notes}
        kernels = [row for outcome in get_args(Outcome) for row in kernel_page(connection, each, outcome)[1]]
        parts = {"summary": [summary], "metric": each.metrics, "build": each.builds, "kernel": kernels}
        for kind, rows in (parts | {"skipped": each.skipped}).items():
            found += [{"record": kind, "before": each.before, "after": each.after} | row for row in rows]
    return found


def report(connection: Connection, answer: Answer, top: int) -> list[Block]:
    """An answer for people, with the first `top` kernels of each list."""
    sections: list[Block] = [Paragraph(answer.notice)] if answer.notice else []
    for each in answer.comparisons:
        leading: dict[Outcome, list[Record]] = {
            outcome: leading_kernels(connection, each, outcome, top) for outcome in text.LISTS
        }
        sections += text.summary(each.before, each.after, each.counts, each.serious, each.metrics)
        sections += [*map(Paragraph, each.notes), *text.details(each.counts, each.builds, leading, each.skipped)]
    return sections
