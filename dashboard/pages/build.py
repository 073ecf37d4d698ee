"""One build: how it ended, its command, its raw log and its kernels."""

from collections.abc import Mapping
from typing import Any

from dash import html

from ...analysis.findings.wording import case_label
from ...common.blocks import Listing
from ...common.compilers import toolkit_title
from ...common.errors import InputError
from ...db import run_grid
from ...db.builds import load_log
from ...db.metrics import METRICS
from ...db.results import SHORT_HASH
from ...db.toolkits import load_toolkits
from .. import links
from .. import widgets as ui
from ..page import Page, Params, View

_FIGURES = ("registers", "stack", "spill_stores", "spill_loads", "smem", "code_size")


class Query(Params, frozen=True):
    id: int


def render(view: View[Query]) -> list[Any]:
    build = run_grid.load_build_row(view.connection, view.params.id)
    if build is None:
        raise InputError(f"there is no build {view.params.id} in this database.")
    toolkit = load_toolkits(view.connection)[build["toolkit_id"]]
    seconds, memory = build["compile_seconds"], build["peak_memory"]
    facts = [
        ("Compiler", toolkit_title(toolkit.version, toolkit.compiler)),
        ("Host compiler", build["host_compiler"] or toolkit.host_compiler),
        ("C++ standard", build["std"]),
        ("Revision", ui.name(build["revision"][:SHORT_HASH])),
        ("Origin", "an earlier build of the same preprocessed text" if build["reused"] else build["origin"]),
        ("Run", ui.link(f"Run {build['run_id']}", links.runs(build["run_id"]))),
        ("Compile time", None if seconds is None else f"{seconds:,.2f} s"),
        ("Peak memory", None if memory is None else f"{memory / 2**20:,.0f} MiB"),
    ]
    reason = build["reason"] and ui.clip(build["reason"], 2000)
    again = "A limit stopped it beside other builds. The next run repeats it alone." if build["provisional"] else None
    return [
        ui.heading(
            ui.name(case_label(build)),
            [ui.badge(build["status"]), f" under {toolkit.title} on {build['arch']}"],
        ),
        *(ui.note(text, warning=build["status"] != "unsupported") for text in (reason, again) if text),
        ui.columns(
            ui.card(None, *command_and_log(view, build["id"], build)), ui.card(None, ui.facts(facts)), aside=True
        ),
        _kernels(view, build, toolkit.label) if build["kernel_count"] else None,
    ]


def command_and_log(view: View[Any], build_id: int, build: Mapping[str, Any]) -> list[Any]:
    """`build` has its `command` and `origin`."""
    if build["origin"] == "imported":
        return [ui.muted("These figures were imported. The file that they came from is not kept.")]
    log, command = load_log(view.connection, build_id), build["command"]
    if log is None:
        missing = "No compiler was started." if command is None else "No log is stored: it may have been pruned."
    else:
        missing = "The compiler printed nothing."
    return [
        html.Div(ui.listing(view, "command.txt", Listing("Command", command)), className="command")
        if command
        else None,
        ui.listing(view, "log.txt", Listing("Raw log", log, "log")) if log else ui.muted(missing),
    ]


def _kernels(view: View[Query], build: Mapping[str, Any], toolkit: str) -> Any:
    def rows(window: ui.Window) -> list[Any]:
        order = window.sort or "kernel", window.descending
        return run_grid.build_kernels(view.connection, build["id"], *order, window.offset, window.limit)

    def kernel(row: Mapping[str, Any]) -> Any:
        where = {"arch": build["arch"], "toolkit": toolkit, "revision": build["revision"][:SHORT_HASH]}
        return ui.link(ui.name(row["kernel"]), links.kernel(row["history"], build["variant"], **where), "row-link")

    columns = [ui.Column(name, METRICS[name].label.capitalize(), numeric=True) for name in _FIGURES]
    columns.insert(0, ui.Column("kernel", "Kernel", kernel, class_name="wide"))
    table = ui.table(view, "kernels", columns, rows, build["kernel_count"], csv_columns=("kernel", *METRICS))
    return ui.card("Kernels", table, about="Sizes are in bytes.")


PAGE = Page("/build", "Build", Query, render, in_menu=False)
