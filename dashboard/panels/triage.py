"""A finding's triage: the form, and what has been decided so far."""

from typing import Any

from dash import html

from ...analysis.findings.triage import LONGEST_AUTHOR
from ...analysis.findings.triage_history import HistoryEvent, triage_history
from ...db.finding_record import Finding
from ...db.triage import STATES
from ..page import View
from ..widgets import badge, card, clip, csv_link, pager, sentence, when, window_of
from ..widgets.controls import Field, form, labelled

_ENTRIES_A_PAGE = 5


def triage_card(view: View[Any], finding: Finding) -> Any:
    entries = triage_history(view.connection, finding.id)
    size = max(len(entries), 1) if view.published else _ENTRIES_A_PAGE
    window = window_of(view, "triage", len(entries), size)
    latest = [html.Li(_entry(entry)) for entry in entries[::-1][window.offset :][:size]]
    download = csv_link(view, "triage", HistoryEvent._fields, lambda: [entry._asdict() for entry in entries])
    foot = pager(view, "triage", window, len(entries), download)
    return card(
        "Triage",
        _form(finding) if view.jobs else html.P("This dashboard is read-only.", className="about"),
        html.Div([html.Ol(latest, className="entries"), foot]) if entries else None,
        actions=[badge(finding.state)],
    )


def _form(finding: Finding) -> Any:
    def field(tag: str, name: str, **more: Any) -> Field:
        return Field(tag, draft=f"triage:{finding.id}:{name}", name=name, **more)

    states = {"": "leave as it is"} | {state: state for state in STATES}
    bug = field(
        "input", "bug", placeholder=f"{finding.bug} (type none to remove)" if finding.bug else "", autoComplete="off"
    )
    author = Field("input", draft="triage:author", name="author", maxLength=LONGEST_AUTHOR, **{"data-keep": ""})
    return form(
        "/-/triage",
        {"finding": finding.id},
        html.Div(
            [labelled("State", field("select", "state", options=states)), labelled("NVIDIA bug", bug)], className="pair"
        ),
        labelled("Note", field("textarea", "note", rows=3)),
        html.Div([labelled("Your name", author), html.Button("Save", className="button primary")], className="pair"),
    )


def _entry(entry: HistoryEvent) -> list[Any]:
    person = entry.by == "person"
    who = clip(entry.author or "", 40) if person else "ptxwatch"
    bug = None if entry.bug is None else html.Span(f"bug {entry.bug}" if entry.bug else "bug number removed")
    top = [entry.state and badge(entry.state), bug, html.Span(who)]
    note = entry.note and html.P(entry.note if person else sentence(entry.note), className="written")
    return [html.Div([*top, when(entry.time)], className="line with-end about"), note]
