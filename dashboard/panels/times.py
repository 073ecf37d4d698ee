"""What was measured of a kernel on a GPU, and what is kept of its former findings."""

from typing import Any

from dash import html

from ...analysis.kernels.history import KernelHistory
from ...db.timings import find_revision_of_build
from ...evidence.investigate.left_behind import left_behind_blocks
from ...evidence.replay.series import time_series
from ..page import View
from ..plots.times import HEIGHT, times_figure
from ..widgets import blocks, card, graph

_ABOUT = "Medians, with the 10th to the 90th percentile. Only the points of one line were timed side by side."


def times_card(view: View[Any], kernel: KernelHistory) -> Any:
    """None where nothing was timed."""
    revision_id = find_revision_of_build(view.connection, kernel.grid.measured[0]["build"])
    series = time_series(view.connection, kernel.case.name, revision_id, kernel.history, kernel.findings)
    if not series:
        return None
    plot = graph(times_figure(series), "times", f"Measured run time of {kernel.kernel} over toolkits", HEIGHT)
    return card("Measured run time", plot, about=_ABOUT)


def left_behind_card(view: View[Any], kernel: KernelHistory) -> Any:
    if not (kept := left_behind_blocks(view.connection, kernel.case, kernel.history)):
        return None
    summary = html.Summary("Timings and reductions of findings that the figures no longer show")
    return card("Kept from former findings", html.Details([summary, blocks(view, "kept", kept)]))
