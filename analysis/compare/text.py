"""How a comparison and a ranking read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...common.arch import arch_order
from ...common.blocks import Block, Paragraph, Table
from ...common.text import counted, listed
from ...db.metrics import METRICS
from ..findings.wording import case_label, subject_label
from .matching import Outcome
from .ranking import Ranking

Record = Mapping[str, Any]

LISTS: dict[Outcome, str] = {"hurt": "Worst", "helped": "Best", "lost": "Lost", "added": "Added"}
_COUNTS = ("helped", "hurt", "same", "unknown")


def summary(
    before: str, after: str, counts: Mapping[str, int], serious: Mapping[str, int], metrics: Sequence[Record]
) -> list[Block]:
    if not counts["compared"]:
        return [Paragraph(f"{before} -> {after}: no kernel could be compared.")]
    text = (
        f"{before} -> {after}: {counted(counts['compared'], 'kernel')} compared, each arch counted apart. "
        f"{counts['hurt']:,} hurt ({serious['hurt']:,} seriously), "
        f"{counts['helped']:,} helped ({serious['helped']:,} seriously), {counts['mixed']:,} mixed, "
        f"{counts['size only']:,} changed only in size, {counts['same']:,} the same."
    )
    rows = [[METRICS[row["metric"]].label, *(row[name] for name in _COUNTS)] for row in metrics]
    return [Paragraph(text), Table("By metric", ["metric", *_COUNTS], rows)]


def details(
    counts: Mapping[str, int],
    builds: Sequence[Record],
    leading: Mapping[Outcome, Sequence[Record]],
    skipped: Sequence[Record],
) -> list[Block]:
    sections = builds_section(builds)
    for outcome, records in leading.items():
        if records:
            sections.append(_kernels(outcome, records, counts[outcome]))
    if counts["paired"]:
        paired = counted(counts["paired"], "library kernel")
        sections.append(Paragraph(f"{paired} changed name and were paired by family; the lists mark them (paired)."))
    if counts["other producer"]:
        unlike = counted(counts["other producer"], "kernel")
        sections.append(Paragraph(f"Not compared: {unlike} whose figures came from a different tool on each side."))
    if skipped:
        sections.append(Table("Not compared", ["why", "builds", "cases", "archs"], by_reason(skipped)))
    return sections


def builds_section(builds: Sequence[Record]) -> list[Block]:
    alike: dict[tuple[str, str, str | None], list[str]] = defaultdict(list)
    for row in builds:
        alike[row["outcome"], case_label(row), row["change"]].append(row["arch"])
    rows = [[case, outcome, ", ".join(archs), change] for (outcome, case, change), archs in alike.items()]
    return [Table("Builds", ["case", "outcome", "archs", "detail"], rows)] if rows else []


def by_reason(skipped: Iterable[Record]) -> list[tuple[str, int, str, str]]:
    """Each reason, with its count of builds, its cases and its archs."""
    groups: dict[str, list[Record]] = defaultdict(list)
    for row in skipped:
        groups[row["reason"]].append(row)
    return [
        (reason, len(rows), listed(map(case_label, rows), 3), listed(sorted({r["arch"] for r in rows}, key=arch_order)))
        for reason, rows in groups.items()
    ]


def _kernels(outcome: Outcome, records: Sequence[Record], total: int) -> Table:
    shown = sum(1 + len(record["also"]) for record in records)
    title = LISTS[outcome] + (f" ({shown:,} of {total:,})" if shown < total else "")
    header = ["kernel", "arch", *["severity", "change"] * (outcome in ("hurt", "helped"))]
    rows = [
        [
            subject_label(record) + " (paired)" * record["paired"],
            record["arch"] + (f" (also {', '.join(record['also'])})" if record["also"] else ""),
            record["severity"],
            record["change"],
        ][: len(header)]
        for record in records
    ]
    return Table(title, header, rows)


def ranking_sections(ranking: Ranking) -> list[Block]:
    title = (
        f"Under {ranking.compiler}: {counted(ranking.builds, 'build')} on {', '.join(ranking.archs)}, "
        f"{counted(ranking.kernels, 'kernel')} judged"
    )
    columns = ["rank", "toolkit", "built", "missing", "critical", "major", "minor"]
    sections: list[Block] = [Table(title, columns, [[row[name] for name in columns] for row in ranking.rows])]
    sections.append(Paragraph(ranking.verdict))
    if ranking.kernels_left_out:
        sections.append(Paragraph(f"Left out: {counted(ranking.kernels_left_out, 'kernel')} that not all have alike."))
    if ranking.built_by_none:
        sections.append(Paragraph(f"Left out: {counted(ranking.built_by_none, 'build')} that no toolkit has made."))
    if reasons := [[row["toolkit"], text] for row in ranking.rows for text in (*row["gaps"], *row["shortfalls"])]:
        sections.append(Table("Reasons", ["toolkit", "what is missing, and the weightiest shortfalls"], reasons))
    return sections
