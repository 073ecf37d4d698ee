"""A kernel's PTX and SASS without what changes for no reason, and the difference between two of them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, islice
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from ...collector.names.naming import function_name
from ...collector.readers.sass import Instruction
from ..lines.chains import own_symbol
from .result import CodeChange, Count

MOST_LINES_ALIGNED = 20_000
"""Alignment takes a bit for each pair of lines: 50 MB at this size."""
MOST_DIFF_LINES = 2_000
_LONGEST_LINE = 160
_MOST_OPERATIONS = 40
_CONTEXT = 2

# _Z4stepPf    $_Z4stepPf$_Z4leafPfi    __nv_static_26__a1b2c3d4_4_k_cu_9f8e7d6c__Z4leafi
_SYMBOL = re.compile(r"(?<![\w$])\$?(?:_Z|__nv_static_)[\w$]+")
_PTX_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"//.*", ""),
        # _Z4stepPf_param_0
        (r"[\w$]+_(param_\d+)", r"\1"),
        # %r12    %rd3    %p1
        (r"%(r|rd|rs|rq|f|fd|p|h|hh)\d+\b", r"%\1"),
        # $L__BB0_3    BB0_3    LBB0_3    $L_brx_0
        (r"(?:\$L_\w+|\bL?BB\d+_\d+)", "LABEL"),
        # __local_depot2    prototype_6
        (r"\b(__local_depot|prototype_|__unnamed_)\d+", r"\1"),
        (r"\$str(?:\$\d+)?", "$str"),
    )
]
_PTX_NOISE = re.compile(r"\.(?:reg|loc|file)\b|[{}]$|$")
# @!%p ld.global.nc.f32 %f, [%rd];
_PTX_OPERATION = re.compile(r"(?:@\S+ )?([a-z][a-z0-9_]*)(\.(?:local|global|shared|const|param)\b)?[.\w:]*(?: [^:]|;)")
# .shared .align 4 .b8 tile(float*)::s[256];
_DECLARATION = re.compile(r"  \.(shared|local) (?:\.align \d+ )?\.[a-z]+(\d+) (.+?)(?:\[(\d+)\])?;")
_SASS_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # (*"SpillRefill"*)    and what follows the instruction
        (r"\(\*.*?\*\)|\s*[;}].*|\.reuse", ""),
        (r"\[R1(?:\+0x[0-9a-f]+)?\]", "[stack]"),
        (r"\b(U?[RP]|B|SB)\d+\b", r"\1"),
        # `(.L_x_12)
        (r"`\(\.L\w+\)", "LABEL"),
        # The banks in which the compiler keeps literals and addresses.
        (r"c\[0x([24])\]\[0x[0-9a-f]+\]", r"c[0x\1][..]"),
        # (_Z4stepPf + .L_x_3@srel)
        (r"\.L_\w+", "LABEL"),
    )
]


class NormalisedCode(NamedTuple):
    lines: list[str]
    operations: Counter[str]


def ptx_code(functions: Iterable[tuple[str, str]]) -> NormalisedCode:
    """Normalises PTX, given each function's title and body."""
    code = NormalisedCode([], Counter())
    for title, body in functions:
        code.lines.append(f"{title}:")
        for pattern, replacement in _PTX_REWRITES:
            body = pattern.sub(replacement, body)
        for line in (" ".join(line.split()) for line in _with_names(body).split("\n")):
            if not _PTX_NOISE.match(line):
                code.lines.append(f"  {line}")
                if line.startswith("call"):  # Its operands follow on lines of their own.
                    code.operations["call"] += 1
                elif operation := _PTX_OPERATION.match(line):
                    code.operations[operation[1] + (operation[2] or "")] += 1
    return code


def sass_code(instructions: Sequence[Instruction], kernel: str) -> NormalisedCode:
    """The kernel first, then its callees by name. The padding at a function's end is left out."""

    def title(instruction: Instruction) -> str:
        return "" if instruction.function == kernel else function_name(own_symbol(instruction.function))

    code = NormalisedCode([], Counter())
    for name, group in groupby(sorted(instructions, key=title), title):
        code.lines.append(f"{name or 'kernel'}:")
        for instruction in group:
            if instruction.operation != "NOP":
                operands = instruction.operands
                for pattern, replacement in _SASS_REWRITES:
                    operands = pattern.sub(replacement, operands)
                guard = re.sub(r"\d+", "", instruction.guard)
                code.lines.append("  " + " ".join(f"{guard} {instruction.opcode} {_with_names(operands)}".split()))
                code.operations[instruction.operation] += 1
    return code


def declared_bytes(ptx: NormalisedCode) -> Counter[str]:
    """The size of each shared and local variable. A function's local variables are one block."""
    sizes, function = Counter[str](), ""
    for line in ptx.lines:
        if not line.startswith(" "):
            function = line.removesuffix(":")
        elif match := _DECLARATION.match(line):
            name = f"shared {match[3]}" if match[1] == "shared" else f"local variables of {function}"
            sizes[name] += int(match[2]) // 8 * int(match[4] or 1)
    return sizes


def _with_names(text: str) -> str:
    return _SYMBOL.sub(lambda symbol: function_name(own_symbol(symbol[0])), text)


def compare_code(good: NormalisedCode, bad: NormalisedCode, labels: tuple[str, str]) -> CodeChange:
    names = sorted(good.operations | bad.operations)
    counts = [Count(name=name, good=good.operations[name], bad=bad.operations[name]) for name in names]
    mix = sorted((each for each in counts if each.rise), key=lambda each: -abs(each.rise or 0))
    total = Count(name="instructions", good=good.operations.total(), bad=bad.operations.total())
    diff, cut = unified_diff(good.lines, bad.lines, labels)
    return CodeChange(instructions=total, mix=tuple(mix[:_MOST_OPERATIONS]), diff=diff, cut=cut)


def unified_diff(good: Sequence[str], bad: Sequence[str], labels: tuple[str, str]) -> tuple[str, str | None]:
    """The diff, and what it leaves out."""
    if good == bad:
        return "", None
    first = next((place for place, (old, new) in enumerate(zip(good, bad, strict=False)) if old != new), None)
    start = max(0, (min(len(good), len(bad)) if first is None else first) - _CONTEXT)
    end = start + MOST_LINES_ALIGNED
    lines = list(islice(_hunks(good[start:end], bad[start:end], start), MOST_DIFF_LINES + 1))
    cuts = []
    if max(len(good), len(bad)) > end:
        cuts.append(f"only lines {start + 1:,} to {end:,} were compared")
    if len(lines) > MOST_DIFF_LINES:
        cuts.append(f"its first {MOST_DIFF_LINES:,} lines")
    lines = [f"--- {labels[0]}", f"+++ {labels[1]}", *lines[:MOST_DIFF_LINES]]
    return "".join(f"{line[:_LONGEST_LINE]}\n" for line in lines), "; ".join(cuts) or None


class _Alignment(SequenceMatcher[str]):
    """difflib's own search takes minutes on normalised code, in which most lines are alike."""

    def __init__(self, good: Sequence[str], bad: Sequence[str]) -> None:
        super().__init__()
        numbers: dict[str, int] = {}
        self._sides = [[numbers.setdefault(line, len(numbers)) for line in side] for side in (good, bad)]

    def get_opcodes(self) -> list:
        return LCSseq.opcodes(*self._sides).as_list()


def _hunks(good: Sequence[str], bad: Sequence[str], skipped: int) -> Iterator[str]:
    for group in _Alignment(good, bad).get_grouped_opcodes(_CONTEXT):
        (_, old, _, new, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{skipped + old + 1},{old_end - old} +{skipped + new + 1},{new_end - new} @@"
        for is_same, changes in groupby(group, lambda change: change[0] == "equal"):
            run = list(changes)
            (_, old, _, new, _), (_, _, old_end, _, new_end) = run[0], run[-1]
            yield from (f"{' ' if is_same else '-'}{line}" for line in good[old:old_end])
            if not is_same:
                yield from (f"+{line}" for line in bad[new:new_end])
