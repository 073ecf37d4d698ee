"""One report as Markdown, as an offline HTML page, and as plain text for a form."""

import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from tabulate import tabulate

from ...common.blocks import Block, Listing, sections_markdown
from ...common.text import markdown_text, terminal_text
from .archive import Files


class Report(NamedTuple):
    title: str
    summary: Sequence[tuple[str, str]]
    chapters: Sequence[tuple[str, Sequence[Block]]]


def report_files(report: Report, plot: str) -> Files:
    texts = {
        "REPORT.md": _markdown(report),
        "REPORT.html": render("report.html", report=report, plot=Markup(plot)),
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
    chapters = [f"## {heading}\n\n{sections_markdown(blocks)}" for heading, blocks in report.chapters]
    return "\n".join([f"# {markdown_text(report.title)}\n", summary, "![By toolkit](plot.svg)\n", *chapters])


def _plain(report: Report) -> str:
    parts = [report.title, "\n".join(f"{name}: {text}" for name, text in report.summary)]
    for heading, blocks in report.chapters:
        parts += [heading.upper(), *map(_plain_block, blocks)]
    return "\n\n".join(parts) + "\n"


def _plain_block(block: Block) -> str:
    if isinstance(block, Listing):
        return f"{block.title}:\n{textwrap.indent(block.text.rstrip(), '    ')}"
    if not block.header:
        return block.text
    table = tabulate(block.rows, block.header, missingval="-", disable_numparse=True)
    return f"{block.text}:\n{textwrap.indent(table, '    ')}"
