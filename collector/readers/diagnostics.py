"""Errors, warnings and performance advisories, one line each."""

import re
from dataclasses import replace
from functools import cache

from ...common.private_paths import PathScrubber
from ...db.records import Diagnostic

# ptxas error   : Entry function '_Z4stepPf' uses too much shared data (0xc400 bytes, 0xc000 max)
# ptxas step.ptx, line 41; fatal   : Parsing error near '.foo': syntax error
# nvrtc: error: invalid value for --gpu-architecture (-arch)
# ptxas : warning : Double is not supported. Demoting to float
_FROM_TOOL = re.compile(
    r"\b(?:ptxas (?:(?!ptxas ).){1,4096}?, line \d+;|(?:ptxas|nvlink|nvcc|nvrtc|fatbinary)(?: ?:)?)"
    r" +(info|warning|error|fatal)\s*: *(.*)"
)
# step.cu(3): warning #177-D: variable "unused" was declared but never referenced
# step.cu:1:10: fatal error: missing.h: No such file or directory
_FROM_FRONT_END = re.compile(
    r"\S.{0,4096}?: (?:fatal |catastrophic |internal )?(error|warning)(?: #(\d+)(?:-D)?)?: ", re.IGNORECASE
)
# 2>C:\src\step.cu(3): error : identifier "x" is undefined
# step.hpp(3,9): error C2065: 'x': undeclared identifier
_IN_SOURCE = re.compile(
    r"\.(?:(cuh?)|[ch](?:pp|xx|\+\+)?|cc|hh|inl|inc|[it]pp|tcc)(?:\(\d{1,9}(?:,\d{1,9})?\)|(?::\d{1,9}){1,2}) ?: "
    r"(?:fatal |catastrophic |internal compiler )?(error|warning)(?: #(\d{1,9})(?:-D)?| C\d{4})? ?: "
)
# main.cpp:(.text+0x9): undefined reference to `step()'
# collect2: error: ld returned 1 exit status
# main.obj : error LNK2019: unresolved external symbol
_FROM_HOST_LINKER = re.compile(
    r"(?<=\): )undefined reference to .*|\b(?:collect2|ld\.lld|ld\.gold|mold): error: .*"
    r"|\berror: linker command failed.*|\berror LNK\d{4}: .*"
)
_WORDS_OF_A_DIAGNOSTIC = ("error", "warning", "fatal", "Performance Loss", "(C75", "undefined reference")
_FILE_NAME = re.compile(r"[\w.+-]*")
# Undefined reference to 'f' in '/builds/7/step.o'        cannot open source file "C:\src\step.cuh"
_QUOTED_FILE = re.compile(r"""(['"])(?:[A-Za-z]:)?[\\/][^'"]*[\\/]([^\\/'"]+)\1""")
_LONGEST_MESSAGE = 4000
# (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized due to ...
_CODE = re.compile(r"\((C\d+)\) *")
# ... in the function '_Z4gemmPf'
# Value of threads per SM for entry _Z4stepPf is out of range. .minnctapersm will be ignored
_SYMBOL = re.compile(r"(?:[Ff]unction|entry) '([^'\s]+)'|for entry ([\w$]+) is\b")
# File uses too much global constant data (0x10038 bytes, 0x10000 max)
_TOO_MUCH_CONSTANT = re.compile(r"too much global constant data \(0x([0-9a-fA-F]{1,15})")
# Registers are spilled to local memory in function 'step', 96 bytes spill stores, 128 bytes spill loads
_SPILLS = re.compile(r"Registers are spilled .*', (\d{1,12}) bytes spill stores, (\d{1,12}) bytes spill loads")
# Local memory used for function 'step', size of stack frame: 96 bytes
_FRAME = re.compile(r"Local memory used .*', size of stack frame: (\d{1,12}) bytes")


def read_diagnostic(line: str) -> Diagnostic | None:
    if match := _FROM_TOOL.search(line):
        return _from_tool(match[1], match[2].strip())
    if match := _FROM_FRONT_END.match(line):
        return Diagnostic("error" if match[1].lower() == "error" else "warning", line.strip(), match[2])
    return None


def read_foreign_diagnostic(line: str) -> Diagnostic | None:
    """For a log of anything: what CUDA's tools say, and any compile or link error, less its prefix and folders."""
    if not any(word in line for word in _WORDS_OF_A_DIAGNOSTIC):
        return None
    found = None
    if match := _FROM_TOOL.search(line):
        found = _from_tool(match[1], match[2].strip())
    elif (match := _IN_SOURCE.search(line)) and (match[1] or match[2] == "error"):
        backwards = _FILE_NAME.match(line[max(match.start() - 255, 0) : match.start()][::-1])
        message = line[match.start() - (backwards.end() if backwards else 0) :].strip()
        found = Diagnostic("error" if match[2] == "error" else "warning", message, match[3])
    elif match := _FROM_HOST_LINKER.search(line):
        found = Diagnostic("error", match[0].strip())
    return found and replace(found, message=_without_folders(found.message[:_LONGEST_MESSAGE]))


def _without_folders(message: str) -> str:
    return _scrubber().paths(_QUOTED_FILE.sub(r"\1\2\1", message))


@cache
def _scrubber() -> PathScrubber:
    """The log may be another machine's, so this one's folders say nothing of it."""
    return PathScrubber({})


def refused_constant_bytes(diagnostic: Diagnostic) -> int | None:
    """The total that ptxas or nvlink names when it is over the limit."""
    match = _TOO_MUCH_CONSTANT.search(diagnostic.message)
    return int(match[1], 16) if match else None


def warned_figures(diagnostic: Diagnostic) -> dict[str, int]:
    """What ptxas's --warn-on-spills or --warn-on-local-memory-usage says of the function that it names."""
    if spills := _SPILLS.match(diagnostic.message):
        return {"spill_stores": int(spills[1]), "spill_loads": int(spills[2])}
    if frame := _FRAME.match(diagnostic.message):
        return {"stack": int(frame[1])}
    return {}


def _from_tool(level: str, message: str) -> Diagnostic | None:
    code = None
    if match := _CODE.match(message):
        code, message = match[1], message[match.end() :]
    symbol = (named[1] or named[2]) if (named := _SYMBOL.search(message)) else None
    if level in ("error", "fatal"):
        return Diagnostic("error", message, code, symbol)
    if (code or "").startswith("C75") or "Potential Performance Loss" in message:
        return Diagnostic("advisory", message, code, symbol)
    return Diagnostic("warning", message, code, symbol) if level == "warning" else None
