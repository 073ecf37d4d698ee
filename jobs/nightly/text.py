"""The nightly report, as Markdown and as a chat message."""

import html
from collections.abc import Sequence
from itertools import accumulate

from ...common.text import counted, markdown_table, markdown_text, terminal_text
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


def report_markdown(changes: Sequence[News]) -> str:
    parts = [f"## ptxwatch nightly\n\n{headline(changes)}.\n"]
    for title, rows in by_section(changes).items():
        if title == SECTIONS["problem"]:
            head, lines = [], [f"- {markdown_text(_cut(row.summary, 4 * _LONGEST_CELL))}" for row in rows]
        else:
            table = markdown_table(["id", "severity", "kernel", "change", "archs", "state"], map(_cells, rows))
            head, lines = table.splitlines()[:2], table.splitlines()[2:]
        shown = _fitting(lines, _MOST_BYTES_IN_A_SECTION)
        if len(shown) < len(lines):
            shown.append(f"\n{len(lines) - len(shown):,} more are left out here. The JSON report has them all.")
        parts.append("\n".join([f"### {title}", "", *head, *shown, ""]))
    return "\n".join(parts)


def chat_text(changes: Sequence[News]) -> str:
    """Slack reads `<` and `&` as markup, with which a kernel's name could call a whole channel."""
    lines = [
        html.escape(_cut(_chat_line(row), _LONGEST_CHAT_LINE), quote=False)
        for rows in by_section(changes).values()
        for row in rows
    ]
    shown = _fitting(lines, _MOST_CHAT_CHARACTERS)
    rest = [f"and {counted(len(lines) - len(shown), 'more change')}"] if len(shown) < len(lines) else []
    return "\n".join([f"ptxwatch nightly. {headline(changes)}.", *shown, *rest])


def _chat_line(change: News) -> str:
    if change.change == "problem":
        return f"• {change.summary}"
    label = " ".join(filter(None, [change.change, change.severity, change.id]))
    return f"• {label}: {_cut(change.subject_label, 100)}: {_story(change)}"


def _cells(change: News) -> list[str | None]:
    state = change.state and change.state + (f" (bug {change.bug})" if change.bug else "")
    texts = change.subject_label, _story(change), ", ".join(change.archs or ())
    return [change.id, change.severity, *(_cut(text, _LONGEST_CELL) for text in texts), state]


def _story(change: News) -> str:
    if change.change == "worse":
        return f"{change.why} (began in {change.first_bad})"
    fixed = change.fixed_in and f"fixed in {change.fixed_in}"
    return "; ".join(filter(None, [change.summary, change.why, fixed]))


def _cut(text: str, width: int) -> str:
    text = " ".join(terminal_text(text).split())
    return text if len(text) <= width else text[: width - 1] + "…"


def _fitting(lines: list[str], most_bytes: int) -> list[str]:
    sizes = accumulate(len(line.encode()) + 1 for line in lines)
    return [line for line, size in zip(lines, sizes, strict=True) if size <= most_bytes]
