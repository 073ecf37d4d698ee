"""Puts a whole bundle together in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from ...collector.toolkits import Wanted
from ..investigate.investigation import Investigation
from ..rebuild.session import RebuildSession
from .archive import Files, as_json, with_manifest
from .contents import RunnablePart, ptx_only, with_source
from .course import moves_of
from .expected import reported_figures
from .figures import Row, as_csv, with_samples
from .pages import report_files
from .plot import plot_svg
from .privacy import Scrubber
from .report import PTX_REVEALS, report_of
from .summary import title_of


@dataclass(frozen=True)
class Bundle:
    files: Files
    title: str
    sources: tuple[str, ...]
    flags: tuple[str, ...]
    notes: tuple[str, ...]
    """What the user should know before sending it."""
    about_a_run: bool


def assemble(
    session: RebuildSession, known: Investigation, rows: Sequence[Row], offered: Sequence[Wanted], no_source: bool
) -> Bundle:
    """`rows` are from `figures.stored_rows`. Raises WorkError unless the bundle's repro.sh shows the regression."""
    regression, scrubber = session.regression, _scrubber(session)
    samples = [*(known.bisection.samples if known.bisection else ()), known.confirmation and known.confirmation.newest]
    rows = scrubber.data(with_samples(regression, rows, filter(None, samples)))
    _, watched = reported_figures(regression, session.good.observation, session.bad.observation)
    shown = "launch bounds" if regression.kind == "launch bounds" else watched[-1]
    moves = moves_of(regression, rows, shown)
    title = title_of(session, known, moves)

    if no_source:
        contents = ptx_only(session, known, scrubber, title, offered)
    else:
        contents = with_source(session, known, scrubber, title)
    contents = replace(contents, files=contents.files | _diffs(known, scrubber))

    report = scrubber.data(report_of(session, known, contents, title, moves))
    files = contents.files | report_files(report, plot_svg(regression, rows, shown))
    files |= {"figures.csv": as_csv(rows), "figures.json": as_json(rows)}
    sources = tuple(contents.source.files) if contents.source else ()
    facts = {
        "title": report.title,
        "finding": regression.finding.id,
        "kind": regression.kind,
        "arch": regression.arch,
        "good": session.good.toolkit.title,
        "bad": session.bad.toolkit.title,
        "revision": regression.bad.recipe.hash,
        "sources": [f"source/{name}" for name in sources],
        "made_by": f"ptxwatch {version('ptxwatch')}",
        "date": datetime.now(UTC).date().isoformat(),
    }
    notes = [*contents.notes, *(f"{step}: {why}" for step, why in known.problems.items())]
    notes += [PTX_REVEALS] if no_source else _about_the_source(contents, scrubber)
    flags = tuple(dict.fromkeys(contents.flags))
    return Bundle(with_manifest(files, facts), report.title, sources, flags, tuple(notes), regression.about_a_run)


def _scrubber(session: RebuildSession) -> Scrubber:
    stored = session.regression.bad
    places: dict[Path | str, str] = dict.fromkeys(stored.recipe.outside, "<include>")
    for toolkit in (session.good.toolkit, session.bad.toolkit):
        places |= dict.fromkeys(toolkit.folders[1:], "<host>") | dict.fromkeys(toolkit.folders[:1], "<cuda>")
    places |= {session.runner.scratch: "<tmp>", stored.sources(): "source"}
    scrubber = Scrubber(places, stored.contents.values())
    scrubber.hide_user_in(session.regression.finding.case)
    return scrubber


def _diffs(known: Investigation, scrubber: Scrubber) -> Files:
    codes = {"ptx": known.differences.ptx, "sass": known.differences.sass} if known.differences else {}
    return {f"diff/{name}.diff": scrubber.ptx(code.diff).encode() for name, code in codes.items() if code and code.diff}


def _about_the_source(contents: RunnablePart, scrubber: Scrubber) -> list[str]:
    if contents.source is None:
        return []
    texts = {name: f"{name}\n{content.decode(errors='replace')}" for name, content in contents.source.files.items()}
    texts["the flags"] = " ".join(contents.flags)
    notes = []
    if contents.source.changed:
        notes.append(
            f"Paths of this machine were replaced in the bundle's copy of {', '.join(contents.source.changed)}."
        )
    if naming := [name for name, text in texts.items() if scrubber.names_in(text)]:
        notes.append(f"Your user or host name is a word in {', '.join(naming[:10])}. It may be code, so it was left.")
    return notes
