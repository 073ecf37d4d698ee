"""The line information in PTX: the names of inlined functions, which a listing lacks, and the local arrays' uses."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .sass import Place

# 	.file	1 "/src/a.cu"
_FILE = re.compile(r'\.file\s+(\d+)\s+"(.*)"')
# 	.loc	1 7 111, function_name $L__info_string0, inlined_at 1 17 13
_LOC = re.compile(r"\.loc\s+(\d+ \d+ \d+)(?:, function_name ([\w$]+), inlined_at (\d+ \d+ \d+))?")
# $L__info_string0:\n.b8 95,90,52\n.b8 0
_STRING = re.compile(r"([\w$]+):\s*((?:\.b8 [\d,]+\s*)+)")
# .visible .entry _Z4stepPf(         .func  (.param .b32 func_retval0) _Z3fibi(
_HEAD = re.compile(r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)")
# 	@%p1 st.local.v2.f32 	[%rd4+8], {%f4, %f3};
_LOCAL = re.compile(r"\s(ld|st)(?:\.volatile)?\.local(?:\.[a-z]+)*(?:\.v(\d))?\.[a-z]+(\d+)\s[^\[]*\[([^\]+]*)")
# 	add.s64 	%rd18, %rd14, %rd17;
_ASSIGNMENT = re.compile(r"\s(?:mov|add|sub|or|cvta|selp|mad)\.[\w.]+\s+(%\w+), ([^;]*);")
# 	mov.u64 	%rd33, __cudart_i2opi_f;
_TRIGONOMETRY_TABLE = re.compile(r"mov\..*__cudart_i2opi_f")
"""Where sinf, cosf and tanf reduce a large argument. They bring an array, and take the line of their caller."""


class LocalUse(NamedTuple):
    function: str
    is_store: bool
    size: int
    places: tuple[Place, ...]
    computed: bool
    """Whether the address is worked out at run time."""
    in_trigonometry: bool


class _Address(NamedTuple):
    array: str | None
    """The offset of its array in the frame. None if it came from elsewhere, as a parameter does."""
    computed: bool


def inlined_functions(ptx: str) -> dict[tuple[Place, Place], set[str]]:
    """The symbols of the functions that hold a line, by that line and the call that it was inlined at."""
    files = dict(_FILE.findall(ptx))
    strings = {
        label: bytes(map(int, re.findall(r"\b\d+", data))).partition(b"\0")[0].decode(errors="replace")
        for label, data in _STRING.findall(ptx.partition(".debug_str")[2])
    }
    found: dict[tuple[Place, Place], set[str]] = {}
    for own, label, call in set(_LOC.findall(ptx)):
        if label in strings:
            found.setdefault((_place(own, files), _place(call, files)), set()).add(strings[label])
    return found


def local_uses(ptx: str) -> Iterator[LocalUse]:
    """Registers are allocated after PTX, so none of these is a spill."""
    files = dict(_FILE.findall(ptx))
    _, *names_and_bodies = _HEAD.split(ptx)
    for function, body in zip(names_and_bodies[::2], names_and_bodies[1::2], strict=True):
        if ".local" in body:
            yield from _uses_in(function, body.splitlines(), files)


def _uses_in(function: str, lines: Sequence[str], files: dict[str, str]) -> Iterator[LocalUse]:
    addresses = _frame_addresses(lines)
    places, chains = (), {}
    of_trigonometry: set[tuple[str | None, tuple[Place, ...]]] = set()
    table_was_read = False
    for line in lines:
        if match := _LOC.search(line):
            own, _, call = match.groups()
            callers = chains.get(call, (_place(call, files),)) if call else ()
            places = chains[own] = (_place(own, files), *callers)
        elif _TRIGONOMETRY_TABLE.search(line):
            table_was_read = True
        elif match := _LOCAL.search(line):
            operation, lanes, bits, register = match.groups()
            array, computed = addresses.get(register, _Address(None, computed=True))
            if table_was_read and operation == "st":
                of_trigonometry.add((array, places))
                table_was_read = False
            size = int(lanes or 1) * int(bits) // 8
            yield LocalUse(function, operation == "st", size, places, computed, (array, places) in of_trigonometry)


def _frame_addresses(lines: Sequence[str]) -> dict[str, _Address]:
    """By register. One that is set twice, as in a loop, holds a computed address."""
    assignments = [(match[1], match[2].split(", ")) for line in lines if (match := _ASSIGNMENT.search(line))]
    times_set = Counter(register for register, _ in assignments)
    addresses: dict[str, _Address] = {}
    for register, operands in assignments:
        registers = [operand for operand in operands if operand.startswith("%")]
        if operands[0] in ("%SP", "%SPL") and len(registers) == 1:
            base = _Address(operands[-1], computed=False)
        elif not (base := next((addresses[each] for each in registers if each in addresses), None)):
            continue
        addresses[register] = _Address(base.array, base.computed or len(registers) > 1 or times_set[register] > 1)
    return addresses


def _place(location: str, files: dict[str, str]) -> Place:
    file, line, _column = location.split()
    return Place(files.get(file, ""), int(line))
