"""Reads the logs and cubins that repro.sh made, prints both sides' figures, and compares them with the report's.

    judge.py EXPECTED.json source|reduced|ptx FOLDER

Status: 0 reproduced, 10 not reproduced, anything else could not tell. It runs alone, on any Python from 3.9.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NOT_REPRODUCED, COULD_NOT_RUN = 10, 2
TIMED_OUT = 124
DIED = range(129, 160)
MAX_THREADS, REQUIRED_THREADS, MIN_STACK_SIZE = 0x05, 0x10, 0x12
KERNEL_FIGURES = (
    *("registers", "stack", "spill stores", "spill loads", "shared memory", "barriers", "kernel constant memory"),
    *("compiler-made constants", "code size", "new advisories", "launch bounds", "refused launches"),
)
CRASH = (
    r"(?m)^\S.*(?:died due to signal|[Ii]nternal (?:[Cc]ompiler )?[Ee]rror|INTERNAL_ERROR|out of memory|bad_alloc)"
    r"|LLVM ERROR|Segmentation fault|Floating point exception"
)
ERROR = r"(?im)^(?=\S).*?\b(?:error|fatal)\b(?: #\d+(?:-D)?)?\s*:.*"

Expected = dict[str, Any]
Figures = dict[str, int]


class CannotTell(Exception):
    pass


def stable(symbol: str) -> str:
    """The symbol without the parts that change with the folder, the compile or the library's version."""
    if prefix := re.match(r"__nv_static_(\d+)_", symbol):
        symbol = symbol[prefix.end() + int(prefix[1]) + 1 :]
    while part := re.search(r"([1-9]\d?)(?=_GLOBAL__N|_INTERNAL|(?:CUB|THRUST|_V)_\d{6})", symbol):
        # A name's length may follow a digit of the name before it, so a third digit counts only where it fits.
        start, length = part.start(), int(part[1])
        if symbol[start - 1] == "1" and re.search(r"_[0-9a-f]{8}(_\d+)?$", symbol[part.end() :][: 100 + length]):
            start, length = start - 1, 100 + length
        symbol = symbol[:start] + symbol[part.end() + length :]
    return symbol


def gist(message: str) -> str:
    """An error's words, without its place and its numbers."""
    words = re.sub(r"(?i)^.*?\b(?:error|fatal)\b(?: #\d+(?:-D)?)?\s*:", "", message)
    return " ".join(re.sub(r"(?:_Z|__nv_static_)\w+|0x[0-9a-f]+|\d+|\S*/\S+", "", words).split())


class BuildStep:
    """One compile or link."""

    def __init__(self, folder: Path) -> None:
        self.log = (folder / "log").read_text(errors="replace")
        self.status = int((folder / "status").read_text())
        cubin = None if self.status else min(folder.glob("*.cubin"), default=None)
        self.sections, self.flags = read_sections(cubin.read_bytes()) if cubin else ({}, {})
        # ptxas and nvlink both print a record that starts with the function's name.
        self.records = re.findall(r"(?s)Function properties for '?([^'\s]+)(.*?)(?=Function properties|\Z)", self.log)
        self.kernels = re.findall(
            r"(?:Compiling entry function|nvlink info +: Function properties for) '(.+?)'", self.log
        )

    def outcome(self) -> str:
        if self.status == TIMED_OUT:
            return "timeout"
        return "ok" if not self.status else "crashed" if self.status in DIED or re.search(CRASH, self.log) else "failed"

    def errors(self) -> list[str]:
        return re.findall(ERROR, self.log) or self.log.strip().splitlines()[-1:] or [f"status {self.status}"]

    def total_stack(self, symbol: str) -> int:
        """The kernel's stack with its callees, which the logs of older toolkits leave out."""
        names, table = (self.sections.get(name, b"") for name in (".strtab", ".symtab"))
        most = 0
        for index, size in (struct.unpack("<Ii", value) for value in self.attributes(".nv.info", MIN_STACK_SIZE)):
            if text_at(names, struct.unpack_from("<I", table, 24 * index)[0]) == symbol:
                most = max(most, size)
        return most

    def threads(self, symbol: str, attribute: int) -> int:
        """One of its launch bounds, or 0."""
        values = self.attributes(f".nv.info.{symbol}", attribute)
        return next((math.prod(struct.unpack("<3I", value)) for value in values), 0)

    def attributes(self, section: str, wanted: int) -> Iterator[bytes]:
        """The values of one attribute. Only form 4 has a size, and a value after its four bytes."""
        info, at = self.sections.get(section, b""), 0
        while at < len(info):
            form, attribute, size = struct.unpack_from("<BBH", info, at)
            at += 4
            if form == 4:
                if attribute == wanted:
                    yield info[at : at + size]
                at += size

    def barriers(self, symbol: str) -> int:
        """Older toolkits print none, and keep the count in the flags of the kernel's section."""
        return self.flags.get(f".text.{symbol}", 0) >> 20 & 0x1F


def text_at(table: bytes, start: int) -> str:
    return table[start : table.index(b"\0", start)].decode(errors="replace")


def read_sections(image: bytes) -> tuple[dict[str, bytes], dict[str, int]]:
    """Each ELF section's content and flags."""
    (start,), (size, count, names) = struct.unpack_from("<Q", image, 0x28), struct.unpack_from("<HHH", image, 0x3A)
    headers = [struct.unpack_from("<I4xQ8xQQ", image, start + size * index) for index in range(count)]
    table = image[headers[names][2] :]
    contents = {text_at(table, name): image[at : at + length] for name, _, at, length in headers}
    return contents, {text_at(table, name): flags for name, flags, _, _ in headers}


def number(text: str, unit: str) -> int:
    found = re.search(rf"(\d+) (?:bytes )?{unit}", text)
    return int(found[1]) if found else 0


def kernel_figures(steps: dict[str, BuildStep], expected: Expected) -> Figures:
    if failed := [step for step in steps.values() if step.status]:
        raise CannotTell(f"it does not build: {failed[0].errors()[0]}")
    own = steps[expected["step"]]
    link = steps.get("link")
    own = own if own.kernels else link or own
    wanted = {stable(symbol) for symbol in expected["symbols"]}
    symbols = [s for s in own.kernels if s in expected["symbols"]] or [s for s in own.kernels if stable(s) in wanted]
    if len(set(symbols)) != 1:
        raise CannotTell(f"it has no one kernel like {expected['symbols'][0]}")
    symbol, final = symbols[0], link or own
    compiled = next(text for name, text in own.records if name == symbol)
    placed = [text for name, text in final.records if name == symbol]
    if not placed:
        raise CannotTell(f"the link dropped {symbol}")
    called = callees(steps, own, final, symbol, {stable(name) for name in expected["callees"]})
    total = max(number(placed[-1], "stack"), number(placed[-1], "cumulative stack"), final.total_stack(symbol))
    frame, callee_frame = number(compiled, "stack"), max((number(text, "stack") for text in called.values()), default=0)
    # Under recursion the total is unknown, and the frames are counted. A link that knows the total gives only that.
    by_frames = expected["stack_by_frames"] and not (link and link.total_stack(symbol) >= max(frame, callee_frame))
    most, required = final.threads(symbol, MAX_THREADS), final.threads(symbol, REQUIRED_THREADS)
    block = expected["block_size"]
    refused = block is not None and (0 < most < block or required not in (0, block))
    smem = number(placed[-1], "smem")
    return known_by_code(code_hash(final.sections, symbol), expected) | {
        "registers": number(placed[-1], "registers"),
        "stack": frame + callee_frame if by_frames else total,
        "spill stores": sum(number(text, "spill stores") for text in (compiled, *called.values())),
        "spill loads": sum(number(text, "spill loads") for text in (compiled, *called.values())),
        # For sm_90 nvlink counts the kilobyte that the driver reserves.
        "shared memory": max(smem - 1024, 0) if link and expected["arch"].startswith("sm_90") else smem,
        "barriers": number(compiled, "barriers") or final.barriers(symbol),
        "kernel constant memory": sum(
            len(data) for name, data in final.sections.items() if re.sub(r"^\.nv\.constant\d+\.", "", name) == symbol
        ),
        "compiler-made constants": len(final.sections.get(f".nv.constant2.{symbol}", b"")),
        "code size": sum(len(final.sections.get(f".text.{name}", b"")) for name in (symbol, *called)),
        "new advisories": sum(
            any(advises(line, advisory, [symbol, *called]) for step in steps.values() for line in step.log.split("\n"))
            for advisory in expected["advisories"]
        ),
        "launch bounds": required or most,
        "refused launches": int(refused),
    }


def code_hash(sections: dict[str, bytes], symbol: str) -> str:
    return hashlib.sha256(sections.get(f".text.{symbol}", b"")).hexdigest()


def known_by_code(code: str, expected: Expected) -> Figures:
    """A figure that this script has no reader for is known only for machine code that it was measured on."""
    for name, values in expected["by_code"].items():
        if code not in values:
            raise CannotTell(f"its machine code is not in the report, and this script cannot read {name}")
    return {name: values[code] for name, values in expected["by_code"].items()}


def advises(line: str, advisory: str, symbols: list[str]) -> bool:
    named = re.search(r"(?:[Ff]unction|entry) '([^'\s]+)'", line)
    return gist(advisory) in gist(line) and (not named or named[1] in symbols)


def callees(
    steps: dict[str, BuildStep], own: BuildStep, final: BuildStep, kernel: str, names: set[str]
) -> dict[str, str]:
    """A function with a section of its own is shared. Any other is the copy of the kernel that is printed before it."""
    found: dict[str, str] = {}
    for step in steps.values():
        owner = None
        for name, text in step.records:
            if name in step.kernels:
                owner = name
            elif stable(name) in names and (f".text.{name}" in final.sections or (step is own and owner == kernel)):
                found.setdefault(name, text)
    return found


def constant_figures(steps: dict[str, BuildStep], expected: Expected) -> Figures:
    step = steps[expected["step"]]
    if refused := re.search(r"too much global constant data \(0x([0-9a-fA-F]+)", step.log):
        return {"constant memory": int(refused[1], 16)}
    if step.status and "cmem[3]" not in step.log:
        raise CannotTell(f"it does not build: {step.errors()[0]}")
    return {"constant memory": len(step.sections.get(".nv.constant3", b"")) or number(step.log, r"cmem\[3\]")}


def build_figures(steps: dict[str, BuildStep], expected: Expected) -> Figures:
    """A failure of another sort is no answer, as it may be this machine's."""
    failed = [step for step in steps.values() if step.status]
    if not failed:
        return {"reported failure": int(expected["failure"] == "ok" and not any(s.kernels for s in steps.values()))}
    message = gist(expected["reason"] or "")
    for step in failed:
        same_words = step.outcome() != "failed" or any(message in gist(error) for error in step.errors())
        if step.outcome() == expected["failure"] and same_words:
            return {"reported failure": 1}
    raise CannotTell(f"it fails, but not as reported: {failed[0].errors()[0]}")


def measure(folder: Path, expected: Expected) -> Figures:
    places = sorted(path.parent for path in folder.glob("*/status") if path.parent.name != "trial")
    steps = {place.name: BuildStep(place) for place in places}
    version = (folder / "version").read_text().strip()
    print(f"{folder.name + ':':6}{version}")
    if step := next((step for step in steps.values() if step.status), None):
        print(f"      {step.outcome()}: {step.errors()[0]}")
    read = {"kernel": kernel_figures, "constants": constant_figures, "build": build_figures}[expected["about"]]
    try:
        return read(steps, expected)
    except CannotTell as why:
        raise CannotTell(f"under {version}, {why}") from None


def share(change: int, old: int, new: int) -> float:
    """How much of the reported change, from `old` to `new`, this one is."""
    return change / (new - old or 1)


def main(expectations: str, code: str, work: str) -> int:
    expected: Expected = json.loads(Path(expectations).read_bytes())[code]
    print(expected["title"])
    try:
        good, bad = (measure(Path(work, side), expected) for side in ("good", "bad"))
    except CannotTell as why:
        print(f"COULD NOT RUN: {why}")
        return COULD_NOT_RUN
    Path(work, "figures.json").write_text(json.dumps({"good": good, "bad": bad}))
    reported: dict[str, list[int]] = expected["figures"]
    print(f"\n{'':24}{'good':>8}{'bad':>8}   in the report")
    for name, (old, new) in reported.items():
        print(f"{name:24}{good[name]:8}{bad[name]:8}   {old} -> {new}")
    if expected["note"]:
        print(f"\n{expected['note']}")
    # Half, so that a later toolkit whose figure has moved a little still counts, and a small step does not.
    risen = [name for name in expected["watched"] if share(bad[name] - good[name], *reported[name]) >= 0.5]
    changes = ", ".join(f"{name} {good[name]} -> {bad[name]}" for name in risen or expected["watched"])
    if not risen and any(share(bad[name] - good[name], *reported[name]) > 0 for name in expected["watched"]):
        changes += ". A smaller rise is still there, of less than half the reported one"
    if expected["about"] == "build":
        where = {
            (0, 0): "neither toolkit",
            (0, 1): "the second toolkit only",
            (1, 0): "the first toolkit only",
            (1, 1): "both toolkits",
        }
        changes = f"the failure shows under {where[good['reported failure'], bad['reported failure']]}"
    print(f"\n{'REPRODUCED' if risen else 'NOT REPRODUCED'}: {changes}{expected['caveat']}")
    return 0 if risen else NOT_REPRODUCED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
