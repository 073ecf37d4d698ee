"""Compare: the verdict on a move to another toolkit, arch or revision, and then what it does to each kernel."""

from collections.abc import Hashable
from typing import Any

from dash import html
from sqlalchemy import Connection

from ....analysis.compare import text as compare_text
from ....analysis.compare.best_toolkit import best_toolkits
from ....analysis.compare.comparison import Answer, Comparison
from ....analysis.compare.kernels import OUTCOMES, KernelOutcome
from ....analysis.compare.question import Question
from ....analysis.compare.rows import kernel_page
from ....analysis.compare.search import search_kernels
from ....analysis.compare.spread import spread
from ....analysis.compare.upgrade import UpgradeVerdict, upgrade_verdict
from ....analysis.compare.upgrade_text import all_breaks, headline, verdict_blocks
from ....analysis.findings.wording import subject_label
from ....analysis.kernels import listings
from ....common.blocks import Paragraph
from ....common.errors import unknown
from ....db.metrics import METRICS
from ....db.results import Selection
from ... import links
from ... import widgets as ui
from ...page import Page, View
from ...pending import Answers, waiting
from ...plots.scatter import scatter_figure
from ...widgets.tables import Row
from .choice import Query, controls, kind_tabs, only_one, read_choice

_CSV = ("case", "variant", "kernel", "arch", "outcome", "severity", "change", "paired")
_CSV += tuple(f"{name}_{side}" for name in METRICS for side in ("before", "after"))
_KERNELS_A_PAGE = 15


def render(view: View[Query]) -> list[Any]:
    params = view.params
    if params.metric not in METRICS:
        raise unknown("metric", params.metric[:80], METRICS)
    cases, toolkits, archs = ([name] if name else [] for name in (params.case, params.toolkit, params.arch))
    scope = listings.select(view.connection, cases, toolkits, archs)
    choice = read_choice(view, scope)
    if choice is None:
        return [ui.heading("Compare"), kind_tabs(view), only_one(params.of)]
    question, menus = choice.question, [kind_tabs(view), controls(view, choice)]
    if question.before == question.after:
        twice = ui.empty(f"That is one {question.of} twice", "Choose another on either side.")
        return [ui.heading("Compare"), *menus, twice]

    def judge(connection: Connection) -> tuple[Answer, UpgradeVerdict]:
        answer = question.answer(connection, scope)
        return answer, upgrade_verdict(connection, answer)

    answers, key = Answers(view), (question, params.case, params.toolkit, params.arch)
    judged = answers.get(("compare", key), judge)
    if judged is None:
        return [ui.heading("Compare"), *menus, waiting("Comparing…")]
    answer, verdict = judged
    # A release stands for whichever of its compilers both sides have, so only the answer knows the true names.
    top = [ui.heading(verdict.move.title.replace(" -> ", " → ")), *menus, answers.notice(), _verdict(view, verdict)]
    if answer.notice:
        steps = [
            ui.button(f"{c.before.title} → {c.after.title}", view.url(before=c.before.label, after=c.after.label))
            for c in answer.comparisons
        ]
        return [*top, ui.note(answer.notice, warning=True), html.Div(steps, className="actions")]

    found = answer.direct
    body = [_tiles(view, found), *map(ui.note, map(ui.sentence, found.notes))]
    if changes := [*all_breaks(verdict), *compare_text.builds_section([b for b in found.builds if not b.failed])]:
        body.append(ui.card(None, ui.blocks(view, "builds", changes)))
    if found.kernels.compared:
        scatter = _scatter(view, answers, key, question, scope)
        body.append(ui.columns(scatter, _by_metric(view, found), aside=True))
    body.append(_kernels(view, found))
    if question.of == "toolkit":
        body.append(_advice(view, answers, scope, found))
    if rest := compare_text.coverage_section(found):
        body.append(ui.card(None, ui.blocks(view, "skipped", rest)))
    return [*top, *body]


def _verdict(view: View[Query], verdict: UpgradeVerdict) -> html.Div:
    reasons = headline(verdict).removeprefix(f"{verdict.outcome}: {verdict.move.title}: ")
    _, *covered = verdict_blocks(verdict)
    top = html.Div([ui.badge(verdict.outcome), html.Strong(ui.sentence(reasons))], className="line")
    losses = (*verdict.cannot_launch.worst, *verdict.timed.slowdowns, *verdict.losses.worst)
    ids = [*(each for cause in verdict.breaks for each in cause.findings), *(loss.finding for loss in losses)]
    pages = {each: links.finding(each) for each in ids if each}
    details = ui.blocks(view, "verdict", covered, pages)
    return html.Div([top, details], className=f"card verdict verdict-{verdict.outcome}")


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


def _kernel_link(kernel: Row, **more: str) -> str:
    where = {name: kernel[name] for name in ("arch", "toolkit", "revision")}
    return links.kernel(kernel["history"], kernel["variant"], **where, **more)


def _scatter(view: View[Query], answers: Answers, key: Hashable, question: Question, scope: Selection) -> Any:
    metric = view.params.metric

    def draw(connection: Connection) -> Any:
        found = question.answer(connection, scope).direct
        titles = found.move.before.title, found.move.after.title
        points = spread(connection, found, metric)
        return scatter_figure(points, metric, *titles, lambda kernel: _kernel_link(kernel, metric=metric))

    figure = answers.get(("scatter", metric, key), draw)
    label = f"Each kernel's {METRICS[metric].label} before and after the move"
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
    counts, wanted = found.kernels.counts, search_kernels(view.connection, found, view.params.q)
    if wanted is not None:
        counts = {each: kernel_page(view.connection, found, each, limit=0, wanted=wanted)[0] for each in OUTCOMES}
    filled: list[KernelOutcome] = [each for each in OUTCOMES if counts[each]]
    outcome: KernelOutcome = view.params.outcome or (filled[0] if filled else "hurt")

    def rows(window: ui.Window) -> list[Any]:
        _, page = kernel_page(view.connection, found, outcome, window.offset, window.limit, wanted)
        return [row.record() | {"toolkit": row.toolkit, "revision": row.revision} for row in page]

    def kernel(row: Row) -> Any:
        label = subject_label(row) + (" (paired)" if row["paired"] else "")
        return ui.link(ui.name(label), _kernel_link(row), "row-link")

    def severity(row: Row) -> Any:
        return row["severity"] and ui.badge("helped" if outcome == "helped" else row["severity"], row["severity"])

    columns = [
        ui.Column("severity", "Severity", severity, sortable=False),
        ui.Column("kernel", "Kernel", kernel, sortable=False),
        ui.Column("arch", "Arch", sortable=False),
        ui.Column("change", "Change", lambda r: r["change"] and ui.sentence(r["change"]), False, False, "wide"),
    ]
    tabs = {name: f"{compare_text.outcome_title(found, name)} {counts[name]:,}" for name in OUTCOMES}
    table = ui.table(
        view,
        "kernels",
        columns,
        rows,
        counts[outcome],
        page_size=_KERNELS_A_PAGE,
        csv_columns=_CSV,
        nothing="No such kernel.",
    )
    return ui.card(
        "Kernels",
        ui.tabs(view, "outcome", tabs, outcome),
        table,
        actions=[ui.search(view, "q", "Search", "Case, variant, module or kernel")],
        about="The largest change first.",
    )


def _advice(view: View[Query], answers: Answers, scope: Selection, found: Comparison) -> Any:
    everything = view.params.advice == "all"
    ranked = () if everything else (found.before.id, found.after.id)

    def rank(connection: Connection) -> Any:
        return best_toolkits(connection, Selection(scope.case_ids, ranked, scope.archs))

    # It takes longest and stands lowest, so the rest of the page goes first.
    key = "advice", ranked, view.params.case, view.params.arch
    rankings = None if answers.empty_handed else answers.get(key, rank)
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
