"""Compare two toolkits."""

from collections.abc import Sequence
from typing import Any, Literal

from dash import html

from ...analysis.compare import text as compare_text
from ...analysis.compare.best_toolkit import best_toolkits
from ...analysis.compare.comparison import Comparison, compare
from ...analysis.compare.kernels import OUTCOMES, KernelOutcome
from ...analysis.compare.rows import kernel_page
from ...analysis.compare.spread import spread
from ...analysis.findings.wording import subject_label
from ...analysis.kernels import listings
from ...common.arch import arch_order
from ...common.blocks import Paragraph
from ...common.errors import unknown
from ...db.cases import case_locations
from ...db.metrics import METRICS
from ...db.results import Selection, stored_archs
from ...db.toolkits import StoredToolkit, load_toolkits, match_toolkits
from .. import links
from .. import widgets as ui
from ..page import Page, Params, View
from ..pending import Answers, waiting
from ..plots.scatter import scatter_figure
from ..widgets.tables import Row

_CSV = ("case", "variant", "kernel", "arch", "outcome", "severity", "change", "paired")
_CSV += tuple(f"{name}_{side}" for name in METRICS for side in ("before", "after"))


class Query(Params, frozen=True):
    before: str = ""
    after: str = ""
    arch: str = ""
    case: str = ""
    metric: str = "registers"
    outcome: KernelOutcome | None = None
    q: str = ""
    advice: Literal["two", "all"] = "two"


def render(view: View[Query]) -> list[Any]:
    params, toolkits = view.params, list(load_toolkits(view.connection).values())
    if len(toolkits) < 2:
        text = "The results are all from one toolkit. Build under a second one."
        return [ui.empty("Nothing to compare yet", text, "ptxwatch run --toolkit 12.9 --toolkit latest")]
    if params.metric not in METRICS:
        raise unknown("metric", params.metric[:80], METRICS)
    before, after = _sides(toolkits, params)
    scope = listings.select(view.connection, [params.case] * bool(params.case), (), [params.arch] * bool(params.arch))
    top = [ui.heading(f"{before.title} → {after.title}", "What the move does to each kernel, an arch at a time.")]
    top.append(_controls(view, toolkits, before, after))
    if before is after:
        return [*top, ui.empty("That is one toolkit twice", "Choose another on either side.")]

    answers, question = Answers(view), (before.label, after.label, params.case, params.arch)
    answer = answers.get(("compare", *question), lambda c: compare(c, before.label, after.label, scope))
    if answer is None:
        return [*top, waiting("Comparing…")]
    if answer.notice:
        steps = [
            ui.button(f"{c.before.title} → {c.after.title}", view.url(before=c.before.label, after=c.after.label))
            for c in answer.comparisons
        ]
        return [*top, ui.note(answer.notice, warning=True), html.Div(steps, className="actions")]

    (found,) = answer.comparisons
    body = [_tiles(view, found), *map(ui.note, map(ui.sentence, found.notes))]
    if changes := compare_text.builds_section(found.builds):
        body.append(ui.card(None, ui.blocks(view, "builds", changes)))
    if found.kernels.compared:
        scatter = _scatter(view, answers, question, before, after, scope)
        body.append(ui.columns(scatter, _by_metric(view, found), aside=True))
    body += [_kernels(view, found), _advice(view, answers, question, Selection(scope.case_ids, (), scope.archs), found)]
    if rest := compare_text.coverage_section(found):
        body.append(ui.card(None, ui.blocks(view, "skipped", rest)))
    return [*top, answers.notice(), *body]


def _sides(toolkits: Sequence[StoredToolkit], params: Query) -> tuple[StoredToolkit, StoredToolkit]:
    """By default the newest, and the version before it that has its compiler."""

    def named(name: str) -> StoredToolkit:
        matches = match_toolkits(toolkits, name[:200])
        return next((toolkit for toolkit in matches if toolkit.label == name), matches[-1])

    after = named(params.after) if params.after else toolkits[-1]
    others = [toolkit for toolkit in toolkits if toolkit is not after]

    def distance(other: StoredToolkit) -> tuple[bool, bool, bool, int]:
        is_later = other.order > after.order
        return (
            other.compiler != after.compiler,
            other.version == after.version,
            is_later,
            abs(other.order - after.order),
        )

    nearest = min(others, key=distance)
    return named(params.before) if params.before else nearest, after


def _controls(view: View[Query], toolkits: Sequence[StoredToolkit], before: StoredToolkit, after: StoredToolkit) -> Any:
    options = {toolkit.label: toolkit.title for toolkit in toolkits}
    return ui.controls(
        ui.select(view, "before", "From", options, before.label),
        ui.select(view, "after", "To", options, after.label),
        ui.button("Swap", view.url(before=after.label, after=before.label)),
        ui.select(view, "arch", "Arch", sorted(stored_archs(view.connection), key=arch_order), blank="All"),
        ui.select(view, "case", "Case", sorted(case_locations(view.connection)), blank="All"),
    )


def _tiles(view: View[Query], found: Comparison) -> Any:
    kernels = found.kernels
    failing = sum(build.outcome in ("newly failing", "lost all kernels") for build in found.builds)
    building = sum(build.outcome == "newly building" for build in found.builds)

    def count(number: int, tone: str) -> Any:
        return html.Span(f"{number:,}", className=tone if number else "")

    def tile(outcome: KernelOutcome, tone: str) -> Any:
        major = f"{kernels.major(outcome):,} major"
        return outcome.capitalize(), count(kernels.counts[outcome], tone), major, view.url(outcome=outcome)

    return ui.stats(
        tile("hurt", "worse"),
        tile("helped", "better"),
        ("Builds that break", count(failing, "worse"), f"{building:,} newly building", None),
        ("Kernels compared", f"{kernels.compared:,}", f"{kernels.same:,} the same", None),
    )


def _scatter(
    view: View[Query], answers: Answers, question: Any, before: StoredToolkit, after: StoredToolkit, scope: Selection
) -> Any:
    metric = view.params.metric

    def link(row: Row) -> str:
        return links.kernel(row["history"], row["variant"], arch=row["arch"], metric=metric, toolkit=after.label)

    def draw(connection: Any) -> Any:
        (found,) = compare(connection, before.label, after.label, scope).comparisons
        return scatter_figure(spread(connection, found, metric), metric, before.title, after.title, link)

    figure = answers.get(("scatter", metric, *question), draw)
    label = f"Each kernel's {METRICS[metric].label} under {before.title} and under {after.title}"
    plot = ui.graph(figure, "scatter", label, 400) if figure else html.Div(waiting("Drawing…"), style={"height": 400})
    about = "Above the line is worse. A larger mark stands for more kernels; a click opens one of them."
    return ui.card(f"Before and after: {METRICS[metric].label}", plot, about=about)


def _by_metric(view: View[Query], found: Comparison) -> Any:
    def metric(row: Row) -> Any:
        chosen = "row-link chosen" if row["metric"] == view.params.metric else "row-link"
        return ui.link(METRICS[row["metric"]].label, view.url(metric=row["metric"]), chosen)

    def count(key: str, tone: str) -> ui.Column:
        def cell(row: Row) -> Any:
            return html.Span(f"{row[key]:,}", className=tone if row[key] else "muted")

        return ui.Column(key, key.capitalize(), cell, numeric=True, sortable=False)

    columns = [ui.Column("metric", "Metric", metric, sortable=False), count("hurt", "worse"), count("helped", "better")]
    rows = [each._asdict() for each in found.kernels.metrics]
    csv = ("metric", "hurt", "helped", "same", "unknown")
    return ui.card("By metric", ui.table(view, "metrics", [*columns, count("same", "muted")], rows, csv_columns=csv))


def _kernels(view: View[Query], found: Comparison) -> Any:
    counts = found.kernels.counts
    filled: list[KernelOutcome] = [each for each in OUTCOMES if counts[each]]
    outcome: KernelOutcome = view.params.outcome or (filled[0] if filled else "hurt")
    search, size = view.params.q.strip(), 15
    first = ui.window_of(view, "kernels", counts[outcome], size)
    total, first_page = kernel_page(view.connection, found, outcome, first.offset, size, search)

    def rows(window: ui.Window) -> list[Any]:
        page = first_page
        if window != first:
            _, page = kernel_page(view.connection, found, outcome, window.offset, window.limit, search)
        return [row.record() for row in page]

    def kernel(row: Row) -> Any:
        toolkit = found.before if outcome == "lost" else found.after
        href = links.kernel(row["history"], row["variant"], arch=row["arch"], toolkit=toolkit.label)
        return ui.link(ui.name(subject_label(row) + " (paired)" * row["paired"]), href, "row-link")

    def severity(row: Row) -> Any:
        return row["severity"] and ui.badge("helped" if outcome == "helped" else row["severity"], row["severity"])

    columns = [
        ui.Column("severity", "Severity", severity, sortable=False),
        ui.Column("kernel", "Kernel", kernel, sortable=False),
        ui.Column("arch", "Arch", sortable=False),
        ui.Column("change", "Change", lambda r: r["change"] and ui.sentence(r["change"]), False, False, "wide"),
    ]
    tabs = {name: f"{compare_text.outcome_title(found, name)} {counts[name]:,}" for name in OUTCOMES}
    return ui.card(
        "Kernels",
        ui.tabs(view, "outcome", tabs, outcome),
        ui.table(view, "kernels", columns, rows, total, page_size=size, csv_columns=_CSV, nothing="No such kernel."),
        actions=[ui.search(view, "q", "Search", "case or kernel")],
        about="The largest change first.",
    )


def _advice(view: View[Query], answers: Answers, question: Any, scope: Selection, found: Comparison) -> Any:
    everything = view.params.advice == "all"

    def rank(connection: Any) -> Any:
        pair = [found.before.id, found.after.id]
        return best_toolkits(connection, Selection(scope.case_ids, () if everything else pair, scope.archs))

    # It takes longest and stands lowest, so the rest of the page goes first.
    rankings = None if answers.empty_handed else answers.get(("advice", *question[2 * everything :]), rank)
    body: list[Any] = [waiting("Ranking…", 750)] if rankings is None else []
    for ranking in rankings or ():
        sections = [s for s in compare_text.ranking_sections(ranking) if s != Paragraph(ranking.verdict)]
        narrower = [] if ranking.has_winner or scope.archs else ranking.archs
        ways = [part for arch in narrower for part in (" ", ui.link(f"Only {arch}.", view.url(arch=arch)))]
        body += [ui.note([ranking.verdict, *ways]), ui.blocks(view, f"advice-{ranking.compiler}", sections)]
    tabs = ui.tabs(view, "advice", {"two": "These two", "all": "All toolkits"})
    about = "First by what a toolkit builds, then by how often another would serve a kernel better."
    return ui.card("Which to use", tabs, *body or ["No builds of the present sources to rank."], about=about)


PAGE = Page("/compare", "Compare", Query, render)
