"""The source lines that a compiler's messages name, and those messages after the lines have moved."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

# k.cu(8): warning #177-D: ...        k.cu(5): here        (7): here
_HEAD = re.compile(r"(?P<file>\S.*?)??\((?P<number>\d+)\): (?P<here>here)?")
# instantiation of "void g(T) [with T=int]" at line 5 of k.cu        (declared at line 3)
_WITHIN = re.compile(r"\bat line (?P<number>\d+)(?: of (?P<file>.+?)(?=\)|\s*$))?")
# k.cu:2:2: warning: #warning hello        <command-line>: note: ...        In file included from k.cu:1:
#     2 | #warning hello
_OF_PREPROCESSOR = re.compile(
    r"\S.*:\d+: (?:warning|note): |<command.line>|cc1plus: "
    r"|(?:In file included| +) from .+:\d+[:,]$| {1,5}\d* \|(?: |$)"
)


class SourceLine(NamedTuple):
    file: str
    """From the compiler's working folder."""
    number: int


def preprocessor_lines(log: str) -> list[str]:
    """The host compiler's messages."""
    return [line for line in log.split("\n") if _OF_PREPROCESSOR.match(line)]


def cited_in(log: str) -> set[SourceLine]:
    """The case's own lines that the front end's messages name."""
    cited = set[SourceLine]()

    def noted(line: SourceLine) -> int:
        cited.add(line)
        return line.number

    renumbered(log, noted)
    return cited


def renumbered(log: str, new_number: Callable[[SourceLine], int]) -> str:
    """The front end leaves out a line's file where that is the file of the message."""
    file_of_message = ""

    def moved(match: re.Match[str]) -> str:
        file = match["file"] or file_of_message
        if not file or file.startswith("/"):
            return match[0]
        number = new_number(SourceLine(posixpath.normpath(file), int(match["number"])))
        start, end = (position - match.start() for position in match.span("number"))
        return f"{match[0][:start]}{number}{match[0][end:]}"

    lines = []
    for line in log.split("\n"):
        if _OF_PREPROCESSOR.match(line) or line.startswith(("ptxas", "nvlink")):  # ptxas counts the lines of the PTX.
            lines.append(line)
        elif head := _HEAD.match(line):
            if not head["here"]:
                file_of_message = head["file"]
            lines.append(moved(head) + _WITHIN.sub(moved, line[head.end() :]))
        else:
            lines.append(_WITHIN.sub(moved, line))
    return "\n".join(lines)
