"""Constant memory."""

from collections.abc import Sequence
from typing import Any

from dash import html

from ...analysis.kernels import listings
from ...analysis.kernels.constants.budget import Budget
from ...analysis.kernels.constants.stored import CaseBudgets, constant_budgets
from ...analysis.kernels.constants.text import case_sections, failing_toolkits, no_budget_sentence, room, tightest_of
from ...analysis.kernels.failures import present_failures
from ...common.arch import arch_order
from ...common.text import percent
from ...db.metrics import CONSTANT_LIMIT
from ...db.results import Selection
from .. import links
from .. import widgets as ui
from ..page import Page, Params, View
from ..pending import Answers, waiting
from ..plots.constants import Split, constants_figure
from ..widgets.tables import Row


class Query(Params, frozen=True):
    case: str = ""
    arch: str = ""
    by: Split | None = None


def render(view: View[Query]) -> list[Any]:
    top = ui.heading("Constant memory", f"What fills the {CONSTANT_LIMIT:,} bytes, and how much is left.")
    answers = Answers(view)
    rows = answers.get("constants", _tightest_first)
    name = view.params.case or (rows[0]["case"] if rows else None)
    if name is None:
        return [top, waiting("Adding up…") if rows is None else _nothing(view)]
    first_variant = listings.select(view.connection, [name]).case_ids[:1]
    found = constant_budgets(view.connection, Selection(first_variant))
    detail = (
        _case(view, first_variant, found[0], rows or [])
        if found
        else [ui.note(f"No toolkit has built {ui.clip(name, 200)}.")]
    )
    cases = ui.card(
        "Every case, where it has least room", waiting("Adding up…") if rows is None else _cases(view, rows)
    )
    return [top, answers.notice(), cases, *detail]


def _nothing(view: View[Query]) -> Any:
    failed = present_failures(view.connection).builds
    if not failed:
        return ui.empty("Nothing uses constant memory", no_budget_sentence(failed))
    return ui.empty(
        "No constant memory was measured", [no_budget_sentence(failed), " ", ui.link("See why.", links.runs())]
    )


def _tightest_first(connection: Any) -> list[dict[str, Any]]:
    tightest = [(each, tightest_of(each.budgets)) for each in constant_budgets(connection, Selection())]
    return [
        {"case": each.label, "toolkit": budget.toolkit_title, "archs": ", ".join(budget.archs), "used": _used(budget)}
        | {"library": budget.library_bytes, "headroom": budget.headroom, "failing": failing_toolkits(each.budgets)}
        for each, budget in sorted(tightest, key=lambda pair: room(pair[1]))
    ]


def _used(budget: Budget) -> int | None:
    is_unknown, left = room(budget)
    return None if is_unknown else CONSTANT_LIMIT - left


def _case(view: View[Query], case_ids: Sequence[int], found: CaseBudgets, rows: list[dict[str, Any]]) -> list[Any]:
    archs = sorted({arch for budget in found.budgets for arch in budget.archs}, key=arch_order)
    tightest = tightest_of(found.budgets)
    widest = max(tightest.archs, key=lambda arch: sum(arch in budget.archs for budget in found.budgets))
    arch = view.params.arch if view.params.arch in archs else widest
    budgets = constant_budgets(view.connection, Selection(case_ids, archs=[arch]))[0].budgets
    linked = any(budget.separate for budget in budgets)
    split: Split = view.params.by or ("module" if linked else "symbol")
    controls = [
        ui.select(view, "case", "Case", [row["case"] for row in rows], found.label),
        ui.select(view, "arch", "Arch", archs, arch),
        ui.select(view, "by", "Split by", ["module", "symbol"], split),
    ]
    about = "The modules are linked, and share one limit." if linked else None
    if not linked and any(len(budget.modules) > 1 for budget in budgets):
        about = "The modules are not linked, so each has the whole limit. A bar is the fullest one."
    plot = ui.graph(constants_figure(budgets, split), "constants", f"Constant memory of {found.label} on {arch}", 380)
    return [
        ui.card(ui.name(found.label), plot, actions=controls, about=about),
        ui.card(None, ui.blocks(view, "budget", case_sections(found.label, budgets))),
    ]


def _cases(view: View[Query], rows: list[dict[str, Any]]) -> Any:
    def meter(row: Row) -> Any:
        if row["used"] is None:
            return None
        share = row["used"] / CONSTANT_LIMIT
        filled = html.Span(style={"width": f"{min(share, 1):.1%}"})
        bar = html.Span(filled, className="meter full" if share > 0.9 else "meter")
        return html.Span([bar, percent(share)], className="nowrap")

    def case(row: Row) -> Any:
        return ui.link(ui.name(row["case"]), view.url(case=row["case"], arch=None, by=None), "row-link")

    columns = [
        ui.Column("case", "Case", case),
        ui.Column("used", "Used", meter),
        ui.Column("headroom", "Bytes left", numeric=True),
        ui.Column("library", "From libraries", numeric=True, class_name="optional"),
        ui.Column("toolkit", "Under", sortable=False),
        ui.Column("archs", "On", sortable=False, class_name="optional"),
        ui.Column("failing", "Does not build under", sortable=False),
    ]
    return ui.table(view, "cases", columns, rows, page_size=5, nothing="No case uses constant memory.")


PAGE = Page("/constants", "Constants", Query, render)
