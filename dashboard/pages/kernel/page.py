"""One kernel: its figures over toolkits and over revisions, and one of its builds up close."""

from collections.abc import Iterator
from typing import Any

from dash import html

from ....analysis.findings.tables import as_on_arch
from ....analysis.findings.wording import byline, case_label
from ....analysis.kernels.history import KernelHistory, RevisionHistory, kernel_history, points_on, revision_history
from ....analysis.kernels.show import Cell
from ....common.errors import unknown
from ....db.finding_record import Finding
from ....db.metrics import TITLES
from ....db.toolkits import StoredToolkit
from ... import links
from ... import widgets as ui
from ...page import Page, Params, View
from ...panels.times import left_behind_card, times_card
from ...plots.history import history_figure, revisions_figure
from .build import build_cards
from .diff import diff_card
from .figures import figures_card


class Query(Params, frozen=True):
    history: str
    variant: str | None = None
    revision: str | None = None
    metric: str = ""
    arch: str = ""
    toolkit: str = ""
    overlay: bool = False
    against: int | None = None


def render(view: View[Query]) -> list[Any]:
    params = view.params
    kernel = kernel_history(view.connection, params.history, params.variant, params.revision, overlay=params.overlay)
    metric = params.metric or kernel.leading_metric
    if metric not in TITLES:
        raise unknown("metric", metric[:80], TITLES)
    arch = params.arch if params.arch in kernel.grid.archs else kernel.leading_arch
    toolkit = _named(kernel, params.toolkit)
    cells = {cell["toolkit_label"]: cell for cell in kernel.cells if cell["arch"] == arch}
    focus = cells[toolkit.label] if toolkit else kernel.newest(arch) or list(cells.values())[-1]
    missing = [ui.clip(params.arch, 80)] if params.arch not in ("", arch) else []
    if params.toolkit and not toolkit:
        missing.append(ui.clip(params.toolkit, 80))
    if view.published:
        top = [_heading(kernel), _findings(kernel, arch), times_card(view, kernel)]
        return [*top, *_every_choice(view, kernel, metric, arch)]
    points = points_on(view.connection, kernel, arch)
    toolkit = next(each for each in kernel.grid.toolkits if each.label == focus["toolkit_label"])
    revisions = revision_history(view.connection, kernel, toolkit)
    return [
        _heading(kernel),
        ui.note(f"This kernel has no builds for {' or '.join(missing)}.", warning=True) if missing else None,
        _earlier_revision(view, kernel),
        _findings(kernel, arch),
        times_card(view, kernel),
        _history(view, kernel, metric, arch),
        figures_card(view, kernel, points, metric, focus),
        *build_cards(view, kernel, points, focus, toolkit),
        diff_card(view, kernel, revisions, focus),
        _revisions(view, revisions, metric, toolkit),
        left_behind_card(view, kernel),
    ]


def _every_choice(view: View[Query], kernel: KernelHistory, leading: str, arch: str) -> Iterator[Any]:
    """A published page has no menus for these: a plot of each figure that changes, and a table for each arch."""
    changing = [name for name in TITLES if len({cell[name] for cell in kernel.grid.measured} - {None}) > 1]
    for metric in dict.fromkeys([leading, "registers", *changing]):
        yield _history(view, kernel, metric, arch)
    for each in kernel.grid.archs:
        if newest := kernel.newest(each):
            yield figures_card(view, kernel, points_on(view.connection, kernel, each), leading, newest)


def _named(kernel: KernelHistory, name: str) -> StoredToolkit | None:
    toolkits = kernel.grid.toolkits[::-1]
    exact = (toolkit for toolkit in toolkits if name in (toolkit.label, toolkit.title))
    return next(exact, None) or next((each for each in toolkits if name in (each.release, each.version)), None)


def _heading(kernel: KernelHistory) -> Any:
    case = case_label({"case": kernel.case.name, "variant": kernel.case.variant})
    about = [
        ui.link(ui.name(case, 80), links.url("/kernels", case=kernel.case.name)),
        " · ",
        ui.name(kernel.module, 80),
    ]
    if any(cell["paired"] for cell in kernel.grid.measured):
        about.append(" · the library renamed it between toolkits, and its names were paired")
    return ui.heading(ui.name(kernel.kernel, 160), about, ui.copy_button("Copy full name", kernel.full_name[:50_000]))


def _earlier_revision(view: View[Query], kernel: KernelHistory) -> Any:
    cell = kernel.grid.measured[0]
    if cell["current"]:
        return None
    latest = [" ", ui.link("Show the latest.", view.url(revision=None))] if view.params.revision else []
    return ui.note([f"This is revision {cell['revision']}, not the present source.", *latest], warning=True)


def _findings(kernel: KernelHistory, arch: str) -> Any:
    def item(finding: Finding) -> html.Li:
        finding = as_on_arch(finding, arch)
        top = [ui.badge(finding.severity), html.P(ui.sentence(finding.summary)), ui.badge(finding.state)]
        where = html.P(byline(finding), className="about")
        return html.Li(
            ui.link([html.Div(top, className="line with-end"), where], links.finding(finding.id, arch=finding.arch))
        )

    return ui.card("Findings", html.Ul([*map(item, kernel.findings)], className="items")) if kernel.findings else None


def _history(view: View[Query], kernel: KernelHistory, metric: str, arch: str) -> Any:
    def link(cell: Cell) -> str:
        revision = view.params.revision if cell["variant"] == kernel.case.variant else None
        where = {"variant": cell["variant"], "arch": cell["arch"], "toolkit": cell["toolkit_label"]}
        return view.url(**where, revision=revision, metric=metric) + "#build"

    controls = [
        ui.select(view, "metric", "Metric", TITLES, metric),
        ui.select(view, "arch", "Arch", kernel.grid.archs, arch),
    ]
    if len(kernel.variants) > 1:
        # A revision belongs to one variant.
        if not view.params.revision:
            variants, shown = [each.variant for each in kernel.variants], {"metric": metric, "arch": arch}
            controls.append(ui.select(view, "variant", "Variant", variants, kernel.case.variant, keeping=shown))
        lines = "true" if view.params.overlay else ""
        controls.append(ui.select(view, "overlay", "A line for each", {"true": "variant"}, lines, blank="arch"))
    about = [f"Every variant on {arch}."] if kernel.others else []
    if metric == "registers" and kernel.register_steps(arch):
        size = kernel.block_size(arch)
        shape = f"{size} threads a block" if size else "the best block size"
        about.append(f"Bands are the occupancy steps on {arch} at {shape}, with the newest build's shared memory.")
    figure = history_figure(kernel, metric, arch=arch, link=link)
    title = f"{TITLES[metric].partition(', ')[0].capitalize()} by toolkit"
    plot = ui.graph(figure, "history", f"{title}: {kernel.case.variant} of {kernel.kernel} on {arch}", 360)
    return ui.card(title, plot, actions=controls, about=" ".join(about))


def _revisions(view: View[Query], history: RevisionHistory, metric: str, toolkit: StoredToolkit) -> Any:
    if len(history.revisions) < 2:
        return ui.card("Over source revisions", about="One revision so far. Edit the source and run again to see more.")

    def link(cell: Cell) -> str:
        if cell["gap"]:
            return links.build(cell["build"]) if cell["build"] else ""
        return view.url(revision=cell["revision"], arch=cell["arch"], toolkit=toolkit.label)

    about = f"{TITLES[metric].capitalize()}, under {toolkit.title} alone, so that only the source differs."
    if history.left_out:
        about += f" The {history.left_out:,} oldest are left out."
    plot = ui.graph(revisions_figure(history, metric, link), "revisions", about, 280)
    holding = {cell["revision"] for cell in history.cells if not cell["gap"]}
    options = {revision.hash: revision.label for revision in reversed(history.revisions) if revision.hash in holding}
    choice = ui.select(view, "revision", "Show the page for", options, blank="the latest")
    return ui.card("Over source revisions", plot, actions=[choice], about=about)


PAGE = Page("/kernel", "Kernel", Query, render, in_menu=False)
