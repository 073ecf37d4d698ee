"""A change that is yet to be compiled."""

import posixpath
import re
from dataclasses import dataclass

from ...collector.toolkits import Toolkit
from ..rebuild.edits import Edit
from ..syntax.source import SourceFile
from .model import Kind

NO_EDIT = "compile with"
"""How the title begins of every change that leaves the source as it is."""


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    name: str
    title: str
    edits: tuple[Edit, ...] = ()
    flags: tuple[str, ...] = ()
    toolkit: Toolkit | None = None
    price: str | None = None
    """A cost that no figure shows."""

    @classmethod
    def in_source(cls, kind: Kind, name: str, what: str, source: SourceFile, at: int, *edits: Edit) -> "Candidate":
        place = f"{posixpath.basename(source.name)}:{source.line_of(at)}"
        return cls(kind, fit_for_a_file(f"{name}-{place}"), f"{what} ({place})", edits)

    @classmethod
    def of_flags(cls, kind: Kind, *flags: str) -> "Candidate":
        return cls(kind, fit_for_a_file(" ".join(flags)), f"{NO_EDIT} {' '.join(flags)}", flags=flags)


def fit_for_a_file(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", name).strip("-")[:100]
