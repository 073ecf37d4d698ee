"""From an address to a page's components, or to a calm message."""

import logging
import os
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from sqlalchemy import Connection

from ..common.errors import InputError, WorkError
from ..common.locations import database_path
from ..db.database import Database
from ..db.results import has_builds
from .jobs import Jobs
from .page import Page, View
from .pages import build, constants, finding, findings, overview, runs
from .pages.compare import page as compare
from .pages.kernel import listing as kernels
from .pages.kernel import page as kernel
from .widgets import empty, stale

PAGES: list[Page[Any]] = [
    overview.PAGE,
    findings.PAGE,
    finding.PAGE,
    kernels.PAGE,
    kernel.PAGE,
    compare.PAGE,
    constants.PAGE,
    runs.PAGE,
    build.PAGE,
]

LONGEST_URL = 32_000


def open_view(connection: Connection, url: str, jobs: Jobs | None = None) -> tuple[Page[Any], View[Any]]:
    if len(url) > LONGEST_URL:
        raise InputError(f"the address has {len(url):,} characters, and the limit is {LONGEST_URL:,}.")
    path, _, search = url.encode(errors="replace").decode().partition("?")
    page = next((page for page in PAGES if page.path == (path.rstrip("/") or "/")), None)
    if page is None:
        raise InputError(f"there is no page at {path[:200]}.")
    query = parse_qs(search)
    for_download = bool(query.pop("download", None))
    return page, View(connection, page.path, query, page.params.read(query), jobs, for_download)


def render(database: Database, url: str, jobs: Jobs | None = None) -> list[Any]:
    try:
        with database.read() as connection:
            if not has_builds(connection):
                return [no_results(database.path)]
            page, view = open_view(connection, url, jobs)
            return list(page.render(view))
    except InputError as error:
        return [stale(str(error))]
    except OverflowError:
        return [stale("a number in it is too large.")]
    except WorkError as error:
        return [empty("The results cannot be read", str(error))]
    except Exception:
        logging.getLogger(__name__).exception("cannot show %r", url.partition("?")[0][:200])
        return [
            empty("This page could not be shown", "That is a fault in ptxwatch. The server's output has the detail.")
        ]


def download(database: Database, url: str, filename: str, jobs: Jobs | None = None) -> str | bytes:
    """Only what the page itself offers."""
    with database.read() as connection:
        page, view = open_view(connection, url, jobs)
        if has_builds(connection):
            page.render(view)
        if filename not in view.downloads:
            raise InputError("this page has no such download.")
        return view.downloads[filename]()


def no_results(db: Path | None = None) -> Any:
    text = "Build the corpus, or a kernel of your own. Results appear here as they come in."
    option = f" --db {shlex.quote(os.path.relpath(db))}" if db and db != database_path(None) else ""
    return empty("No results yet", text, f"ptxwatch run{option}\nptxwatch run kernel.cu --toolkit 12.4..latest{option}")
