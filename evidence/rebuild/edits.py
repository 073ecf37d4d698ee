"""Changes to a revision's files, made in memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pydantic import BaseModel

from .content import Content

Files = Mapping[str, bytes]
"""By their paths in the revision."""


class Edit(BaseModel, frozen=True):
    """Replaces a range of bytes in one of the revision's files."""

    file: str
    start: int
    end: int
    text: Content = b""


def edited(files: Files, edits: Iterable[Edit], gap: bytes = b"") -> dict[str, bytes]:
    """An edit inside another's range is void. `gap` stands where something was taken out."""
    pieces: defaultdict[str, list[bytes]] = defaultdict(list)
    done: defaultdict[str, int] = defaultdict(int)
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if edit.start >= done[edit.file]:
            pieces[edit.file] += [files[edit.file][done[edit.file] : edit.start], edit.text or gap]
        done[edit.file] = max(done[edit.file], edit.end)
    return {name: b"".join([*pieces[name], content[done[name] :]]) for name, content in files.items()}
