"""What one line of ptxas, nvlink or cuobjdump says, behind any prefix. reader.py tells which belong together."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ....db.records import Diagnostic
from .records import NAMELESS, LoggedKernel, LoggedModule, Tool

_NUMBER = r"([0-9]{1,12})"
_ARCH = r"(sm_[1-9][0-9]{1,2}[af]?)"
_QUOTED = r"'([^'\s]+|[^'\n]+\))'"
"""A symbol, or its signature if the log went through c++filt."""

# ptxas info    : Used 8 registers
# ptxas : info : Used 8 registers
# info    : used 8 registers
_USUAL_INFO = "ptxas info    : "
_INFO = re.compile(r"info[ \t]{0,16}:(?=\s*(?:Compiling|Function|[Uu]sed|[0-9]))")
_TARGET = re.compile(rf"\(target: {_ARCH}\)")
# Compiling entry function '_Z4stepPf' for 'sm_80'
ENTRY = re.compile(rf"Compiling entry function\s*{_QUOTED}(?:\s*for\s*'{_ARCH}'|(?!\s*f))")
# Function properties for _Z4stepPf
# Function properties for '_Z4stepPf':
PROPERTIES = re.compile(rf"Function properties for ?(?:{_QUOTED}|([^(\n]+\((?:(?!Function ).)*\)(?=\s*$)|[\w$.@]*))")
#     24 bytes stack frame, 20 bytes spill stores, 20 bytes spill loads
_FRAME = re.compile(rf"\b{_NUMBER} bytes stack frame, +{_NUMBER} bytes spill stores, +{_NUMBER} bytes spill loads")
# Used 10 registers, used 1 barriers, 24 bytes cumulative stack size, 28+16 bytes smem, 360 bytes cmem[0]
# used 46 registers, used 1 barriers, 136 stack, 1056 bytes smem, 540 bytes cmem[0], 0 bytes lmem
_USED = re.compile(rf"[Uu]sed {_NUMBER} registers")
_FIELD = re.compile(
    rf", +(?:used )?{_NUMBER}(?:\+{_NUMBER})? (?:bytes )?(?:cumulative )?"
    rf"(barriers|stack|smem|lmem|textures|surfaces|samplers|cmem\[{_NUMBER}\])(?: size)?"
)
# 323 bytes gmem, 464 bytes cmem[3]
_GMEM = re.compile(rf"{_NUMBER} bytes gmem")
_BANK = re.compile(rf"\b{_NUMBER} bytes cmem\[{_NUMBER}\]")

# arch = sm_80
_DUMP_ARCH = re.compile(rf"\barch = {_ARCH}\s*$")
#  Function _Z4stepPf:
_DUMP_FUNCTION = re.compile(r"Function ([\w$.@]+|[\w(](?:(?!Function ).)*\)):\s*$")
#   REG:24 STACK:UNKNOWN SHARED:1024 LOCAL:0 CONSTANT[0]:536 TEXTURE:0 SURFACE:0 SAMPLER:0
_DUMP_FIGURES = re.compile(rf"REG:{_NUMBER}\s+STACK:(?:{_NUMBER}|UNKNOWN)\s+SHARED:{_NUMBER}\s")
#   GLOBAL:0 CONSTANT[3]:40
_DUMP_GLOBAL = re.compile(rf"\bGLOBAL:{_NUMBER}\s")
_DUMP_BANK = re.compile(rf"CONSTANT\[{_NUMBER}\]:{_NUMBER}\s")

# 2>  (MSBuild)      #12 3.456  (BuildKit)      [rank3]:  (torchrun)
_STREAM = re.compile(r"(?<!\S)(?:([0-9:]{1,12})>|(#[0-9]{1,6}) [0-9]+\.[0-9]+ |\[(rank[0-9]{1,6})\])")
_LONGEST_PREFIX = 200
_LONGEST_FIGURES = 1000


@dataclass(slots=True)
class Named:
    """ptxas's `Function properties`, of a kernel or of a device function."""

    symbol: str


class Frame(NamedTuple):
    stack: int
    spill_stores: int
    spill_loads: int


class Usage(NamedTuple):
    """The line that ends a kernel's record. It names no kernel."""

    tool: Tool
    arch: str | None
    registers: int
    barriers: int | None
    stack: int | None
    smem: int | None
    cmem: tuple[tuple[int, int], ...]
    cut: bool


Said = LoggedKernel | Named | Frame | Usage | LoggedModule | Diagnostic
Line = tuple[Said, str | None]
"""With the job that wrote it, where the line's prefix tells."""


def read_lines(lines: Iterable[str], diagnose: Callable[[str], Diagnostic | None]) -> Iterator[Line]:
    dump = _Dump()
    for line in lines:
        prefix, found, text = line.partition(_USUAL_INFO)
        if found:
            said = _usual(text) or _info(text, True)
        elif "info" in line and (info := _INFO.search(line)):
            prefix = line[: info.end()]
            said = _info(line[info.end() :].lstrip(), "ptxas" in prefix[-24:])
        else:
            said = None
        if said is None and (at := line.find(" bytes stack frame,")) > 0:
            said = _frame(line[max(at - 13, 0) : at + 100])
        if said := said or dump.read(line) or diagnose(line):
            marked = prefix and (">" in prefix or "#" in prefix or "[rank" in prefix)
            yield said, _stream(prefix[:_LONGEST_PREFIX]) if marked else None


def _usual(text: str) -> Said | None:
    """The lines that come with every kernel, read without the cost of a pattern over a long symbol."""
    if text[:1] == "U":
        return _usage(text[:_LONGEST_FIGURES])
    if text.startswith("Compiling entry function '"):
        symbol, _, rest = text[26:].partition("'")
        if symbol.isidentifier() and (arch := _arch_after_symbol(rest[:20])):
            return LoggedKernel("ptxas", symbol, arch)
    elif text.startswith("Function properties for ") and (symbol := text[24:].rstrip()).isidentifier():
        return Named(symbol)
    return None


@lru_cache(maxsize=256)
def _arch_after_symbol(text: str) -> str | None:
    return match[1] if (match := re.match(rf" for '{_ARCH}'", text)) else None


@lru_cache(maxsize=4096)
def _frame(text: str) -> Frame | None:
    return Frame(*map(int, frame.groups())) if (frame := _FRAME.search(text)) else None


@lru_cache(maxsize=256)
def _stream(prefix: str) -> str | None:
    return (match[1] or match[2] or match[3]) if (match := _STREAM.search(prefix)) else None


def _info(text: str, from_ptxas: bool) -> Said | None:
    if text.startswith("Compiling entry"):
        entry = ENTRY.match(text)
        return LoggedKernel("ptxas", entry[1], entry[2]) if entry else LoggedKernel("ptxas", NAMELESS, None)
    if text.startswith(("Used ", "used ")):
        return _usage(text[:_LONGEST_FIGURES])
    if named := PROPERTIES.match(text):
        if from_ptxas or named[2]:
            return Named(named[1] or named[2])
        return LoggedKernel("nvlink", named[1] or NAMELESS, _target(text))
    if gmem := _GMEM.match(text):
        banks = sorted((int(bank), int(size)) for size, bank in _BANK.findall(text))
        return LoggedModule("ptxas" if from_ptxas else "nvlink", _target(text), int(gmem[1]), dict(banks))
    return None


@lru_cache(maxsize=4096)
def _usage(text: str) -> Usage | None:
    if not (used := _USED.match(text)):
        return None
    figures, banks, end = {}, [], used.end()
    while field := _FIELD.match(text, end):
        size, end = int(field[1]) + int(field[2] or 0), field.end()
        if field[4]:
            banks.append((int(field[4]), size))
        else:
            figures[field[3]] = size
    tool: Tool = "ptxas" if text[0] == "U" else "nvlink"
    cut = text.startswith(",", end) or not text.endswith("\n")
    known = figures.get("barriers"), figures.get("stack"), figures.get("smem")
    return Usage(tool, _target(text), int(used[1]), *known, tuple(sorted(banks)), cut)


def _target(text: str) -> str | None:
    return match[1] if (match := _TARGET.search(text)) else None


class _Dump:
    """`cuobjdump -res-usage`. A heading names the arch of the one list that follows it; a bare cubin's has none."""

    def __init__(self) -> None:
        self._announced: str | None = None
        self._arch: str | None = None
        self._in_ptx = False

    def read(self, line: str) -> Said | None:
        if "Function " in line and (function := _DUMP_FUNCTION.search(line)):
            return LoggedKernel("cuobjdump", function[1], self._arch)
        if "REG:" in line and (figures := _DUMP_FIGURES.search(line)):
            stack, smem = int(figures[2]) if figures[2] else None, int(figures[3])
            cut = "TEXTURE:" not in line
            return Usage("cuobjdump", self._arch, int(figures[1]), None, stack, smem, _dump_banks(line), cut)
        if "GLOBAL:" in line and (gmem := _DUMP_GLOBAL.search(line)):
            return LoggedModule("cuobjdump", self._arch, int(gmem[1]), dict(_dump_banks(line)))
        if "Fatbin " in line:
            self._in_ptx, self._announced = "Fatbin elf code" not in line, None
        elif "arch = " in line and not self._in_ptx and (arch := _DUMP_ARCH.search(line)):
            self._announced = arch[1]
        elif "Resource usage:" in line:
            self._arch, self._announced = self._announced, None
        return None


def _dump_banks(line: str) -> tuple[tuple[int, int], ...]:
    return tuple(sorted((int(bank), int(size)) for bank, size in _DUMP_BANK.findall(line)))
