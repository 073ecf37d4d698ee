"""Comments, preprocessor directives and conditionals, which stand outside the grammar."""

import re
from collections.abc import Iterable
from typing import NamedTuple

BOM = b"\xef\xbb\xbf"
WORD = re.compile(rb"(?<![\w$])[A-Za-z_$][\w$]*")

_COMMENT_OR_LITERAL = re.compile(
    rb"""(?P<comment>//(?:\\\r?\n|[^\r\n])*+|/\*.*?\*/)"""
    rb"""|R"(?P<mark>[^(\s"]{0,16})\(.*?\)(?P=mark)"|"(?:\\\r?\n|\\.|[^"\\\n])*+"|\b\d[\w']*|'(?:\\.|[^'\\\n])*+'""",
    re.DOTALL,
)
#   # pragma unroll 4
_DIRECTIVE = re.compile(rb"^[ \t]*(#[ \t]*(\w*)((?:\\\r?\n|[^\r\n])*+))", re.MULTILINE)

Span = tuple[int, int]


class Directive(NamedTuple):
    name: bytes
    argument: bytes
    start: int
    end: int
    """Before any comment that follows it."""
    line_end: int


def comments(content: bytes) -> list[Span]:
    return [match.span() for match in _COMMENT_OR_LITERAL.finditer(content) if match["comment"]]


def blanked(content: bytes, spans: Iterable[Span]) -> bytes:
    """Fills the spans with spaces, so that every position stays."""
    result = bytearray(content)
    for start, end in spans:
        result[start:end] = b" " * (end - start)
    return bytes(result)


def without_comments(content: bytes) -> bytes:
    mark = [(0, len(BOM))] if content.startswith(BOM) else []
    return blanked(content, [*mark, *comments(content)])


def directives(plain: bytes) -> list[Directive]:
    """`plain` has no comments."""
    return [
        Directive(match[2], match[3].strip(), match.start(1), match.start(1) + len(match[1].rstrip()), match.end())
        for match in _DIRECTIVE.finditer(plain)
    ]


def conditionals(found: Iterable[Directive]) -> list[list[Directive]]:
    """Each from its #if to its #endif."""
    unclosed: list[list[Directive]] = []
    closed = []
    for directive in found:
        if directive.name in (b"if", b"ifdef", b"ifndef"):
            unclosed.append([directive])
        elif unclosed and directive.name in (b"elif", b"elifdef", b"elifndef", b"else", b"endif"):
            unclosed[-1].append(directive)
            if directive.name == b"endif":
                closed.append(unclosed.pop())
    return sorted(closed, key=lambda conditional: conditional[0].start)


def words(text: bytes) -> set[bytes]:
    return set(WORD.findall(text))


def line_start(content: bytes, position: int) -> int:
    return content.rfind(b"\n", 0, position) + 1


def code_lines(content: bytes) -> int:
    return sum(1 for line in without_comments(content).split(b"\n") if line.strip())
