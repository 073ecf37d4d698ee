"""From a log as people save it to the few lines that the log reader needs, as the tools wrote them."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ..readers.log.lines import ENTRY, PROPERTIES

_BLOCK, _LONGEST_PIECE = 2**14, 2**20
_MOST_WRAPS = 200

# Colour codes as a terminal gets them, and as `cat -v`, JSON and a browser show them.
_COLOUR = re.compile(r"(?:\x1b|\^\[|\\u001b|\\x1b|\\033|\u241b|\ufffd)(?:\[[0-9;?]{0,40}[A-Za-z]|\(B)")
# A curly quote from a Windows code page is no UTF-8, and arrives as U+FFFD.
_PLAIN = str.maketrans("\u2018\u2019\ufffd\xa0\u202f", "'''  ", "\ufeff\u200b")
# A whole log in one string of JSON or Python.
_ESCAPED_END = re.compile(r"(?:\\r)?\\n")
_HEADER = re.compile(r"(?=(?:ptxas|nvlink) {1,4}info\b)")
_CUT_WORD = re.compile(r"\w*")
_OPEN_FIGURES = re.compile(r"sed \d+ registers.{0,400}(?:,|, \d+|bytes|used|used \d+|cumulative|ve stack)\s*$")
_MORE_FIGURES = re.compile(
    r"(?:[\s,]*(?:\d+\b|used|bytes|cumulative|stack|size|barriers|[slc]mem(?:\[\d+\])?)){1,40},?"
)

_VERSION = r"([1-9][0-9]?\.[0-9]{1,2}(?:\.[0-9]{1,4})?)\b"
_RELEASE = r"([1-9][0-9]?\.[0-9]{1,2})"
_NAMES_TOOLKIT = tuple(
    (word, re.compile(pattern))
    for word, pattern in (
        # Cuda compilation tools, release 12.9, V12.9.86
        ("compilation tools", rf"compilation tools, release [0-9.]{{1,8}}, V{_VERSION}"),
        # -- The CUDA compiler identification is NVIDIA 12.4.131
        ("CUDA compiler", rf"CUDA compiler identification is NVIDIA {_VERSION}"),
        # Cuda compiler for the host machine: nvcc (nvcc 12.4.131 "...")
        ("(nvcc ", rf"\(nvcc {_VERSION}"),
        # /usr/local/cuda-12.4/bin/nvcc      CUDA\v12.4\bin\nvcc.exe      cuda/12.4.1/bin/ptxas
        # A third number there is the package's, not the compiler's.
        (
            "bin",
            rf"(?:cuda|CUDA)[-_/\\]{{1,2}}v?{_RELEASE}(?:\.[0-9])?[/\\]{{1,2}}bin[/\\]{{1,2}}(?:nvcc|ptxas|nvlink)\b",
        ),
        # Found CUDA installation: /usr/local/cuda, version 12.1
        ("CUDA installation", rf"Found CUDA installation: [^,\n]{{1,300}}, version {_RELEASE}"),
        # nvc++ -gpu=cc80,cuda12.4,ptxinfo      pgf90 -Mcuda=cc70,cuda9.2
        ("ptxinfo", rf"-(?:gpu|Mcuda|ta)=[\w:,.]{{0,200}}?\bcuda{_RELEASE}"),
    )
)


def log_lines(stream: io.BufferedReader, versions: set[str]) -> Iterator[str]:
    """Adds the toolkits that the log names to `versions`. A line that may be cut short has no line end."""
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors="replace")
    return _unwrapped(chain.from_iterable(map(_lines_of, _cleaned_blocks(text, versions))))


def _cleaned_blocks(text: io.TextIOWrapper, versions: set[str]) -> Iterator[str]:
    """Many lines at a time, since most need nothing done to them."""
    whole = True
    while block := text.read(_BLOCK) + text.readline(_LONGEST_PIECE):
        if not whole:  # The rest of a very long line can begin in the middle of a number.
            block = _CUT_WORD.sub("", block, count=1)
        whole = block.endswith("\n")
        if "\x1b" in block or "^" in block or "\\" in block or not block.isascii():
            block = _COLOUR.sub("", block)
        if not block.isascii():
            block = block.translate(_PLAIN)
        if "uda" in block or "CUDA" in block:
            versions.update(found for word, hint in _NAMES_TOOLKIT if word in block for found in hint.findall(block))
        yield block


def _lines_of(block: str) -> Iterable[str]:
    lines = io.StringIO(block)
    headers_begin_lines = block.count(" info") == f"\n{block}".count("\nptxas info")
    return lines if headers_begin_lines and "\\" not in block else _taken_apart(lines)


def _taken_apart(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\\n" in line and ("ptxas " in line or " stack frame" in line or " registers" in line or "REG:" in line):
            *parts, last = _ESCAPED_END.split(line.replace("\\'", "'").replace("\\t", " "))
            yield from (f"{part}\n" for part in parts)
            yield last
        elif line.count(" info") > 1 or (" stack frame" in line and " info" in line):
            yield from filter(None, _HEADER.split(line))  # One writer broke into another's line.
        else:
            yield line


def _unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """Mends lines that a console wrapped, as PowerShell does, and leaves out those that no CUDA tool wrote."""
    held: list[str] = []
    entry = ""
    for line in lines:
        if "Compile time = " in line and "info" in line:
            continue
        if not _is_wanted(line):
            if held and len(held) < _MOST_WRAPS and len(line) < 1000:
                held.append(line)
            continue
        if held:
            first = _mended(held, entry) if len(held) > 1 else held[0]
            if "Compiling entry" in first:
                entry = first
            yield first
        held = [line]
    if held:
        yield _mended(held, entry)


def _is_wanted(line: str) -> bool:
    if ":" not in line:
        return " stack frame" in line or "arch = " in line
    if "info" in line and ("ptxas" in line or " registers" in line or " gmem" in line or "properties" in line):
        return True
    return (
        " stack frame" in line
        or "error" in line
        or "warning" in line
        or "fatal" in line
        or "undefined reference" in line
        or "Function " in line
        or "Compiling entry" in line
        or "REG:" in line
        or "GLOBAL:" in line
        or "Fatbin " in line
        or "Resource usage:" in line
        or "arch = " in line
    )


def _mended(lines: list[str], entry_line: str) -> str:
    """The first line, with those after it that make it whole. `entry_line` has the last kernel's whole symbol."""
    first = lines[0]
    if len(lines) == 1:
        return first
    joined = first.rstrip()
    entry = match[1] if "properties" in first and (match := ENTRY.search(entry_line)) else ""
    if "Compiling entry" in first and "'sm_" not in first:
        for more in lines[1:]:
            joined += more.strip()
            if joined.endswith("'") and "'sm_" in more:
                return f"{joined}\n"
    elif (named := PROPERTIES.search(first)) and named[2] is not None and named[2] != entry:
        symbol = named[2]
        for more in lines[1:]:
            symbol += more.strip()
            if not entry.startswith(symbol):
                break
            if symbol == entry:
                return f"{first[: named.start()]}Function properties for {symbol}\n"
    elif _goes_on(first, lines[1].strip()):
        return f"{joined} {lines[1].lstrip()}"
    return first


def _goes_on(line: str, rest: str) -> bool:
    if " registers" in line:
        return bool(_MORE_FIGURES.fullmatch(rest) and _OPEN_FIGURES.search(line[-500:]))
    return "(0x" in line and line.count("(") > line.count(")") and rest.endswith("max)")
