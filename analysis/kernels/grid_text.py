"""How figures by toolkit read: a kernel's, a case's, and every stack frame. A gap gets a footnote with its reason."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ...common.blocks import Block, Paragraph, Table
from ...common.compilers import toolkit_title
from ...common.text import percent
from ...db.metrics import BUILD_TITLES, METRICS, TITLES
from ...db.results import shown_figures
from ..findings.wording import case_label, gap_reason
from .lines_text import blocks_text, next_step_text
from .show import Cell, Grid

_SHOWN_UNLESS_ZERO = ("stack", "spill_stores", "callee_stack", "callee_spill_stores")


class Footnotes:
    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def mark(self, text: str) -> str:
        return self._marks.setdefault(text, f"[{len(self._marks) + 1}]")

    def blocks(self) -> list[Paragraph]:
        return [Paragraph(f"{mark} {text}") for text, mark in self._marks.items()]


def toolkit_heading(cell: Cell) -> str:
    return toolkit_title(cell["toolkit_label"], cell["compiler"], brief=True)


def figure(cell: Cell, metric: str) -> int | str | None:
    value = cell[metric]
    if metric.endswith("_seconds") and value is not None:
        return f"{value:,.1f}"
    return percent(value) if metric == "occupancy" and value is not None else value


def _title(metric: str) -> str:
    title = (TITLES | BUILD_TITLES)[metric]
    return title[0].upper() + title[1:]


def kernel_blocks(grid: Grid, focus: Cell, metrics: Sequence[str], variants: int) -> list[Block]:
    """`variants` is how many the case has."""
    footnotes = Footnotes()
    name = _kernel_name(focus, focus["paired"], footnotes)
    blocks: list[Block] = [Paragraph(f"{case_label(focus)} / {name}{_earlier_revision([focus])}")]
    if variants > 1:
        blocks.append(Paragraph(f"The case has {variants} variants: `ptxwatch show {focus['case']}/` compares them."))
    for metric in metrics or _usual_metrics(grid):
        text_of = partial(_marked_figure, metric=metric, footnotes=footnotes)
        entries = [
            ((toolkit_heading(cell),), cell["arch"], _text_or_gap(cell, text_of, footnotes)) for cell in grid.cells
        ]
        blocks.append(_pivot(_title(metric), ["toolkit"], entries))
    return [*blocks, *footnotes.blocks(), _occupancy_table(grid, focus)]


def case_blocks(grid: Grid, metrics: Sequence[str]) -> list[Block]:
    footnotes, paired = Footnotes(), _paired_histories(grid)
    blocks: list[Block] = [Paragraph(grid.cells[0]["case"] + _earlier_revision(grid.measured))]
    cells = sorted(grid.cells, key=lambda cell: (grid.archs.index(cell["arch"]), cell["kernel"] or ""))
    for metric in metrics or _usual_metrics(grid):
        text_of = partial(_marked_figure, metric=metric, footnotes=footnotes)
        entries = []
        for cell in cells:
            keys = cell["arch"], _kernel_name(cell, cell["history"] in paired, footnotes), cell["variant"]
            entries.append((keys, toolkit_heading(cell), _text_or_gap(cell, text_of, footnotes)))
        blocks.append(_pivot(_title(metric), ["arch", "kernel", "variant"], entries))
    return [*blocks, *footnotes.blocks()]


def stacks_blocks(grid: Grid) -> list[Block]:
    footnotes, paired = Footnotes(), _paired_histories(grid)
    entries = []
    for cell in grid.cells:
        keys = case_label(cell), _kernel_name(cell, cell["history"] in paired, footnotes), cell["arch"]
        entries.append((keys, toolkit_heading(cell), _text_or_gap(cell, _stack_text, footnotes)))
    title = "Stack per thread with callees, in bytes (s: with spills; +: at least, as under recursion)"
    return [_pivot(title, ["case", "kernel", "arch"], entries), *footnotes.blocks()]


def build_sentence(cell: Cell) -> str:
    names = ["registers", "stack", "spill_stores", "spill_loads"]
    names += [name for name in ("callee_stack", "callee_spill_stores", "callee_spill_loads") if cell[name]]
    figures = []
    for name in names:
        value = "unknown" if cell[name] is None else f"{cell[name]:,} {METRICS[name].unit}".strip()
        figures.append(f"{METRICS[name].label} {value}")
    return f"Under {toolkit_heading(cell)} on {cell['arch']}: {', '.join(figures)}"


def _pivot(title: str, key_header: Sequence[str], entries: Iterable[tuple[tuple[str, ...], str, object]]) -> Table:
    """An entry is the keys of its row, the name of its column, and its text."""
    rows: dict[tuple[str, ...], dict[str, object]] = {}
    for keys, column, text in entries:
        rows.setdefault(keys, {})[column] = text
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [[*keys, *map(row.get, columns)] for keys, row in rows.items()]
    return Table(title, [*key_header, *columns], lines, key_columns=len(key_header))


def _occupancy_table(grid: Grid, focus: Cell) -> Table:
    header = ["arch", "registers", "occupancy", "blocks per SM", "limiter", "largest block", "next step"]
    rows = [
        [
            cell["arch"],
            cell["registers"],
            figure(cell, "occupancy"),
            blocks_text(cell),
            cell["limiter"],
            cell["max_block_size"],
            next_step_text(cell),
        ]
        for cell in grid.measured
        if cell["toolkit_label"] == focus["toolkit_label"]
    ]
    return Table(f"Occupancy under {toolkit_heading(focus)}", header, rows)


def _usual_metrics(grid: Grid) -> list[str]:
    return ["registers", *(name for name in _SHOWN_UNLESS_ZERO if any(cell[name] for cell in grid.measured))]


def _paired_histories(grid: Grid) -> set[str]:
    return {cell["history"] for cell in grid.measured if cell["paired"]}


def _earlier_revision(cells: Iterable[Cell]) -> str:
    for cell in cells:
        if not cell["current"]:
            return f"  (revision {cell['revision']}, not the present source)"
    return ""


def _kernel_name(cell: Cell, paired: bool, footnotes: Footnotes) -> str:
    name = cell["kernel"] or "(no kernels)"
    return f"{name} {footnotes.mark('paired: the library renamed this kernel between toolkits')}" if paired else name


def _text_or_gap(cell: Cell, text_of: Callable[[Cell], object], footnotes: Footnotes) -> object:
    text = None if cell["gap"] else text_of(cell)
    return footnotes.mark(gap_reason(cell)) if text is None else text


def _marked_figure(cell: Cell, metric: str, footnotes: Footnotes) -> object:
    value = figure(cell, metric)
    if value is not None and cell["origin"] == "imported":
        return f"{footnotes.mark('imported')} {value}"
    return value


def _stack_text(cell: Cell) -> str | None:
    figures = shown_figures(cell)
    if figures.total_stack is None:
        return None
    at_least = "+" if figures.cumulative_stack is None else ""
    spills = "s" if figures.total_spill_stores else ""
    return f"{figures.total_stack}{at_least}{spills}"
