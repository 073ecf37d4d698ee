"""A kernel's occupancy at each block size."""

from collections.abc import Mapping
from typing import Any

from ...analysis.rules.arch_limits import WARP_SIZE
from ...analysis.rules.occupancy import Demand, Occupancy, occupancy
from ...common.arch import MAX_BLOCK_SIZE
from ...common.text import counted, percent
from ..theme import GREY, series_style
from .parts import Figure, axis, figure, hover, label


def occupancy_figure(
    arch: str, demands: Mapping[str, Demand], block_size: int | None, was_seen: bool = False
) -> Figure:
    """A curve for each toolkit that `demands` names. `block_size` is the one that was declared, or seen."""
    own = (size for demand in demands.values() for size in (demand.max_threads, demand.required_threads, block_size))
    sizes = sorted({*range(WARP_SIZE, MAX_BLOCK_SIZE + 1, WARP_SIZE), *filter(None, own)})
    traces = []
    for index, (name, demand) in enumerate(demands.items()):
        fits = [fit for size in sizes if (fit := occupancy(arch, demand, size))]
        colour, shape = series_style(index)
        traces.append(
            {"type": "scatter", "mode": "lines+markers", "hoverinfo": "text", "cliponaxis": False}
            | {"name": f"{label(name)}: {counted(demand.registers, 'register')}"}
            | {"x": [fit.block_size for fit in fits], "y": [fit.occupancy for fit in fits]}
            | {"hovertext": [_text(name, fit) for fit in fits]}
            | {"line": {"color": colour, "width": 1.6, "dash": "dot" if index else "solid"}}
            | {"marker": {"color": colour, "size": 5, "symbol": shape}}
        )
    declared: dict[str, Any] = {}
    if block_size:
        line = {"type": "line", "x0": block_size, "x1": block_size, "yref": "paper", "y0": 0, "y1": 1}
        text = "seen" if was_seen else "declared"
        note = {"x": block_size, "yref": "paper", "y": 1, "yanchor": "top", "text": text, "showarrow": False}
        declared["shapes"] = [line | {"line": {"color": GREY, "width": 1, "dash": "dash"}}]
        declared["annotations"] = [note | {"xanchor": "right" if block_size > MAX_BLOCK_SIZE / 2 else "left"}]
    return figure(
        traces,
        280,
        xaxis=axis("threads per block", range=[0, MAX_BLOCK_SIZE + 24], dtick=128, showgrid=False),
        yaxis=axis("occupancy", range=[-0.04, 1.12], tickformat=".0%", dtick=0.25),
        showlegend=True,
        **declared,
    )


def _text(name: str, fit: Occupancy) -> str:
    what = f"{percent(fit.occupancy)}: {counted(fit.blocks_per_sm, 'block')} per SM"
    title = f"{name}, {fit.block_size} threads"
    return hover(title, what if fit.blocks_per_sm else "cannot launch", f"limited by {fit.limiter}")
