"""The nightly report, as blocks and as a chat message."""

import html
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ...common.blocks import Block, Heading, Item, ItemList, Paragraph, Table
from ...common.blocks.markdown import table_row
from ...common.text import counted, one_line, shortened
from ...db.changes import News

SECTIONS = {
    "problem": "Work that could not be done",
    "new": "New findings",
    "failing": "Builds that began to fail",
    "reopened": "Findings that are back",
    "worse": "Findings that got worse",
    "fixed": "Fixed findings",
    "building": "Builds that work again",
    "gone": "Findings that went with no fix",
    "past": "Regressions that were fixed before they were found",
}

# GitHub drops a job summary of more than 1 MiB, and Slack cuts a message at 4,000 characters.
_MOST_BYTES_IN_A_SECTION = 100_000
_LONGEST_CELL = 500
_LONGEST_PROBLEM = 2_000
_MOST_CHAT_CHARACTERS = 3_500
_LONGEST_CHAT_LINE = 300


def by_section(changes: Sequence[News]) -> dict[str, list[News]]:
    """By title, with critical findings first."""
    sections: dict[str, list[News]] = {title: [] for title in SECTIONS.values()}
    for change in sorted(changes, key=lambda change: change.severity != "critical"):
        began_to_fail = change.kind == "build" and change.change in ("new", "reopened")
        sections[SECTIONS["failing" if began_to_fail else change.change]].append(change)
    return {title: rows for title, rows in sections.items() if rows}


def headline(changes: Sequence[News]) -> str:
    counts = [f"{title.lower()}: {len(rows):,}" for title, rows in by_section(changes).items()]
    return "; ".join(counts).capitalize() or "Nothing new"


def report_blocks(changes: Sequence[News]) -> list[Block]:
    blocks: list[Block] = [Heading("ptxwatch nightly"), Paragraph(f"{headline(changes)}.")]
    for title, section in by_section(changes).items():
        if title == SECTIONS["problem"]:
            problems = [_cut(change.summary, _LONGEST_PROBLEM) for change in section]
            shown = _count_fitting((table_row([text]) for text in problems), _MOST_BYTES_IN_A_SECTION)
            body = ItemList("", [Item(text) for text in problems[:shown]])
        else:
            rows = [_cells(change) for change in section]
            shown = _count_fitting(map(table_row, rows), _MOST_BYTES_IN_A_SECTION)
            body = Table("", ["id", "severity", "kernel", "change", "archs", "state"], rows[:shown])
        blocks += [Heading(title, 3), body]
        if shown < len(section):
            blocks.append(Paragraph(f"{len(section) - shown:,} more are left out here. The JSON report has them all."))
    return blocks


def chat_text(changes: Sequence[News]) -> str:
    """Slack reads `<` and `&` as markup, with which a kernel's name could call a whole channel."""
    lines = [
        html.escape(_cut(_chat_line(row), _LONGEST_CHAT_LINE), quote=False)
        for rows in by_section(changes).values()
        for row in rows
    ]
    shown = _count_fitting(lines, _MOST_CHAT_CHARACTERS)
    if shown < len(lines):
        lines = [*lines[:shown], f"and {counted(len(lines) - shown, 'more change')}"]
    return "\n".join([f"ptxwatch nightly. {headline(changes)}.", *lines])


def _chat_line(change: News) -> str:
    if change.change == "problem":
        return f"• {change.summary}"
    label = " ".join(filter(None, [change.change, change.severity, change.id]))
    return f"• {label}: {_cut(change.subject_label, 100)}: {_story(change)}"


def _cells(change: News) -> list[str | None]:
    state = f"{change.state} (bug {change.bug})" if change.bug else change.state
    texts = change.subject_label, _story(change), ", ".join(change.archs or ())
    return [change.id, change.severity, *(_cut(text, _LONGEST_CELL) for text in texts), state]


def _story(change: News) -> str:
    if change.change == "worse":
        return f"{change.why} (began in {change.first_bad})"
    fixed = change.fixed_in and f"fixed in {change.fixed_in}"
    return "; ".join(filter(None, [change.summary, change.why, fixed]))


def _cut(text: str, most: int) -> str:
    return shortened(one_line(text), most)


def _count_fitting(lines: Iterable[str], most_bytes: int) -> int:
    totals = accumulate(len(line.encode()) + 1 for line in lines)
    return sum(total <= most_bytes for total in totals)
