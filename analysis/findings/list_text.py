"""How several findings read together, and one finding's triage history."""

from collections.abc import Iterable, Sequence

from ...common.blocks import Block, Item, ItemList, Paragraph, Table
from ...common.text import counted
from ...db.finding_record import Finding
from .triage_history import HistoryEvent
from .wording import archs_label, remarks, standing

_NOT_COVERED = "Only device code is judged, and run time only after a replay."
_MOST_UNSETTLED = 5


def findings_list(findings: Iterable[Finding], title: str = "") -> ItemList:
    """For a terminal, which is too narrow for the table."""
    items = []
    for finding in findings:
        text = f"{finding.severity}  {finding.subject_label}  [{finding.state}]"
        items.append(Item(text, [finding.summary, where_it_stands(finding)], label=finding.id))
    return ItemList(title, items)


def where_it_stands(finding: Finding) -> str:
    return "; ".join([f"on {archs_label(finding)}", standing(finding), *remarks(finding)])


def findings_table(findings: Iterable[Finding]) -> Table:
    rows = [
        [
            finding.id,
            finding.severity,
            finding.subject_label,
            "; ".join([finding.summary, *remarks(finding)]),
            archs_label(finding),
            standing(finding),
            finding.state,
        ]
        for finding in findings
    ]
    return Table("", ["id", "severity", "kernel", "change", "archs", "today", "state"], rows)


def no_findings_sentence(everything: bool) -> str:
    if everything:
        return f"No findings. {_NOT_COVERED}"
    return f"No major or critical findings. {_NOT_COVERED} `ptxwatch findings --all` lists the rest."


def clear_experiment_sentence() -> str:
    return f"The experiment has no major or critical findings. {_NOT_COVERED}"


def block_size_blocks(findings: Sequence[Finding]) -> list[Block]:
    """Of the minor findings that would be major at some usual block size."""
    if not findings:
        return []
    title = f"Not settled, as the block size is not known ({counted(len(findings), 'finding')})"
    rest = len(findings) - _MOST_UNSETTLED
    more = f"`ptxwatch findings --all` lists {rest:,} more. " if rest > 0 else ""
    advice = f"{more}To settle this, give --block-size, or `block_size` in ptxwatch.toml."
    return [findings_list(findings[:_MOST_UNSETTLED], title), Paragraph(advice)]


def history_table(history: Iterable[HistoryEvent]) -> Table:
    rows = []
    for event in history:
        minute = event.time[:16].replace("T", " ")
        rows.append([minute, event.author or f"({event.by})", event.state, event.bug, event.note])
    return Table("", ["time (UTC)", "by", "state", "bug", "note"], rows)
