"""One finding: what changed, where, why, and what has been done about it."""

from typing import Any

from dash import html

from ...analysis.findings.tables import (
    ShownSide,
    arch_story,
    as_on_arch,
    before_and_after,
    finding_blocks,
    shown_sides,
    verdict_of,
)
from ...analysis.findings.wording import archs_label, remarks, standing
from ...analysis.kernels.history import kernel_history
from ...analysis.rules import REPLAYED_KINDS
from ...common.arch import parse_arch
from ...common.blocks import Paragraph, Table, to_markdown
from ...common.errors import unknown
from ...db.cases import load_recipe
from ...db.finding_record import EpisodeSpan, Finding, Side
from ...db.findings import load_finding
from ...evidence.investigate.steps import stored_investigation
from ...evidence.rebuild.regression import why_no_evidence
from .. import links
from ..page import Page, Params, View
from ..panels.evidence import export_card, imported_card, investigation_card
from ..panels.finding_plot import case_plot, kernel_plot
from ..panels.times import times_card
from ..panels.triage import triage_card
from ..widgets import (
    badge,
    button,
    card,
    clip,
    columns,
    copy_button,
    csv_link,
    facts,
    figure,
    heading,
    link,
    name,
    plain_table,
    sentence,
)


class Query(Params, frozen=True):
    id: str
    arch: str | None = None
    metric: str | None = None
    step: str | None = None


def render(view: View[Query]) -> list[Any]:
    connection = view.connection
    finding = load_finding(connection, view.params.id[:80])
    by_arch = {each.arch: each for each in finding.per_arch}
    arch = parse_arch(view.params.arch) if view.params.arch else finding.arch
    if arch not in by_arch:
        raise unknown("arch of this finding:", arch, by_arch)
    history = finding.history
    kernel = kernel_history(connection, history, finding.variant, finding.revision) if history else None
    shown = shown_sides(
        finding, by_arch[arch], {cell["build"]: cell for cell in kernel.grid.measured} if kernel else {}
    )
    comparison = before_and_after(arch, shown, of_kernel=kernel is not None)
    on_arch = as_on_arch(finding, arch)
    report = finding_blocks(on_arch, comparison)

    plot = kernel_plot(view, finding, arch, kernel, shown) if kernel else case_plot(view, finding, arch)
    times = kernel and times_card(view, kernel)
    first, later = (times, plot) if times and finding.kind in REPLAYED_KINDS else (plot, times)
    main = [first, _comparison(view, comparison, shown), later, _archs(view, finding, arch)]
    side, investigation = [], None
    if view.published:
        side = [triage_card(view, finding)]
    elif not finding.is_improvement and (reason := why_no_evidence(finding)):
        side = [triage_card(view, finding), card("Investigation and bug report", about=f"{reason}.")]
    elif not finding.is_improvement and load_recipe(connection, finding.revision_id) is None:
        side = [triage_card(view, finding), imported_card()]
    elif not finding.is_improvement:
        known = stored_investigation(connection, finding, arch if arch in finding.archs else None)
        side = [triage_card(view, finding), export_card(view, finding, known)]
        investigation = html.Div(investigation_card(view, finding, known), id="investigation")
        report += map(Paragraph, known.answer())
    return [
        _heading(finding, arch, to_markdown(report), investigation is not None),
        _verdict(on_arch),
        columns(main, [*side, _details(on_arch)], aside=True),
        investigation,
    ]


def _heading(finding: Finding, arch: str, markdown: str, has_investigation: bool) -> Any:
    case = clip(finding.case_label, 120)
    of_case = links.findings(case=f"{finding.case}:{finding.variant}", severity="all")
    subtitle = [f"{finding.kind.capitalize()} finding {finding.id} in ", link(case, of_case)]
    revision = None if finding.current else finding.revision
    more = finding.history and links.kernel(finding.history, finding.variant, revision=revision, arch=arch)
    below = button("Investigation", "#investigation") if has_investigation else None
    actions = [below, more and button("Kernel history", more), copy_button("Copy as Markdown", markdown)]
    return heading(name(finding.kernel or case, 160), subtitle, *actions)


def _verdict(finding: Finding) -> html.Div:
    top = [badge(finding.severity), html.Strong(sentence(finding.summary, 1000))]
    where = " · ".join([f"On {archs_label(finding)}", standing(finding), *remarks(finding)])
    parts = [html.Div(top, className="line"), html.P(sentence(where, 2000), className="muted")]
    return html.Div(parts, className=f"card verdict verdict-{finding.severity}")


def _comparison(view: View[Query], comparison: Table, shown: list[ShownSide]) -> Any:
    if not comparison.rows:
        return card(comparison.title, html.P("Nothing was measured on this arch.", className="muted"))

    def title(side: ShownSide) -> Any:
        return link([html.Small(side.role), side.toolkit], links.build(side.build), title="The command and the log")

    def cells(label: object, *values: object) -> list[Any]:
        texts = [clip(figure(value), 200) for value in values]
        return [label, *(html.Span(text, className="same" if text == texts[0] else "moved") for text in texts)]

    table = plain_table(["", *map(title, shown)], [cells(*row) for row in comparison.rows])
    records = [dict(zip(comparison.header, row, strict=True)) for row in comparison.rows]
    download = csv_link(view, "before-and-after", comparison.header, lambda: records)
    return card(comparison.title, html.Div(table, className="sides"), actions=[download])


def _archs(view: View[Query], finding: Finding, chosen: str) -> Any:
    records = [
        {"arch": arch.arch, "verdict": verdict_of(finding, arch), "change": arch_story(arch)}
        for arch in finding.per_arch
    ]

    def cells(arch: str, verdict: str, change: str) -> list[Any]:
        label = html.Strong(arch) if arch == chosen else link(arch, view.url(arch=arch), "row-link")
        return [label, badge(verdict), sentence(change, 400)]

    table = plain_table(["Arch", "Verdict", "Change"], [cells(**record) for record in records])
    return card("Archs", table, actions=[csv_link(view, "archs", list(records[0]), lambda: records)])


def _details(finding: Finding) -> Any:
    def toolkit(side: Side) -> str:
        return f"{side.version}:{side.compiler}" if side.compiler else side.version

    def episode(span: EpisodeSpan) -> html.Div:
        fixed = f", fixed in {finding.title_of(span.fixed_in)}" if span.fixed_in else ""
        return html.Div(f"from {finding.title_of(span.first_bad)}{fixed}")

    before, after = finding.lead.good or finding.lead.before, finding.lead.after
    both = None
    if before:
        href = links.compare(toolkit(before), toolkit(after), arch=finding.arch)
        both = link(f"{before.title} with {after.title}", href)
    block_size, measured = finding.block_size or "not declared", finding.measured
    pairs = [
        ("Arch", finding.arch),
        ("Last good", finding.title_of(finding.last_good)),
        ("First bad", finding.title_of(finding.first_bad)),
        ("Fixed in", finding.title_of(finding.fixed_in)),
        ("Improved in", finding.title_of(finding.improved_in)),
        ("Episodes", [*map(episode, finding.episodes)] if len(finding.episodes) > 1 else None),
        ("Block size", block_size if finding.history else None),
        ("Timed", measured and f"{measured.before} against {measured.after}, on {measured.card}"),
        ("Module", finding.module and name(finding.module)),
        ("Revision", name(finding.revision)),
        ("Compare", both),
    ]
    return card("Details", facts(pairs))


PAGE = Page("/finding", "Finding", Query, render, in_menu=False)
