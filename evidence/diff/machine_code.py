"""One kernel's SASS from two builds, side by side."""

from typing import NamedTuple

from ...collector.build.compile import Compiled
from ...collector.readers.sass import Instruction
from ...collector.toolkits import Toolkit
from ...collector.toolkits.contents import DownloadProgress
from ...collector.toolkits.disassembler import Disassembler, obtain_disassembler
from ...common.versions import version_order
from ...containers.runner import Runner
from ...db.records import Measurement
from ..lines.find import disassemble
from .classes import compare_classes
from .code import compare_code, sass_code
from .result import ClassMix, CodeChange


class MachineCode(NamedTuple):
    symbol: str
    instructions: list[Instruction]
    """With those of its callees."""


def disassemblers_for(before: Toolkit, after: Toolkit, downloading: DownloadProgress | None) -> list[Disassembler]:
    """One for both where it can be, as versions spell some instructions differently."""
    old, new = obtain_disassembler(before, downloading), obtain_disassembler(after, downloading)
    same_major = old.version.partition(".")[0] == new.version.partition(".")[0]
    if not same_major:
        return [old, new]
    return [max(old, new, key=lambda each: version_order(each.version))] * 2


def machine_code(runner: Runner, disassembler: Disassembler, compiled: Compiled, kernel: Measurement) -> MachineCode:
    instructions, _, _ = disassemble(runner, disassembler, compiled, kernel, live_ranges=False)
    return MachineCode(kernel.symbol, instructions)


def compare_machine_code(
    before: MachineCode, after: MachineCode, labels: tuple[str, str]
) -> tuple[CodeChange, ClassMix]:
    old, new = sass_code(before.instructions, before.symbol), sass_code(after.instructions, after.symbol)
    return compare_code(old, new, labels), compare_classes(before.instructions, after.instructions)
