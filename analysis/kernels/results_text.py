"""How stored results read: a table for each revision of each case."""

from collections import defaultdict
from collections.abc import Iterable

from ...common.blocks import Block, Table
from ..findings.wording import case_label
from .grid_text import Footnotes, figure, toolkit_heading
from .show import Cell

_FIGURES = {
    "regs": "registers",
    "stack": "stack",
    "spill st": "spill_stores",
    "spill ld": "spill_loads",
    "smem": "smem",
    "occupancy": "occupancy",
}


def results_blocks(results: Iterable[Cell]) -> list[Block]:
    by_revision: dict[str, list[Cell]] = defaultdict(list)
    for result in results:
        by_revision[_title(result)].append(result)
    blocks: list[Block] = []
    for title, group in by_revision.items():
        footnotes = Footnotes()
        rows = [_row(result, footnotes) for result in group]
        blocks += [Table(title, ["kernel", "toolkit", "arch", *_FIGURES], rows), *footnotes.blocks()]
    return blocks


def _title(result: Cell) -> str:
    if result["current"]:
        return case_label(result)
    return f"{case_label(result)}  (revision {result['revision']}, not the present source)"


def _row(result: Cell, footnotes: Footnotes) -> list[object]:
    name = result["kernel"] or "(no kernels)"
    if result["status"] != "ok" or result["reason"]:
        mark = footnotes.mark(": ".join(filter(None, (result["status"], result["reason"]))))
        name = f"{result['kernel'] or result['status']} {mark}"
    return [name, toolkit_heading(result), result["arch"], *(figure(result, metric) for metric in _FIGURES.values())]
