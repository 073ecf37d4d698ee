"""The findings: search, filter and sort."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dash import html

from ...analysis.findings.search import ALL_STATES, SEVERITIES, Filter, count_findings, search_findings
from ...analysis.findings.tables import as_on_arch
from ...analysis.findings.wording import measured_remark, standing
from ...analysis.rules import KINDS
from ...common.arch import arch_order
from ...common.errors import unknown
from ...common.text import counted
from ...db.cases import load_cases
from ...db.finding_record import SERIOUS, Finding
from ...db.results import stored_archs
from ...db.toolkits import load_toolkits
from ...db.triage import STATES
from .. import links
from ..page import Page, Params, View
from ..widgets import Column, Window, badge, card, clip, controls, heading, link, name, search, select, sentence, table

_CSV = (
    *("id", "severity", "case", "variant", "kernel", "kind", "summary", "arch", "archs"),
    *("last_good", "first_bad", "fixed_in", "improved_in", "state", "bug", "measured"),
)


class Query(Params, frozen=True):
    q: str = ""
    severity: str | None = None
    kind: str | None = None
    toolkit: str | None = None
    arch: str | None = None
    case: str | None = None
    state: str | None = None
    run: int | None = None


def render(view: View[Query]) -> list[Any]:
    connection, params = view.connection, view.params
    cases = load_cases(connection)
    choices = {
        "severity": ["all", *SEVERITIES],
        "kind": KINDS,
        "toolkit": [toolkit.release for toolkit in reversed(load_toolkits(connection).values())],
        "arch": sorted(stored_archs(connection), key=arch_order),
        "case": [case.name for case in cases],
        "state": ["open", *ALL_STATES],
    }
    valid = choices | {"case": [*choices["case"], *(f"{case.name}:{case.variant}" for case in cases)]}
    for param, options in valid.items():
        if (given := getattr(params, param)) and given not in options:
            raise unknown(param, given[:200], options)
    wanted = _filter(params)
    counts = count_findings(connection, wanted if params.severity else replace(wanted, severities=()))
    total = sum(counts[severity] for severity in wanted.severities or SEVERITIES)

    def rows(window: Window) -> Iterator[Finding]:
        found = search_findings(connection, wanted, window.sort, window.descending, window.offset, window.limit)
        return (as_on_arch(finding, params.arch) for finding in found)

    clear = link("Clear filters", links.findings(), "button") if view.query else None
    blanks = {"severity": "major and critical"}
    menus = [select(view, p, p.capitalize(), options, blank=blanks.get(p, "any")) for p, options in choices.items()]
    return [
        heading("Findings", _subtitle(view, total, sum(counts.values()) - total), clear),
        card(
            None,
            controls(search(view, "q", "Search", "Case, kernel, module, change, id, bug or note"), *menus),
            table(
                view,
                "findings",
                _columns(params.arch),
                rows,
                total,
                csv_columns=_CSV,
                csv_row=Finding.as_json,
                nothing="No finding matches.",
                searched=_searched,
            ),
        ),
    ]


def _filter(params: Query) -> Filter:
    severities = {None: SERIOUS, "all": ()}.get(params.severity, (params.severity,))
    states = {None: ALL_STATES if params.run else (), "open": STATES}.get(params.state, (params.state,))
    return Filter(severities, states, params.kind, params.toolkit, params.arch, params.case, params.run, params.q)


def _subtitle(view: View[Query], total: int, lesser: int) -> list[Any]:
    parts: list[Any] = [counted(total, "finding")]
    if (run := view.params.run) is not None:
        parts += [" with news in ", link(f"run {run}", links.runs(run))]
    if lesser:
        parts += [" · ", link(f"{lesser:,} more", view.url(severity="all")), " minor or improved"]
    return parts


def _searched(finding: Finding) -> str:
    bug = finding.bug and f"NVIDIA bug {finding.bug}"
    names = f"{finding.case}:{finding.variant}", finding.kernel and clip(finding.kernel, 160), finding.module
    return " ".join(filter(None, [finding.id, *names, finding.kind, finding.summary, bug]))


def _change(finding: Finding) -> list[Any]:
    remarks = filter(None, [measured_remark(finding), standing(finding), finding.bug and f"NVIDIA bug {finding.bug}"])
    return [sentence(finding.summary, 300), html.P(" · ".join(remarks), className="about")]


def _began(finding: Finding) -> str | None:
    return finding.title_of(finding.first_bad or finding.improved_in)


def _state(finding: Finding) -> Any:
    return "" if finding.is_improvement else badge(finding.state)


def _columns(arch: str | None) -> tuple[Column, ...]:
    def kernel(finding: Finding) -> html.A:
        label = name(finding.kernel, 90) if finding.kernel else "whole case"
        return link(label, links.finding(finding.id, arch=arch), "row-link")

    return (
        Column("severity", "Severity", lambda finding: badge(finding.severity)),
        Column("kernel", "Kernel", kernel, class_name="subject"),
        Column("case", "Case", lambda finding: html.Span(clip(finding.case_label, 60), className="case")),
        Column("summary", "Change", _change, sortable=False, class_name="story"),
        Column("kind", "Kind", lambda finding: finding.kind, class_name="optional nowrap"),
        Column("toolkit", "Toolkit", _began, class_name="optional"),
        Column("archs", "Archs", lambda finding: " ".join(finding.archs), class_name="archs"),
        Column("state", "State", _state),
    )


PAGE = Page("/findings", "Findings", Query, render)
