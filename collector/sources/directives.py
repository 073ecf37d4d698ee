"""The `#include` and `#define` lines of a source file, whatever condition they stand under."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...common.errors import InputError
from ...db.blobs import content_hash

MOST_FILE_BYTES = 256 * 2**20
_LONGEST_CONDITION = 2000

HEADER_NAME = re.compile(r'"[^"\n]+"|<[^>\n]+>')

_SPACE = r"(?:[ \t]|/\*(?:[^*]|\*(?!/))*+\*/)*+"
# #include "grid.cuh"   #include_next <math.h>   __has_include(<cuda/std/span>)   #include BACKEND(fft)
# and a macro that wraps __has_include: HAS(<span>)   HAS("config.h")
_INCLUDE_OR_TEXT = re.compile(
    rf"(?:(?:(?:\#|%:){_SPACE}(?:include|import)|(?P<asks>__has_include))(?P<next>_next)?\b{_SPACE}\(?{_SPACE}"
    r"""|(?P<wraps>\()[ \t]*(?=(?:<[\w./+-]+>|"[\w./+-]+")[ \t]*\)))"""
    rf"(?P<operand>{HEADER_NAME.pattern}|\w+)"
    r"""|//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)|R"(?P<mark>\w{0,16})\((?s:.*?)(?:\)(?P=mark)"|\Z)|'\\?"'|"(?:[^"\\\n]|\\.)*+\""""
)
# #define BACKEND "cuda/fft.cuh", perhaps after #ifndef BACKEND
_DEFINE = re.compile(r"\#[ \t]*(?:ifndef[ \t]+(\w+)\s*\#[ \t]*)?define[ \t]+(\w+)(.*)")
_CONDITION = re.compile(r"[ \t]*\#[ \t]*(?:el)?if\b")
_DIRECTIVE = re.compile(r"\#.*")
_ONCE = re.compile(rb'#[ \t]*pragma[ \t]+once|_Pragma\("once"\)')


class Include(NamedTuple):
    operand: str
    """A name in its quotes or angle brackets, or a macro."""
    is_next: bool = False
    only_asks: bool = False
    """It is a `__has_include`."""

    @property
    def name(self) -> str | None:
        """None for a macro."""
        return self.operand[1:-1] if self.operand[0] in '"<' else None

    @property
    def quoted(self) -> bool:
        return self.operand[0] == '"'


@dataclass(frozen=True)
class SourceFile:
    content: bytes

    @cached_property
    def hash(self) -> str:
        return content_hash(self.content)

    @cached_property
    def includes(self) -> list[Include]:
        """Not those in comments and strings."""
        return [_include(match) for match in _INCLUDE_OR_TEXT.finditer(self._text) if _names_a_header(match)]

    @cached_property
    def defines(self) -> list[tuple[str, str, str]]:
        """The macro of an `#ifndef` just before each, if there is one, its own macro, and its body."""
        return _DEFINE.findall(self._text)

    @cached_property
    def directives_hash(self) -> str:
        """It stays the same through edits that cannot change what is included."""
        return content_hash(os.fsencode("\n".join(_DIRECTIVE.findall(self._text))))

    @property
    def _text(self) -> str:
        return os.fsdecode(self.content).replace("\\\r\n", "").replace("\\\n", "")


def read_source(path: Path) -> SourceFile:
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_FILE_BYTES // 2**20} MB for a source file")
        return SourceFile(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def is_included_once(content: bytes) -> bool:
    return _ONCE.search(content) is not None


def with_operands(content: bytes, replacement: Callable[[str], str]) -> bytes:
    """The content with each include's operand replaced. Every line stays where it was."""

    def replaced(match: re.Match[str]) -> str:
        if not _names_a_header(match):
            return match[0]
        return match[0].removesuffix(match["operand"]) + replacement(match["operand"])

    return os.fsencode(_INCLUDE_OR_TEXT.sub(replaced, os.fsdecode(content)))


def _names_a_header(match: re.Match[str]) -> bool:
    if match["wraps"] and match["operand"].startswith('"'):  # A condition can hold a string for no other reason.
        line = match.string[max(match.start() - _LONGEST_CONDITION, 0) : match.start()].rpartition("\n")[2]
        return bool(_CONDITION.match(line))
    return bool(match["operand"])


def _include(match: re.Match[str]) -> Include:
    return Include(match["operand"], bool(match["next"]), bool(match["asks"] or match["wraps"]))
