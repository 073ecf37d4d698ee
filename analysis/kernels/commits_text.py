"""How a kernel's history over commits reads."""

from collections.abc import Sequence
from itertools import groupby

from ...common.blocks import Block, Item, ItemList, Paragraph, Table
from ...common.text import clip
from ...db.commits import commit_label
from ...db.metrics import TITLES
from ..findings.wording import gap_reason, subject_label
from .grid_text import figure, toolkit_heading
from .show import Cell

NO_COMMITS = "No commit is recorded for it. `ptxwatch run` records one when the case's files are in a repository."

_USUAL_METRICS = ("registers", "stack", "spill_stores", "occupancy")
_LONGEST_SUBJECT = 80


def commits_blocks(
    rows: Sequence[Cell], metrics: Sequence[str], every_toolkit: bool, every_commit: bool
) -> list[Block]:
    all_series = [list(group) for _, group in groupby(rows, key=lambda row: (row["toolkit_label"], row["arch"]))]
    # Of toolkits that have figures for as many commits, max takes the first, which is the newest once reversed.
    fullest = max(reversed(all_series), key=lambda series: sum(not row["gap"] for row in series))
    shown = [
        series for series in all_series if every_toolkit or series[0]["toolkit_label"] == fullest[0]["toolkit_label"]
    ]
    blocks: list[Block] = [Paragraph(subject_label(rows[0]))]
    for series in shown:
        blocks += _series_blocks(series, metrics or _USUAL_METRICS, every_commit)
    if len(shown) < len(all_series):
        blocks.append(Paragraph("Other toolkits have figures too: choose with --toolkit."))
    return blocks


def _series_blocks(series: Sequence[Cell], metrics: Sequence[str], every_commit: bool) -> list[Block]:
    if every_commit:
        groups = [[row] for row in series]
    else:
        groups = [list(group) for _, group in groupby(series, key=lambda row: (row["revision"], row["dirty"]))]
    rows, items = [], []
    for first, *same_source in groups:
        commit = commit_label(first["commit"], first["dirty"])
        commits = f"{commit} and {len(same_source):,} more" if same_source else commit
        rows.append([commits, first["time"][:10], first["revision"][:8], *(figure(first, name) for name in metrics)])
        items.append(Item(clip(first["subject"], _LONGEST_SUBJECT), _change(first), label=commit))
    title = f"Under {toolkit_heading(series[0])} on {series[0]['arch']}"
    header = ["commit", "date", "revision", *(TITLES[name].partition(",")[0] for name in metrics)]
    return [Table(title, header, rows, key_columns=3), ItemList("", items)]


def _change(row: Cell) -> list[str]:
    text = gap_reason(row) if row["gap"] else ": ".join(filter(None, (row["severity"], row["change"])))
    return [text] if text else []
