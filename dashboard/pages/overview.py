"""The overview: what broke, in which toolkit, and whether it matters."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from dash import html
from sqlalchemy import Row

from ...analysis.findings.coverage import current_revisions, find_uncovered
from ...analysis.findings.search import Filter, search_findings, serious_counts
from ...analysis.findings.wording import byline
from ...analysis.kernels.failures import present_failures
from ...analysis.kernels.overview_queries import built_places, kernel_count
from ...common.arch import arch_order, parse_arch
from ...common.errors import unknown
from ...common.text import counted
from ...common.versions import version_order
from ...db.finding_record import Finding
from ...db.metrics import TITLES
from ...db.run_grid import run_page
from ...db.toolkits import StoredToolkit, load_toolkits
from ...db.triage import STATES
from .. import links
from ..page import Page, Params, View
from ..panels.heat_map import heat_map_card
from ..panels.news import news_card
from ..widgets import badge, card, clip, columns, empty, heading, link, muted, name, sentence, stats, when

_WORST_SHOWN = 5
_NOT_ACCEPTED = tuple(state for state in STATES if state != "accepted")


class Query(Params, frozen=True):
    arch: str | None = None
    metric: str = "registers"
    q: str = ""


def render(view: View[Query]) -> list[Any]:
    connection = view.connection
    if view.params.metric not in TITLES:
        raise unknown("metric", view.params.metric[:80], TITLES)
    places, stored = built_places(connection), load_toolkits(connection)
    archs = sorted({place.arch for place in places}, key=arch_order)
    toolkits = sorted({stored[place.toolkit_id] for place in places}, key=lambda toolkit: toolkit.order)
    still_open = [row for row in serious_counts(connection) if row.state in STATES]
    worst = list(search_findings(connection, Filter(states=_NOT_ACCEPTED), limit=_WORST_SHOWN))
    (run,) = run_page(connection, limit=1)
    scope = [counted(kernel_count(connection), "kernel"), counted(len(toolkits), "toolkit"), ", ".join(archs)]
    parts = [
        heading("Overview", " · ".join(filter(None, scope))),
        _tiles(still_open, toolkits, run),
        columns(_worst(view, worst, still_open), [news_card(connection, run), _by_toolkit(still_open)], aside=True),
    ]
    if not places:
        return parts
    arch = _chosen_arch(view.params.arch, archs, worst, places)
    on_arch = {place.toolkit_id for place in places if place.arch == arch}
    return [*parts, heat_map_card(view, archs, arch, [toolkit for toolkit in toolkits if toolkit.id in on_arch])]


def _chosen_arch(given: str | None, archs: Sequence[str], worst: Sequence[Finding], places: Sequence[Row]) -> str:
    if given:
        if (arch := parse_arch(given)) not in archs:
            raise unknown("arch", given[:80], archs)
        return arch
    most_built = Counter(place.arch for place in places).most_common(1)[0][0]
    return next((finding.arch for finding in worst if finding.arch in archs), most_built)


def _tiles(still_open: Sequence[Row], toolkits: Sequence[StoredToolkit], run: Row) -> Any:
    def count(**wanted: str) -> int:
        return sum(row.findings for row in still_open if wanted.items() <= row._asdict().items())

    severities = f"{count(severity='critical'):,} critical, {count(severity='major'):,} major"
    decided = ", ".join(f"{count(state=state):,} {state}" for state in STATES[1:] if count(state=state))
    tiles = [
        ("Open regressions", f"{count():,}", severities, links.findings(state="open")),
        ("To triage", f"{count(state='new'):,}", decided or "none triaged yet", links.findings(state="new")),
    ]
    if toolkits:
        newest = toolkits[-1]
        began = f"{counted(count(release=newest.release), 'open regression')} began there"
        tiles.append(("Newest toolkit", newest.title, began, links.findings(toolkit=newest.release)))
    progress = counted(run.stored, "build") if run.finished else f"not finished: {run.stored:,} of {run.planned:,}"
    if run.failed:
        progress += f", {run.failed:,} failed"
    if run.problems:
        progress += f", {counted(len(run.problems), 'problem')}"
    return stats(*tiles, ("Last run", when(run.started), progress, links.runs(run.id)))


def _worst(view: View[Query], worst: Sequence[Finding], still_open: Sequence[Row]) -> Any:
    title, total = "Worst open findings", sum(row.findings for row in still_open)
    if worst:
        everything = link(f"See all {total:,}", links.findings(state="open"))
        items = [html.Li(_finding(finding)) for finding in worst]
        return card(title, html.Ul(items, className="items spread"), actions=[everything])
    return card(title, _no_finding(view, some_accepted=total > 0))


def _no_finding(view: View[Query], some_accepted: bool) -> Any:
    uncovered = find_uncovered(view.connection, current_revisions(view.connection, ()))
    failures = present_failures(view.connection)
    headline = "Every open regression has been accepted" if some_accepted else "No open major or critical regression"
    if uncovered.nothing_because:
        headline = "No answer yet"
    elif failures.builds or uncovered.cases:
        headline += " in what was compared"
    why: list[Any] = [f"{clip(each, 400)} " for each in uncovered.sentences()]
    if failures.builds:
        why.append(f"{counted(failures.builds, 'build')} failed: {clip(failures.causes[0].headline, 300)}. ")
        why.append(link("See the failures.", links.runs()))
    elif not uncovered.nothing_because:
        rest = link("minor findings and improvements", links.findings(severity="all"))
        why += ["Only device code was built. See the ", rest, "."]
    return empty(headline, why)


def _finding(finding: Finding) -> html.A:
    case = clip(finding.case_label, 80)
    top = [badge(finding.severity), name(finding.kernel or case, 90), finding.kernel and muted(case)]
    parts = [
        html.Div([*top, badge(finding.state)], className="line with-end"),
        html.P(sentence(finding.summary, 300)),
        html.P(byline(finding), className="about"),
    ]
    return link(parts, links.finding(finding.id))


def _by_toolkit(still_open: Sequence[Row]) -> Any:
    counts: Counter[str] = Counter()
    for row in still_open:
        counts[row.release] += row.findings
    if not counts:
        return None
    most = max(counts.values())

    def bar(release: str) -> html.A:
        filled = html.I(style={"flex": f"{counts[release] / most:.3f} 0 2px"})
        parts = [html.Strong(f"{counts[release]:,}"), filled, html.Span(release)]
        return link(parts, links.findings(toolkit=release, state="open"))

    bars = html.Div([bar(release) for release in sorted(counts, key=version_order, reverse=True)], className="bars")
    return card("Open regressions, by first bad toolkit", bars)


PAGE = Page("/", "Overview", Query, render)
