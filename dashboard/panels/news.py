"""What the last run found that the runs before it had not."""

from collections.abc import Mapping
from typing import Any

from dash import html
from sqlalchemy import Connection, Row

from ...analysis.findings.search import ALL_STATES, Filter, count_findings
from ...analysis.kernels.overview_queries import first_news, last_news, news_counts
from ...db.changes import News
from ...db.findings import findings_by_id
from ...jobs.nightly.text import SECTIONS
from .. import links
from ..widgets import badge, card, link, name, sentence, when

_SHOWN = 2
_WORDS = {"past": "already fixed", "building": "builds again", "reopened": "back"}


def news_card(connection: Connection, run: Row) -> Any:
    """A run that brought nothing says so, above the last news that there was."""
    title = "New in the last run"
    if counts := news_counts(connection, run.id):
        everything = link("See all", _all_of(connection, run.id))
        return card(title, *_news(connection, run.id, counts, _SHOWN), actions=[everything])
    nothing = html.P("Nothing is new." if run.finished else "Nothing so far: the run has not finished.")
    earlier = last_news(connection)
    if earlier is None:
        return card(title, nothing)
    back = ["The last news, of ", link(when(earlier.time), _all_of(connection, earlier.run_id)), ":"]
    tally, _ = _news(connection, earlier.run_id, news_counts(connection, earlier.run_id), 0)
    return card(title, nothing, html.P(back, className="about"), tally)


def _all_of(connection: Connection, run_id: int) -> str:
    """News of a failing build is no finding, and stands on the run's page."""
    has_findings = any(count_findings(connection, Filter(states=ALL_STATES, run=run_id)).values())
    return links.findings(run=run_id) if has_findings else links.runs(run_id)


def _news(connection: Connection, run_id: int, counts: Mapping[str, int], shown: int) -> tuple[html.Div, html.Ul]:
    tally = [badge(kind, f"{counts[kind]:,} {_WORDS.get(kind, kind)}") for kind in SECTIONS if kind in counts]
    news = first_news(connection, run_id, list(SECTIONS), shown)
    stored = {row.id for row in findings_by_id(connection, [change.id for change in news if change.id])}
    items = [html.Li(_item(change, run_id, change.id in stored)) for change in news]
    return html.Div(tally, className="actions"), html.Ul(items, className="items")


def _item(change: News, run_id: int, is_stored: bool) -> html.A:
    kind = change.change
    story = change.why if kind in ("worse", "gone") else change.summary
    top = [badge(kind, _WORDS.get(kind, kind)), change.case and name(change.subject_label, 80)]
    href = links.finding(change.id) if change.id and is_stored else links.runs(run_id)
    return link([html.Div(top, className="line"), html.P(sentence(story or "", 200), className="about")], href)
