"""Stores a build that was not compiled, with the figures and messages of the one that had its text."""

from dataclasses import replace

from sqlalchemy import Connection

from ....db.builds import BuildResult, Slot, store_build
from ....db.records import Figures
from ....db.same_text import copy_figures, load_same_text
from .citations import SourceLine, preprocessor_lines, renumbered


def store_reused(connection: Connection, run_id: int, slot: Slot, result: BuildResult) -> bool:
    """`result.log` has what the preprocessor said this time. False if the earlier build is gone."""
    found = load_same_text(connection, slot, result.text_key or "")
    if found is None:
        return False
    build_id, earlier = found
    numbers = {cited.position: cited.number for cited in result.cited_lines}
    moves = {SourceLine(cited.file, cited.number): numbers[cited.position] for cited in earlier.cited_lines}
    old_log = earlier.log or ""
    fresh = iter(preprocessor_lines(result.log or ""))
    lines = renumbered(old_log, lambda line: moves.get(line, line.number)).split("\n")
    lines = [next(fresh) if preprocessor_lines(line) else line for line in lines]
    messages = {old.strip(): new.strip() for old, new in zip(old_log.split("\n"), lines, strict=True)}
    diagnostics = [
        replace(each, message=messages.get(each.message, each.message)) for each in earlier.figures.diagnostics
    ]
    whole = replace(
        earlier,
        figures=Figures(diagnostics=tuple(diagnostics)),
        log="\n".join(lines),
        command=result.command,
        text_key=result.text_key,
        cited_lines=result.cited_lines,
        reused=True,
    )
    copy_figures(connection, build_id, store_build(connection, run_id, slot, whole))
    return True
