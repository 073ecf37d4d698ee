"""Builds edited copies of a finding's files, in the runner's scratch folder."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...collector.sources.snapshot import write_files
from ...collector.toolkits import Toolkit
from ..syntax.lexing import BOM, conditionals, directives, without_comments
from ..syntax.source import Live
from .edits import Edit, Files, edited
from .session import RebuildSession, Trial
from .stored_build import rebuild

_MARK = re.compile(r"ptxwatch_was_here_(\d+)_")
NO_WARNINGS = ("-w", "--disable-warnings")


def files_of(session: RebuildSession) -> dict[str, bytes]:
    stored = session.regression.bad
    return {name: stored.contents[key] for name, key in stored.recipe.files.items()}


def build_draft(
    session: RebuildSession,
    toolkit: Toolkit,
    files: Files,
    flags: Sequence[str] = (),
    *,
    timeout: float | None = None,
    with_warnings: bool = False,
) -> Trial:
    """Modules whose source is not among `files` are left out."""
    stored = session.regression.bad
    units = [unit for unit in stored.recipe.units if stored.recipe.path_of(unit) in files]
    if with_warnings and not any("Werror" in flag for flag in stored.recipe.flags_of_all_units):
        units = [replace(unit, flags=tuple(flag for flag in unit.flags if flag not in NO_WARNINGS)) for unit in units]
    recipe = replace(stored.recipe, units=tuple(units), files={name: name for name in files})
    with tempfile.TemporaryDirectory(dir=session.runner.scratch, ignore_cleanup_errors=True) as folder:
        write_files(recipe, files.__getitem__, Path(folder))
        draft = replace(stored, recipe=recipe)
        compiled = rebuild(
            session.runner, draft, toolkit, flags, sources=Path(folder), timeout=timeout or session.timeout
        )
    return Trial(toolkit, compiled, session.regression.observe(compiled.result))


def live_parts(
    session: RebuildSession, toolkits: Sequence[Toolkit], files: Files, timeout: float | None = None
) -> Live | None:
    """The files and #if branches that any of the toolkits reads, or None if they do not tell.

    Only a compiler knows its own macros, so each is given a copy with a #warning in every file and branch.
    """
    places: list[tuple[str, int | None]] = []
    marks = []

    def mark(name: str, branch: int | None, at: int) -> None:
        text = b"\n#warning ptxwatch_was_here_%d_\n" % len(places)
        places.append((name, branch))
        marks.append(Edit(file=name, start=at, end=at, text=text))

    for name, content in files.items():
        mark(name, None, len(BOM) if content.startswith(BOM) else 0)
        for conditional in conditionals(directives(without_comments(content))):
            for branch in conditional[:-1]:
                mark(name, branch.start, branch.line_end)
    if len(places) == 1:
        return dict.fromkeys(files, ())
    live: dict[str, set[int]] = {}
    for toolkit in toolkits:
        trial = build_draft(session, toolkit, edited(files, marks), timeout=timeout, with_warnings=True)
        for number in _MARK.findall(trial.compiled.result.log or ""):
            name, branch = places[int(number)]
            branches = live.setdefault(name, set())
            if branch is not None:
                branches.add(branch)
    recipe = session.regression.bad.recipe
    return live if all(name in live for name in map(recipe.path_of, recipe.units) if name in files) else None
