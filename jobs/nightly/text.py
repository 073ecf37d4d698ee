"""The nightly report, as blocks and as a chat message."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from ...common.blocks import Block, Heading, Item, ItemList, Paragraph, Table
from ...common.blocks.markdown import table_row
from ...common.text import clip, counted, one_line
from ...db.changes import News

SECTIONS = {
    "problem": "Work that could not be done",
    "uncompared": "Nothing was compared",
    "new": "New findings",
    "failing": "Builds that began to fail",
    "reopened": "Findings that are back",
    "worse": "Findings that got worse",
    "earlier": "Findings that began earlier than reported",
    "dropped": "Archs that are not built",
    "untimed": "Nothing was timed",
    "investigated": "Findings that were investigated",
    "fixed": "Fixed findings",
    "building": "Builds that work again",
    "gone": "Findings that went with no fix",
    "past": "Regressions that were fixed before they were found",
}

_OF_THE_NIGHT = ("problem", "uncompared", "dropped", "untimed")

# GitHub drops a job summary of more than 1 MiB.
_MOST_BYTES_IN_A_SECTION = 60_000
_LONGEST_CELL = 500
_LONGEST_PROBLEM = 2_000
_LONGEST_CHAT_NAME = 100
_LONGEST_CHAT_PART = 250


def by_section(changes: Sequence[News]) -> dict[str, list[News]]:
    """By title, with critical findings first."""
    sections: dict[str, list[News]] = {title: [] for title in SECTIONS.values()}
    for change in sorted(changes, key=lambda change: change.severity != "critical"):
        began_to_fail = change.kind == "build" and change.change in ("new", "reopened")
        sections[SECTIONS["failing" if began_to_fail else change.change]].append(change)
    return {title: rows for title, rows in sections.items() if rows}


def headline(changes: Sequence[News]) -> str:
    counts = [
        title.lower() if title in (SECTIONS["uncompared"], SECTIONS["untimed"]) else f"{title.lower()}: {len(rows):,}"
        for title, rows in by_section(changes).items()
    ]
    return "; ".join(counts).capitalize() or "Nothing new"


def report_blocks(changes: Sequence[News]) -> list[Block]:
    blocks: list[Block] = [Heading("ptxwatch nightly"), Paragraph(f"{headline(changes)}.")]
    for title, section in by_section(changes).items():
        if section[0].change in _OF_THE_NIGHT:
            problems = [_cut(change.summary, _LONGEST_PROBLEM) for change in section]
            shown = _count_fitting((table_row([text]) for text in problems), _MOST_BYTES_IN_A_SECTION)
            body = ItemList("", [Item(text) for text in problems[:shown]])
        else:
            rows = [_cells(change) for change in section]
            shown = _count_fitting(map(table_row, rows), _MOST_BYTES_IN_A_SECTION)
            body = Table("", ["id", "severity", "case or kernel", "change", "archs", "state"], rows[:shown])
        blocks += [Heading(title, 3), body]
        if shown < len(section):
            blocks.append(Paragraph(f"{len(section) - shown:,} more are left out here. The JSON report has them all."))
    return [*blocks, *_investigations(changes)]


def _investigations(changes: Sequence[News]) -> list[Block]:
    investigated = [change for change in changes if change.investigation]
    answers = [[_cut(line, _LONGEST_CELL) for line in change.investigation or ()] for change in investigated]
    shown = _count_fitting(map(table_row, answers), _MOST_BYTES_IN_A_SECTION)
    lists = [
        ItemList(f"{change.id} {_cut(change.subject_label, _LONGEST_CHAT_NAME)}", [Item(line) for line in lines])
        for change, lines in zip(investigated[:shown], answers, strict=False)
    ]
    return [Heading("What the investigations found", 3), *lists] if lists else []


def chat_lines(changes: Sequence[News], most_bytes: int, escape: Callable[[str], str] = str) -> list[str]:
    """The headline and a line for each change. Investigations get the room that those leave."""
    first = f"ptxwatch nightly. {headline(changes)}."
    ordered = [change for rows in by_section(changes).values() for change in rows]
    # Work that could not be done on several nights is one line.
    answers = {f"• {escape(_chat_line(change))}": change.investigation or () for change in ordered}
    room = most_bytes - len(first) - len("\nand 1,000,000 more changes\n")
    shown = _count_fitting(answers, room)
    if shown < len(answers):
        return [first, *list(answers)[:shown], f"and {counted(len(answers) - shown, 'more change')}"]
    room -= sum(map(_size, answers))
    lines = [first]
    for line, answer in answers.items():
        # The first sentence, of the confirmation, repeats the change.
        details = [f"    {escape(_cut(sentence, _LONGEST_CHAT_PART))}" for sentence in answer[1:] or answer]
        details = details[: _count_fitting(details, room)]
        room -= sum(map(_size, details))
        lines += [line, *details]
    return lines


def _chat_line(change: News) -> str:
    if change.change in _OF_THE_NIGHT:
        return _cut(change.summary, 2 * _LONGEST_CHAT_PART)
    label = " ".join(filter(None, [change.change, change.severity, change.id]))
    return f"{label}: {_cut(change.subject_label, _LONGEST_CHAT_NAME)}: {_story(change, _LONGEST_CHAT_PART)}"


def _cells(change: News) -> list[str | None]:
    state = f"{change.state} (bug {change.bug})" if change.bug else change.state
    subject, archs = _cut(change.subject_label, _LONGEST_CELL), ", ".join(change.archs or ())
    return [change.id, change.severity, subject, _story(change, _LONGEST_CELL), archs, state]


def _story(change: News, longest_part: int) -> str:
    """Each part is cut by itself, so that a long summary does not push the error out."""
    if change.change == "worse":
        return f"{_cut(change.why or '', longest_part)} (began in {change.title_of(change.first_bad)})"
    fixed = change.fixed_in and f"fixed in {change.title_of(change.fixed_in)}"
    return "; ".join(_cut(part, longest_part) for part in (change.summary, change.why, fixed) if part)


def _cut(text: str, most: int) -> str:
    return clip(one_line(text), most)


def _count_fitting(lines: Iterable[str], most_bytes: int) -> int:
    return sum(total <= most_bytes for total in accumulate(map(_size, lines)))


def _size(line: str) -> int:
    return len(line.encode()) + 1
