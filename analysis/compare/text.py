"""How a comparison and a ranking read."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from ...common.blocks import Block, Item, ItemList, Paragraph, Table
from ...common.compilers import compiler_title
from ...common.text import counted, listed
from ...db.labels import label_case, label_subject
from ...db.metrics import METRICS, KernelFigures
from .code_size import device_code_section
from .comparison import Answer, Comparison
from .kernels import AT_NO_COST, KernelOutcome
from .matching import BuildChange, by_reason
from .ranking import Ranking
from .rows import KernelRow, kernel_page, leading_kernels

_MOST_EXAMPLES = 3


def report(connection: Connection, answer: Answer, top: int) -> list[Block]:
    """What follows the verdict, with the first `top` kernels of each list."""
    blocks: list[Block] = [Paragraph(answer.notice)] if answer.notice else []
    for each in answer.comparisons:
        untold = [change for change in each.builds if answer.notice or not change.failed]
        blocks += [*_summary(each), *map(Paragraph, each.notes), *builds_section(untold)]
        for outcome in ("hurt", "helped", "mixed", "lost", "added"):
            total, rows = leading_kernels(connection, each, outcome, top)
            title = outcome_title(each, outcome) + (f" ({len(rows):,} of {total:,})" if len(rows) < total else "")
            if rows:
                blocks.append(ItemList(title, [_kernel_item(row) for row in rows]))
        blocks += [*_at_no_cost(connection, each), *_by_metric(each)]
        blocks += [*device_code_section(connection, each), *coverage_section(each)]
    return blocks


def outcome_title(comparison: Comparison, outcome: KernelOutcome) -> str:
    if outcome in ("lost", "added"):
        side = comparison.move.before if outcome == "lost" else comparison.move.after
        return f"Only in {side.title}"
    return outcome.capitalize()


def _summary(comparison: Comparison) -> list[Block]:
    kernels, counts = comparison.kernels, comparison.kernels.counts
    move = comparison.move.title
    if not kernels.compared:
        return [Paragraph(f"{move}: no kernel could be compared.")]
    same = "the same" if kernels.code_is_known else "with the same figures"
    text = (
        f"{move}: {counted(kernels.compared, 'kernel and arch pair')} compared. "
        f"{counts['hurt']:,} hurt ({kernels.major('hurt'):,} major), "
        f"{counts['helped']:,} helped ({kernels.major('helped'):,} major), {counts['mixed']:,} mixed, "
        f"{counts['size only']:,} changed only in size, {counts['code only']:,} only in code, {kernels.same:,} {same}."
    )
    return [Paragraph(text)]


def _at_no_cost(connection: Connection, comparison: Comparison) -> list[Block]:
    """A lost vector load or lost unrolling moves no figure that is judged."""
    pages = [kernel_page(connection, comparison, outcome, limit=_MOST_EXAMPLES) for outcome in reversed(AT_NO_COST)]
    names = [label_subject(row.case.name, row.case.variant, row.kernel) for _, rows in pages for row in rows]
    if not names:
        return []
    examples = listed(names[:_MOST_EXAMPLES])
    text = f"Code that changed can be slower though no figure is worse. Such kernels include {examples}."
    if comparison.move.of != "revision" and not comparison.after.imported:
        text += " `ptxwatch diff KERNEL A B` says what changed."
    return [Paragraph(text)]


def _by_metric(comparison: Comparison) -> list[Block]:
    """Those in which something moved. JSON has them all."""
    moved = [row for row in comparison.kernels.metrics if row.helped or row.hurt]
    rows = [[METRICS[row.metric].label, row.helped, row.hurt, row.same, row.unknown] for row in moved]
    return [Table("By metric", ["metric", "helped", "hurt", "same", "unknown"], rows)] if rows else []


def builds_section(changes: Sequence[BuildChange]) -> list[Block]:
    archs: dict[tuple[str, str, str | None], list[str]] = defaultdict(list)
    for each in changes:
        archs[label_case(each.case.name, each.case.variant), each.outcome, each.change].append(each.arch)
    rows = [[case, outcome, ", ".join(on), change] for (case, outcome, change), on in archs.items()]
    return [Table("Builds", ["case", "outcome", "archs", "detail"], rows)] if rows else []


def coverage_section(comparison: Comparison) -> list[Block]:
    """What was compared under another name, and what was not compared."""
    blocks: list[Block] = []
    if renamed := comparison.kernels.pairs.renamed:
        paired = counted(len(renamed), "kernel")
        blocks.append(Paragraph(f"Compared under another name, and marked (paired) in the lists: {paired}."))
    if comparison.kernels.other_producer:
        unlike = counted(comparison.kernels.other_producer, "kernel")
        blocks.append(Paragraph(f"Not compared: {unlike} whose figures came from a different tool on each side."))
    if comparison.skipped:
        blocks.append(Table("Not compared", ["why", "builds", "cases", "archs"], by_reason(comparison.skipped)))
    return blocks


def _kernel_item(kernel: KernelRow) -> Item:
    subject = label_subject(kernel.case.name, kernel.case.variant, kernel.kernel)
    archs = f"{kernel.arch} (also {', '.join(kernel.also)})" if kernel.also else kernel.arch
    where = f"{subject} (paired), on {archs}" if kernel.paired else f"{subject}, on {archs}"
    if kernel.lead:
        return Item(where, [f"{kernel.severity!s}: {kernel.change}"])
    return Item(where, [_figures(kernel.before if kernel.outcome == "lost" else kernel.after)])


def _figures(figures: KernelFigures) -> str:
    named = {
        "registers {:,}": figures.registers,
        "stack {:,} bytes": figures.total_stack,
        "spill stores {:,} bytes": figures.total_spill_stores,
        "shared memory {:,} bytes": figures.smem,
    }
    return ", ".join(text.format(value) for text, value in named.items() if value is not None)


def ranking_sections(ranking: Ranking) -> list[Block]:
    title = (
        f"Under {compiler_title(ranking.compiler)}: {counted(ranking.builds, 'build')} on {', '.join(ranking.archs)}, "
        f"{counted(ranking.kernels, 'kernel')} judged"
    )
    counts = ["built", "missing", "critical", "major", "minor"]
    rows = [[row.rank, row.title, *(getattr(row, name) for name in counts)] for row in ranking.rows]
    blocks: list[Block] = [Table(title, ["rank", "toolkit", *counts], rows)]
    blocks += [Paragraph(ranking.verdict), Paragraph("Only device code was built, and nothing was timed.")]
    if ranking.kernels_left_out:
        blocks.append(Paragraph(f"Left out: {counted(ranking.kernels_left_out, 'kernel')} that not all have alike."))
    if ranking.built_by_none:
        blocks.append(Paragraph(f"Left out: {counted(ranking.built_by_none, 'build')} that no toolkit has made."))
    if reasons := [[row.title, text] for row in ranking.rows for text in (*row.gaps, *row.shortfalls)]:
        blocks.append(Table("Reasons", ["toolkit", "what is missing, and the worst shortfalls"], reasons))
    return blocks
