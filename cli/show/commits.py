"""Prints a kernel's history over commits."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from ...analysis.findings.wording import gap_reason, subject_label
from ...common.text import percent
from ...db.metrics import TITLES
from ..grids import say, toolkit_heading
from ..output import notice, print_table

if TYPE_CHECKING:
    from ...analysis.kernels.show import Cell

_LONGEST_SUBJECT = 50


def print_commits(rows: Sequence["Cell"], metrics: Sequence[str], every_toolkit: bool, everything: bool) -> None:
    if not rows:
        notice("No commit is recorded for it. `ptxwatch run` records one when the case's files are in a repository.")
        return
    say(subject_label(rows[0]))
    series = [list(group) for _, group in groupby(rows, key=lambda row: (row["toolkit_label"], row["arch"]))]
    fullest = max(reversed(series), key=lambda one: sum(not row["gap"] for row in one))[0]["toolkit_label"]
    shown = [one for one in series if every_toolkit or one[0]["toolkit_label"] == fullest]
    metrics = metrics or ["registers", "stack", "spill_stores", "occupancy"]
    for one in shown:
        print_table(
            ["commit", "date", "subject", "revision", *(TITLES[name].partition(",")[0] for name in metrics), "change"],
            (_line(row, metrics, more) for row, more in _runs(one, everything)),
            f"\nUnder {toolkit_heading(one[0])} on {one[0]['arch']}",
        )
    if len(shown) < len(series):
        say("\nOther toolkits have figures too: choose with --toolkit.")


def _runs(rows: Sequence["Cell"], everything: bool) -> list[tuple["Cell", int]]:
    """The first of each run of commits that share a revision, and how many follow it."""
    groups = (list(group) for _, group in groupby(rows, key=lambda row: (row["revision"], row["dirty"])))
    return [(row, 0) for row in rows] if everything else [(group[0], len(group) - 1) for group in groups]


def _line(row: "Cell", metrics: Sequence[str], more: int) -> list[object]:
    from ...db.commits import commit_label

    commit = commit_label(row["commit"], row["dirty"]) + (f" and {more:,} more" if more else "")
    subject = row["subject"] if len(row["subject"]) <= _LONGEST_SUBJECT else row["subject"][:_LONGEST_SUBJECT] + "..."
    figures = [percent(row[name]) if name == "occupancy" and row[name] is not None else row[name] for name in metrics]
    change = gap_reason(row) if row["gap"] else ": ".join(filter(None, (row["severity"], row["change"])))
    return [commit, row["time"][:10], subject, row["revision"][:8], *figures, change]
