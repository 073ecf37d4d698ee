"""nvdisasm's listings: each instruction with its source lines, and the registers that are live at it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# 	.section	.text._Z4stepPf,"ax",@progbits
_SECTION = re.compile(r"\s*\.section\s+([^,\s]+)")
#         .type           $_Z4stepPf$_Z4leafPfi,@function
_FUNCTION = re.compile(r"\s*\.type\s+([^,\s]+),@function")
# 	//## File "/src/a.cu", line 1 inlined at "/src/a.cu", line 7
_PLACE = re.compile(r'\s*//## File "(.*?)", line (\d+)(?: inlined at "(.*)", line (\d+))?')
#         /*0218*/         {    @!P0 STL.64 [R1+0x98], R28 ;
_INSTRUCTION = re.compile(r"\s*/\*([0-9a-f]{4,})\*/[\s{]*(?:(@\S+)\s+)?([A-Z][\w.]*)(.*)")
# .L_x_12:
_LABEL = re.compile(r"\s*(\.L\w+):")
# LDC R1, c[0x0][0x37c] ;      // |   2   |        |        |
_LIVE = re.compile(r"// \|\s*(\d+)\s*\|")
# STL [R1+0x84], R22        LDL R0, [R1]
_STACK_SLOT = re.compile(r"\[R1(?:\+(0x[0-9a-f]+))?\]")
# CALL.REL.NOINC `($_Z4stepPf$_Z4leafPfi) ;
_TARGET = re.compile(r"`\(([^)]+)\)")
# LDL.LU.64      STL.U8
_BITS = re.compile(r"\.[US]?(8|16|64|128|256)\b")

_CALLS = ("CALL", "CAL", "JCAL")


class Place(NamedTuple):
    file: str
    line: int


class Instruction(NamedTuple):
    section: str
    function: str
    address: int
    opcode: str
    operands: str
    places: tuple[Place, ...]
    """Its own line, then each call that it was inlined at. Empty in code that has no line information."""
    guard: str = ""
    """As in `@!P0`."""
    labels: tuple[str, ...] = ()
    """What branches call it."""

    @property
    def operation(self) -> str:
        return self.opcode.partition(".")[0]

    @property
    def is_local(self) -> bool:
        return self.operation in ("LDL", "STL")

    @property
    def is_store(self) -> bool:
        return self.operation == "STL"

    @property
    def is_call(self) -> bool:
        return self.operation in _CALLS

    @property
    def size(self) -> int:
        """The bytes that a load or store moves."""
        return int(bits[1]) // 8 if (bits := _BITS.search(self.opcode)) else 4

    @property
    def stack_slot(self) -> int | None:
        """Its offset from the stack pointer, if that is a constant."""
        return int(slot[1] or "0", 16) if (slot := _STACK_SLOT.search(self.operands)) else None

    @property
    def marked_as_spill(self) -> bool:
        """Only the newest toolkits mark them."""
        return '"SpillRefill"' in self.operands

    @property
    def callee(self) -> str | None:
        return self.target if self.is_call else None

    @property
    def target(self) -> str | None:
        """The label or function that it names."""
        return target[1] if (target := _TARGET.search(self.operands)) else None


def read_instructions(listing: Iterable[str]) -> list[Instruction]:
    """From `nvdisasm -c`, with `-gi` for the places."""
    instructions = []
    section = function = ""
    places: tuple[Place, ...] = ()
    labels: tuple[str, ...] = ()
    chain_goes_on = False
    for line in listing:
        if match := _INSTRUCTION.match(line):
            address, guard, opcode, operands = match.groups("")
            instruction = Instruction(section, function, int(address, 16), opcode, operands, places, guard, labels)
            instructions.append(instruction)
            labels, chain_goes_on = (), False
        elif match := _LABEL.match(line):
            labels += (match[1],)
        elif match := _PLACE.match(line):
            own = Place(match[1], int(match[2]))
            places = places if chain_goes_on and places[-1:] == (own,) else (own,)
            if chain_goes_on := bool(match[3]):
                places += (Place(match[3], int(match[4])),)
        elif match := _FUNCTION.match(line):
            function, places, chain_goes_on = match[1], (), False
        elif match := _SECTION.match(line):
            section = match[1]
    return instructions


def read_live_registers(listing: Iterable[str]) -> dict[tuple[str, int], int]:
    """By section and address, from `nvdisasm -c -plr -lrm count`, which prints no places."""
    return {
        (instruction.section, instruction.address): int(live[1])
        for instruction in read_instructions(listing)
        if (live := _LIVE.search(instruction.operands))
    }
