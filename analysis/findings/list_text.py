"""How several findings read together, and one finding's triage history."""

from collections.abc import Iterable

from ...common.blocks import Item, ItemList, Table
from ...db.finding_record import Finding
from .triage_history import HistoryEvent
from .wording import archs_label, remarks, standing


def findings_list(findings: Iterable[Finding], title: str = "") -> ItemList:
    """For a terminal, which is too narrow for the table."""
    items = []
    for finding in findings:
        text = f"{finding.severity}  {finding.subject_label}  [{finding.state}]"
        where = "; ".join([f"on {archs_label(finding)}", standing(finding), *remarks(finding)])
        items.append(Item(text, [finding.summary, where], label=finding.id))
    return ItemList(title, items)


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
    return "No findings." if everything else "No major or critical findings. `ptxwatch findings --all` lists the rest."


def history_table(history: Iterable[HistoryEvent]) -> Table:
    rows = []
    for event in history:
        minute = event.time[:16].replace("T", " ")
        rows.append([minute, event.author or f"({event.by})", event.state, event.bug, event.note])
    return Table("", ["time (UTC)", "by", "state", "bug", "note"], rows)
