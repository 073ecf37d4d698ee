"""A kernel's stored source around the lines that touch local memory."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection

from ...db.blobs import load_blob
from ...db.cases import load_recipe
from ...db.lines import LineReport, LocalLine

MOST_MARKED_LINES = 60
_CONTEXT = 2
_LONGEST_TEXT = 300


class SourceLine(NamedTuple):
    number: int
    text: str
    uses: list[LocalLine]
    """Empty for a line that is only there as context."""


class Annotated(NamedTuple):
    files: dict[str, list[SourceLine]]
    elsewhere: list[LocalLine]
    """Uses that no line of the case's own files leads to."""
    left_out: int
    """Marked lines beyond the MOST_MARKED_LINES with the most bytes."""


def annotated_source(connection: Connection, revision_id: int, report: LineReport) -> Annotated:
    """A use inside a toolkit's header is put on the case's own line that leads there."""
    recipe = load_recipe(connection, revision_id)
    own = recipe.files if recipe else {}
    uses: dict[tuple[str, int], list[LocalLine]] = defaultdict(list)
    elsewhere = []
    for use in report.local:
        places = ((frame.file, frame.line) for frame in use.chain if frame.file in own and frame.text is not None)
        file, number = next(places, (None, None))
        if file and number:
            uses[file, number].append(use)
        else:
            elsewhere.append(use)
    heaviest = sorted(uses, key=lambda place: -sum(use.store_bytes + use.load_bytes for use in uses[place]))
    marked = {place: uses[place] for place in heaviest[:MOST_MARKED_LINES]}
    files = {}
    for file in dict.fromkeys(file for file, _ in marked):
        lines = load_blob(connection, own[file]).splitlines()
        near = {n + step for name, n in marked if name == file for step in range(-_CONTEXT, _CONTEXT + 1)}
        files[file] = [
            SourceLine(n, lines[n - 1].decode("utf-8-sig", "replace")[:_LONGEST_TEXT], marked.get((file, n), []))
            for n in sorted(near)
            if 0 < n <= len(lines)
        ]
    return Annotated(files, elsewhere, len(uses) - len(marked))
