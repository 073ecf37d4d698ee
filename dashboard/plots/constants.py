"""Constant memory by toolkit: modules or symbols stacked against the limit."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from ...analysis.kernels.constants.budget import Budget, Share
from ...db.metrics import CONSTANT_LIMIT
from ..theme import GREY, PALETTE, WORSE
from .parts import Figure, axis, figure, hover, key, label, places_axis

Split = Literal["module", "symbol"]

_MOST_NAMED = len(PALETTE) - 1
_REST = "all others"


def constants_figure(budgets: Sequence[Budget], split: Split) -> Figure:
    """`budgets` are of one case on one arch, a toolkit each."""
    parts = [_parts(budget, split) for budget in budgets]
    named = [name for name, _ in sum(parts, Counter()).most_common(_MOST_NAMED)]
    traces: list[dict[str, Any]] = []
    for index, name in enumerate([*named, None]):
        sizes = [part[name] if name else sum(n for other, n in part.items() if other not in named) for part in parts]
        if any(sizes):
            texts = [
                hover(name or _REST, f"{n:,} bytes under {b.toolkit_title}")
                for n, b in zip(sizes, budgets, strict=True)
            ]
            traces.append(
                {"type": "bar", "name": label(name or _REST, 32), "hoverinfo": "text", "hovertext": texts}
                | {"x": list(range(len(budgets))), "y": [size or None for size in sizes], "width": 0.62}
                | {"marker": {"color": PALETTE[index] if name else GREY, "line": {"width": 0.5, "color": "#fff"}}}
            )
    totals = [part.total() for part in parts]
    top = max(CONSTANT_LIMIT, *totals, *(budget.linked_bytes or 0 for budget in budgets)) * 1.2
    limit = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": CONSTANT_LIMIT, "y1": CONSTANT_LIMIT}
    ticks = list(range(0, int(top), 16_384 * (1 + int(top) // (3 * CONSTANT_LIMIT))))
    return figure(
        [*traces, *_linked(budgets), *_troubles(budgets, top * 0.97)],
        380,
        barmode="stack",
        margin={"r": 36},
        legend={"traceorder": "normal"},
        xaxis=places_axis([budget.toolkit_title for budget in budgets]),
        yaxis=axis("bytes", range=[0, top], tickvals=ticks, tickformat=",d"),
        shapes=[limit | {"line": {"color": WORSE, "width": 1.5, "dash": "dash"}}],
        annotations=[
            {"xref": "paper", "x": 1, "y": CONSTANT_LIMIT, "xanchor": "left", "text": "limit", "showarrow": False}
            | {"font": {"color": WORSE}},
            *_headrooms(budgets, totals),
        ],
        showlegend=True,
    )


def _counted_modules(budget: Budget) -> Sequence[Share]:
    """Modules that are not linked each have the whole limit, so only the fullest is held against it."""
    if budget.separate or not budget.modules:
        return budget.modules
    return [max(budget.modules, key=lambda share: share.bytes or 0)]


def _parts(budget: Budget, split: Split) -> Counter[str]:
    parts: Counter[str] = Counter()
    for share in _counted_modules(budget):
        if split == "module":
            parts[share.module] += share.bytes or 0
            continue
        for symbol in share.symbols:
            parts[f"{symbol.name} (library)" if symbol.from_library else symbol.name] += symbol.bytes
        parts["(in no symbol)"] += share.unnamed_bytes or 0
    return +parts


def _linked(budgets: Sequence[Budget]) -> list[dict[str, Any]]:
    """The linker may pad, merge or drop, so its total is not the height of the stack."""
    found = {place: budget for place, budget in enumerate(budgets) if budget.linked_bytes is not None}
    texts = [
        hover(b.toolkit_title, f"linked: {b.linked_bytes:,} bytes", _room(b.headroom or 0)) for b in found.values()
    ]
    points = {"x": list(found), "y": [budget.linked_bytes for budget in found.values()], "hovertext": texts}
    return [key("linker's total", "diamond-open") | points | {"hoverinfo": "text"}] if found else []


def _troubles(budgets: Sequence[Budget], height: float) -> list[dict[str, Any]]:
    found = {place: budget for place, budget in enumerate(budgets) if budget.status != "ok"}
    texts = [hover(f"{budget.toolkit_title}: {budget.status}", budget.reason) for budget in found.values()]
    points = {"x": list(found), "y": [height] * len(found), "hovertext": texts}
    return [key("does not build", "x-thin", WORSE) | points | {"hoverinfo": "text"}] if found else []


def _headrooms(budgets: Sequence[Budget], totals: Sequence[int]) -> list[dict[str, Any]]:
    """Near the limit the bars look alike, and a few bytes decide. Each is written where it differs from the last."""
    notes, last = [], None
    for place, (budget, total) in enumerate(zip(budgets, totals, strict=True)):
        if (room := budget.headroom) is not None and room != last:
            text, height = f"{abs(room):,} {'over' if room < 0 else 'left'}", max(total, budget.linked_bytes or 0)
            notes.append({"x": place, "y": height, "yshift": 14, "text": text, "showarrow": False})
            last = room
    return notes


def _room(headroom: int) -> str:
    return f"{abs(headroom):,} bytes {'over the limit' if headroom < 0 else 'left'}"
