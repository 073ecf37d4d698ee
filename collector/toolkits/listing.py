"""The toolkits that can be had or are installed, as flat rows and as a table."""

from collections.abc import Iterable
from typing import Any

from ...common.blocks import Table
from . import store
from .specs import obtainable
from .wanted import Wanted


def listing(*, every_patch: bool = False, only_installed: bool = False, refresh: bool = False) -> list[dict[str, Any]]:
    def is_shown(wanted: Wanted) -> bool:
        return wanted.installed or (not only_installed and (every_patch or wanted.label == wanted.release))

    return [_row(wanted) for wanted in obtainable(refresh) if is_shown(wanted)]


def listing_table(rows: Iterable[dict[str, Any]]) -> Table:
    lines = []
    for row in rows:
        installed = megabytes(row["size"]) if row["installed"] else "no"
        lines.append([row["toolkit"], row["version"], row["compiler"], row["source"], installed, row["host_compiler"]])
    return Table("", ["toolkit", "version", "compiler", "source", "installed", "host compiler"], lines)


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def _row(wanted: Wanted) -> dict[str, Any]:
    toolkit = store.load(wanted.folder)
    return {
        "toolkit": wanted.label,
        "version": toolkit.version if toolkit else wanted.version,
        "compiler": wanted.compiler,
        "source": toolkit.source if toolkit else ", ".join(dict.fromkeys(offer.source for offer in wanted.offers)),
        "installed": toolkit is not None,
        "size": toolkit and store.disk_usage(wanted.folder),
        "host_compiler": toolkit and toolkit.host_compiler,
        "default_std": toolkit and toolkit.default_std,
        "archs": toolkit and toolkit.archs,
        "parts": toolkit and toolkit.parts,
        "program": toolkit and str(toolkit.program),
    }
