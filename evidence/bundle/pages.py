"""One report as Markdown, as an offline HTML page, and as plain text for a form."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from ...common.blocks import Block, Facts, Heading, Paragraph, to_html, to_markdown, to_plain
from ...common.text import terminal_text
from .archive import Files


class BundleReport(NamedTuple):
    title: str
    summary: Sequence[tuple[str, str]]
    chapters: Sequence[tuple[str, Sequence[Block]]]


def report_files(report: BundleReport, plot: str) -> Files:
    title, summary = Heading(report.title, 1), Facts(report.summary)
    body = [block for heading, blocks in report.chapters for block in (Heading(heading), *blocks)]
    page = Markup(to_html([title, summary]) + plot + to_html(body))
    texts = {
        "REPORT.md": f"{to_markdown([title, summary])}\n![By toolkit](plot.svg)\n\n{to_markdown(body)}",
        "REPORT.html": render("report.html", title=report.title, page=page),
        "REPORT.txt": to_plain([Paragraph(report.title), summary, *body]),
        "plot.svg": plot,
    }
    return {name: terminal_text(text).encode() for name, text in texts.items()}


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    return Environment(loader=loader, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
