"""Kernels: a search over all of them."""

from collections import defaultdict
from typing import Any

from ....analysis.kernels.history_queries import count_kernels, kernel_index
from ....common.text import counted
from ....db.cases import case_locations, load_cases
from ... import links
from ... import widgets as ui
from ...page import Page, Params, View
from ...widgets.tables import Row


class Query(Params, frozen=True):
    q: str = ""
    case: str = ""


def render(view: View[Query]) -> list[Any]:
    wanted = view.params.q, view.params.case
    total = count_kernels(view.connection, *wanted)

    def rows(window: ui.Window) -> list[Any]:
        return kernel_index(view.connection, *wanted, window.offset, window.limit)

    def kernel(row: Row) -> Any:
        name = ui.link(ui.name(row["kernel"]), links.kernel(row["history"]), "row-link")
        return name if row["current"] else [name, " ", ui.badge("gone", "in no build of the present source")]

    def findings(row: Row) -> Any:
        return ui.badge("major", f"{row['open']} open") if row["open"] else ""

    columns = [
        ui.Column("case", "Case", lambda row: ui.name(row["case"]), sortable=False),
        ui.Column("kernel", "Kernel", kernel, sortable=False, class_name="wide"),
        ui.Column("module", "Module", lambda row: ui.name(row["module"], 60), sortable=False, class_name="optional"),
        ui.Column("open", "Findings", findings, sortable=False),
    ]
    controls = ui.controls(
        ui.search(view, "q", "Search", "Case, variant, module or kernel"),
        ui.select(view, "case", "Case", sorted(case_locations(view.connection)), blank="All"),
    )
    variants: dict[str, str] = defaultdict(str)
    if view.published:
        for case in load_cases(view.connection):
            variants[case.name] += f" {case.name}:{case.variant}"

    def searched(row: Row) -> str:
        return f"{ui.clip(row['kernel'], 160)} {row['module']}{variants[row['case']]}"

    table = ui.table(view, "kernels", columns, rows, total, searched=searched)
    return [ui.heading("Kernels", counted(total, "kernel")), ui.card(None, controls, table)]


PAGE = Page("/kernels", "Kernels", Query, render)
