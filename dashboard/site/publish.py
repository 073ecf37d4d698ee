"""Writes the static site: the overview, the findings and the kernels' plots."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from sqlalchemy import Connection

from ...analysis.findings import wording
from ...analysis.findings.tables import arch_story, verdict_of
from ...analysis.kernels.history_queries import kernels_by_variant
from ...common.text import counted, percent
from ...db.cases import load_cases
from ...db.database import now
from ...db.findings import load_findings
from ...db.metrics import TITLES
from ...db.recipe import digest
from ..theme import TEMPLATE
from ..widgets.text import clip, figure, sentence
from . import content
from .folder import check_folder, install
from .privacy import without_folders

_HERE = Path(__file__).parent
_SHARED = ("base.css", "details.css", "panels.css", "plots.css", "widgets.css", "theme.js", "icon.svg")

Subject = tuple[str, str]
"""A kernel's history and a variant."""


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
    with tempfile.TemporaryDirectory(prefix="ptxwatch-site-") as made:
        done = _write(connection, Path(made), options)
        install(Path(made), folder)
    return done


def _write(connection: Connection, made: Path, options: Options) -> Published:
    cases = [case for case in load_cases(connection) if case.id in (options.case_ids or [case.id])]
    findings = load_findings(connection, case_ids=options.case_ids)
    if not options.notes:
        findings = [replace(finding, bug=None, came_back=None) for finding in findings]
    stored = kernels_by_variant(connection, [case.id for case in cases])
    places = {(finding.history, finding.variant): place for place, finding in reversed([*enumerate(findings)])}
    kernels = sorted(stored, key=lambda row: places.get((row["history"], row["variant"]), len(findings)))
    kernels = kernels[: options.most_kernels]
    pages = {subject: f"kernels/{digest(*subject)[:16]}.html" for subject in map(_subject, kernels)}
    environment = _environment(options.title, pages)

    def page(name: str, template: str, **values: Any) -> None:
        (made / name).parent.mkdir(exist_ok=True)
        text = environment.get_template(template).render(values, root="../" * name.count("/"), here=name)
        (made / name).write_text(text, encoding="utf-8", errors="replace")

    summary = content.summary(connection, cases, findings, len({row["history"] for row in stored}))
    for name, heat in content.heat_maps(connection, cases, findings, narrowed=bool(options.case_ids)).items():
        page(name, "overview.html", heat=heat, published=now(), **summary)
    page("findings.html", "findings.html", findings=findings)
    page("kernels.html", "kernels.html", kernels=kernels, left_out=len(stored) - len(kernels), troubled=places)
    for finding in findings:
        page(f"findings/{finding.id}.html", "finding.html", **content.finding(connection, finding, options.notes))
    for subject, name in pages.items():
        page(name, "kernel.html", **content.kernel(connection, *subject))
    _copy_assets(made / "assets")
    return Published(len(findings), len(kernels), len(stored) - len(kernels))


def _subject(row: dict[str, Any]) -> Subject:
    return row["history"], row["variant"]


def _environment(title: str, pages: dict[Subject, str]) -> Environment:
    def published(value: Any) -> Any:
        return without_folders(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    loader = FileSystemLoader(_HERE / "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, finalize=published)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"percent": percent, "figure": figure, "counted": counted}
    environment.filters |= {
        "clip": lambda text, longest: clip(without_folders(text), longest),
        "sentence": lambda text: sentence(without_folders(text)),
        "when": lambda time: f"{time[:10]} {time[11:16]} UTC",
    }
    environment.globals |= {"site": title, "kernel_pages": pages, "wording": wording, "titles": TITLES}  # type: ignore
    environment.globals |= {"arch_story": arch_story, "verdict_of": verdict_of, "plot_theme": TEMPLATE}  # type: ignore
    return environment


def _copy_assets(folder: Path) -> None:
    folder.mkdir()
    for source in (*(_HERE.parent / "assets" / name for name in _SHARED), _HERE / "site.js"):
        shutil.copyfile(source, folder / source.name)
    (folder / "plotly.min.js").write_bytes((files("plotly") / "package_data" / "plotly.min.js").read_bytes())
