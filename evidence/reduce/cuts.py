"""A way to make the source smaller, and the files that come of it."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..rebuild.edits import Edit, Files, edited
from ..syntax.lexing import Span, without_comments, words

_GAP = b"\x00"
_EMPTIED_LINE = re.compile(rb"^[ \t]*\x00[ \t\x00]*(?:\r?\n|\Z)", re.MULTILINE)
_GAP_AT_LINE_END = re.compile(rb"(?<![ \t])[ \t]*\x00[ \t\x00]*(?=\r?$)", re.MULTILINE)
_IDLE_BLANK_LINES = re.compile(
    rb"(?:\A|(?<=\{\n)|(?<=\{\r\n))(?:[ \t]*\r?\n)+|^[ \t]*\r?\n(?=[ \t]*(?:\r?\n|\}|\Z))", re.MULTILINE
)


@dataclass(frozen=True)
class Cut:
    edits: tuple[Edit, ...] = ()
    drops: frozenset[str] = frozenset()
    """Whole files."""
    defines: frozenset[bytes] = frozenset()
    """Names that nothing else defines. While one is still mentioned, the cut is not worth a compile."""

    @classmethod
    def of(cls, file: str, *spans: Span, defines: Iterable[bytes] = ()) -> "Cut":
        return cls(tuple(Edit(file=file, start=start, end=end) for start, end in spans), defines=frozenset(defines))

    def size(self, files: Files) -> int:
        return sum(edit.end - edit.start for edit in self.edits) + sum(len(files[name]) for name in self.drops)

    def mark(self, files: Files) -> str:
        """Identifies the cut by its text and what comes just before it, which outlast changes elsewhere."""
        texts = [(e.file, files[e.file][max(0, e.start - 24) : e.end].split(), e.text) for e in self.edits]
        return hashlib.sha256(repr((texts, sorted(self.drops))).encode()).hexdigest()[:10]


def joined(cuts: Sequence[Cut]) -> Cut:
    return Cut(
        tuple(edit for cut in cuts for edit in cut.edits),
        frozenset(name for cut in cuts for name in cut.drops),
        frozenset(name for cut in cuts for name in cut.defines),
    )


def halvings(cuts: Sequence[Cut], shortest: int = 1) -> Iterator[Cut]:
    """All of them at once, then each half, each quarter and so on, as delta debugging tries them."""
    level = [cuts]
    while level := [run for run in level if len(run) >= shortest]:
        yield from map(joined, level)
        level = [half for run in level if len(run) > 1 for half in (run[len(run) // 2 :], run[: len(run) // 2])]


def applied(files: Files, cut: Cut) -> dict[str, bytes]:
    """The files after the cut, without the lines that it leaves empty."""
    touched = {edit.file for edit in cut.edits}
    return {
        name: _tidy(content) if name in touched else content
        for name, content in edited(files, cut.edits, _GAP).items()
        if name not in cut.drops
    }


def leaves_a_name_undefined(files: Files, cut: Cut) -> bool:
    """`files` are those after the cut."""
    suspects = (content for content in files.values() if any(name in content for name in cut.defines))
    return any(cut.defines & words(without_comments(content)) for content in suspects)


def weight(files: Files) -> int:
    """Falls with every cut that is taken, so a reduction ends."""
    return len(files) + sum(len(content.translate(None, b" \t\r\n")) for content in files.values())


def _tidy(content: bytes) -> bytes:
    content = _GAP_AT_LINE_END.sub(b"", _EMPTIED_LINE.sub(b"", content))
    content = re.sub(rb"(?<=[ \t])\x00[ \x00]*|\x00", b"", content)
    return _IDLE_BLANK_LINES.sub(b"", content)
