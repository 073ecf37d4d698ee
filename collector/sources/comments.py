"""A source file's lines without their comments."""

import re
from collections.abc import Iterator

_COMMENT_OR_TEXT = re.compile(
    rb"(?P<comment>//(?:\\\n|[^\n])*+|/\*.*?\*/)"
    rb"""|"(?:[^"\\\n]|\\.)*+"|\b\d[\w.']*+|'(?:[^'\\\n]|\\.)*+'|include\w*[ \t(]*<[^>\n]*>|\\\n""",
    re.DOTALL,
)
# Raw strings, trigraphs, and line ends that compilers take in their own ways or that split a comment's marks.
_HARD_TO_READ = re.compile(rb'R"|\?\?/|[\r\v]|\\[ \t]+\n|[*/]\\\n')
_JOINED = b"\v"


def code_lines(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each that holds code, with its number. Lines that a comment or a backslash joins are one.

    Where a comment cannot be told from code for sure, the file comes whole, as one line.
    """
    content = content.replace(b"\r\n", b"\n")
    if _HARD_TO_READ.search(content):
        yield 0, content
        return
    number = 1
    for line in _COMMENT_OR_TEXT.sub(_on_one_line, content).split(b"\n"):
        if line.strip():
            yield number, line.rstrip(b" \t")
        number += 1 + line.count(_JOINED)


def _on_one_line(match: re.Match[bytes]) -> bytes:
    if match["comment"]:
        return b" " + _JOINED * match[0].count(b"\n")
    return match[0].replace(b"\n", _JOINED)
