"""One report as Markdown, as an offline HTML page, and as plain text for a form."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from ...common.blocks import Block, Heading, Paragraph, to_html, to_markdown, to_plain
from ...common.text import markdown_text, terminal_text
from .archive import Files


class Report(NamedTuple):
    title: str
    summary: Sequence[tuple[str, str]]
    chapters: Sequence[tuple[str, Sequence[Block]]]


def report_files(report: Report, plot: str) -> Files:
    texts = {
        "REPORT.md": _markdown(report),
        "REPORT.html": render("report.html", report=report, plot=Markup(plot), body=Markup(to_html(_body(report)))),
        "REPORT.txt": _plain(report),
        "plot.svg": plot,
    }
    return {name: terminal_text(text.replace("\r", "")).encode(errors="replace") for name, text in texts.items()}


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    return Environment(loader=loader, autoescape=True, trim_blocks=True, keep_trailing_newline=True)


def _markdown(report: Report) -> str:
    summary = "".join(f"- **{name}:** {markdown_text(text)}\n" for name, text in report.summary)
    top = [f"# {markdown_text(report.title)}\n", summary, "![By toolkit](plot.svg)\n"]
    return "\n".join([*top, to_markdown(_body(report))])


def _plain(report: Report) -> str:
    summary = "\n".join(f"{name}: {text}" for name, text in report.summary)
    return to_plain([Paragraph(report.title), Paragraph(summary), *_body(report)])


def _body(report: Report) -> list[Block]:
    return [block for heading, blocks in report.chapters for block in (Heading(heading), *blocks)]
