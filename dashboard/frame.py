"""The HTML around every page, served or published. It is painted before any script has loaded."""

import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

from .page import Page


def frame(
    menu: Mapping[str, Page[Any]],
    *,
    read_only: bool,
    root: str = "/",
    name: str = "ptxwatch",
    current: str | None = None,
    parts: Mapping[str, str] = {},
) -> str:
    """`menu` has the pages by link, the first page first. The `{%parts%}` that are not given are left for Dash."""

    def entry(href: str, page: Page[Any]) -> str:
        mark = ' aria-current="page"' if page.path in (current, f"{current}s") else ""
        return f'<a href="{href}"{mark}>{escape(page.title)}</a>'

    values = {
        "menu": "".join(entry(href, page) for href, page in menu.items()),
        "mode": '<span class="badge">read-only</span>' if read_only else "",
        "home": next(iter(menu)),
        "root": root,
        "name": escape(name),
        **parts,
    }
    template = Path(__file__).with_name("frame.html").read_text()
    return re.sub(r"\{%(\w+)%\}", lambda mark: values.get(mark[1], mark[0]), template)
