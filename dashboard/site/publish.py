"""Writes the static site: the dashboard's overview, findings and kernels, as files."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ...analysis.kernels.history_queries import kernels_by_variant
from ...common.private_paths import PathScrubber, machine_folders
from ...common.text import counted
from ...db.cases import case_locations, load_cases
from ...db.database import now
from ...db.findings import load_findings
from ...db.results import has_builds
from .. import routes
from ..frame import frame
from ..widgets import clip, muted, note, when
from .files import SiteFiles
from .folder import check_folder, install
from .markup import Markup
from .public_data import public_data

_HERE = Path(__file__).parent
_SHEETS = ("base.css", "details.css", "panels.css", "plots.css", "widgets.css")
_METAS = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'self' file:; \
style-src 'self' file: 'unsafe-inline'; img-src 'self' file: data:; base-uri 'none'; form-action 'none'">"""


@dataclass(frozen=True)
class Options:
    title: str = "ptxwatch"
    case_ids: Sequence[int] = ()
    notes: bool = False
    """Whether triage notes, their authors and bug numbers are published."""
    most_kernels: int = 2000


class Published(NamedTuple):
    findings: int
    kernels: int
    kernels_left_out: int

    def summary(self) -> str:
        text = f"Published {counted(self.findings, 'finding')} and {counted(self.kernels, 'kernel page')}."
        if self.kernels_left_out:
            left_out = counted(self.kernels_left_out, "kernel")
            text += f"\n{left_out} got no page. Raise --most-kernels, or choose with --case."
        return text


def publish_site(connection: Connection, folder: Path, options: Options) -> Published:
    """The folder is touched only once the whole site has been made."""
    check_folder(folder)
    scrub = _scrubber(connection).paths
    with tempfile.TemporaryDirectory(prefix="ptxwatch-site-") as made:
        with public_data(connection, options.case_ids, options.notes, scrub):
            done = _write(connection, Path(made), options, scrub)
        install(Path(made), folder)
    return done


def _scrubber(connection: Connection) -> PathScrubber:
    cases = case_locations(connection)
    locations = [Path(location) for location in cases.values() if location]
    folders = [folder for path in locations if path.is_absolute() for folder in (path.parent, path)]
    scrubber = PathScrubber(machine_folders() | dict.fromkeys(folders, "…"))
    for name in cases:
        scrubber.hide_user_in(name)
    return scrubber


def _write(connection: Connection, made: Path, options: Options, scrub: Callable[[str], str]) -> Published:
    findings = load_findings(connection)
    stored = kernels_by_variant(connection, [case.id for case in load_cases(connection)])
    places = {(finding.history, finding.variant): place for place, finding in reversed([*enumerate(findings)])}
    subjects = [(row["history"], row["variant"]) for row in stored]
    chosen = set(sorted(subjects, key=lambda subject: places.get(subject, len(findings)))[: options.most_kernels])
    done = Published(len(findings), len(chosen), len(subjects) - len(chosen))
    site = SiteFiles(findings, [subject for subject in subjects if subject in chosen])

    written: set[str] = set()
    while waiting := sorted(site.addresses.keys() - written):
        for file in waiting:
            more: list[Any] = []
            if file == "index.html":
                more.append(muted(["Published ", when(now())]))
            if file == "kernels.html" and done.kernels_left_out:
                more.append(note(f"{done.kernels_left_out:,} more were not published, and have no page."))
            (made / file).parent.mkdir(exist_ok=True)
            text = _page(connection, site, file, more, options.title, scrub)
            (made / file).write_text(text, encoding="utf-8", errors="replace")
            written.add(file)
    _copy_assets(made / "assets")
    return done


def _page(
    connection: Connection, site: SiteFiles, file: str, more: Sequence[Any], title: str, scrub: Callable[[str], str]
) -> str:
    page, view = routes.open_view(connection, site.addresses[file])
    view, root = replace(view, published=True), "../" * file.count("/")

    def href_of(address: str) -> str | None:
        target = site.file_of(address, page.path)
        return target and root + target

    parts = page.render(view) if has_builds(connection) else [routes.no_results()]
    main = Markup(view, href_of, scrub).of([*parts, *more])
    menu = {href: each for each in routes.PAGES if each.in_menu and (href := href_of(each.path))}
    scripts = ["plotly.min.js", "site.js"] if 'class="graph"' in main else ["site.js"]
    filled = {
        "metas": _METAS,
        "title": escape(clip(f"{page.title} · {scrub(title)}", 100)),
        "css": "".join(f'<link rel="stylesheet" href="{root}assets/{sheet}">' for sheet in _SHEETS),
        "app_entry": f'<div class="stack">{main}</div>',
        "config": "",
        "scripts": "".join(f'<script src="{root}assets/{script}"></script>' for script in scripts),
        "renderer": "",
    }
    return frame(menu, read_only=True, root=root, name=clip(scrub(title), 28), current=page.path, parts=filled)


def _copy_assets(folder: Path) -> None:
    folder.mkdir()
    shared = [_HERE.parent / "assets" / name for name in (*_SHEETS, "theme.js", "icon.svg")]
    for source in (*shared, _HERE / "site.js"):
        shutil.copyfile(source, folder / source.name)
    (folder / "plotly.min.js").write_bytes((files("plotly") / "package_data" / "plotly.min.js").read_bytes())
