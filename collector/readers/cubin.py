"""What a cubin says of its functions and data."""

import hashlib
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod

from ...common.arch import RESERVED_SMEM, arch_number
from ...common.errors import WorkError
from ...db.records import Constant, Producer
from .elf import Elf
from .graph import callees

USER_BANK = 3
"""The constant bank of `__constant__` variables."""

# The attributes in .nv.info sections, by the names that `cuobjdump -elf` prints after EIATTR_.
_MAX_THREADS = 0x05
_REQNTID = 0x10
_FRAME_SIZE = 0x11
_MIN_STACK_SIZE = 0x12
_REGCOUNT = 0x2F
_NUM_BARRIERS = 0x4C
_BYTE_FORMAT, _SIZED_FORMAT = 2, 4

# The marks that divide .nv.callgraph into lists of pairs.
_DIRECT_CALLS, _ADDRESS_TAKEN, _INDIRECT_CALLS = -1, -2, -3

_FUNCTION_TYPE, _SECTION_TYPE = 2, 3
_LOCAL_BINDING, _WEAK_BINDING = 0, 2
_ENTRY_FLAG = 0x10

# .nv.constant3
# .nv.constant0._Z4stepPf
_CONSTANT_SECTION = re.compile(r"\.nv\.constant(\d+)(\..+)?")


@dataclass(eq=False)
class Code:
    """A kernel, or a device function that has a section of its own."""

    symbol: str
    is_kernel: bool
    is_local: bool
    is_weak: bool
    size: int
    digest: bytes
    """Of its instructions and their literals."""
    registers: int
    barriers: int
    frame: int | None = None
    total_stack: int | None = None
    """What the driver is told to set aside. None if it is not there or is marked as unknown."""
    shared: int = 0
    """With the driver's reserve, on the archs whose cubins count it."""
    awaits_reserve: bool = False
    """With -ewp, `shared` lacks the reserve on every arch: the driver adds it as it links."""
    cmem: dict[int, int] = field(default_factory=dict)
    max_threads: int | None = None
    required_threads: int | None = None
    copies: set[str] = field(default_factory=set)
    """The device functions of which a whole-program compile put a private copy in this section."""


@dataclass
class Cubin:
    relocatable: bool
    functions: list[Code]
    calls: dict[Code, set[Code]]
    """Between `functions`. An indirect call reaches each function of its type whose address is taken."""
    gmem: int
    cmem: dict[int, int]
    constants: tuple[Constant, ...]

    @property
    def kernels(self) -> list[Code]:
        return [code for code in self.functions if code.is_kernel]

    def called_by(self, kernel: Code) -> list[Code]:
        return sorted(callees(self.calls, kernel), key=lambda code: code.symbol)


def read_cubin(image: bytes, module: str) -> Cubin:
    try:
        return _read(Elf(image))
    except (ValueError, LookupError, struct.error) as error:
        raise WorkError(f"the cubin of {module} cannot be read: {error}") from error


def counts_reserve(producer: Producer, arch: str) -> bool:
    """From sm_90 on, a linked cubin counts the driver's kilobyte, as cuobjdump does, and on sm_90 only, nvlink."""
    number = arch_number(arch)
    return number == 90 if producer == "nvlink" else number >= 90 and producer in ("cubin", "cuobjdump")


def static_smem(kernel: Code, arch: str) -> int:
    if counts_reserve("cubin", arch) and not kernel.awaits_reserve:
        return max(kernel.shared - RESERVED_SMEM, 0)
    return kernel.shared


def code_hash(kernel: Code, functions: list[Code]) -> str:
    digests = [kernel.digest, *sorted(code.digest for code in functions)]
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def _read(elf: Elf) -> Cubin:
    by_section, by_symbol = _functions(elf)
    gmem, cmem, user_sections = 0, {}, set()
    for index, section in enumerate(elf.sections):
        if section.name in (".nv.global", ".nv.global.init"):
            gmem += section.size
        elif section.name.startswith(".nv.info."):
            _read_own_attributes(by_section.get(section.info), elf.data(section))
        elif section.name.startswith(".nv.shared.") and section.info in by_section:
            by_section[section.info].shared = section.size
            by_section[section.info].awaits_reserve = elf.extensible
        elif section.size and (match := _CONSTANT_SECTION.fullmatch(section.name)):
            bank = int(match[1])
            if not match[2]:
                cmem[bank] = section.size
                if bank == USER_BANK:
                    user_sections.add(index)
            elif code := by_section.get(section.info):
                code.cmem[bank] = section.size
                if bank != 0:
                    code.digest = hashlib.sha256(code.digest + elf.data(section)).digest()
    _read_common_attributes(by_symbol, elf.data_of(".nv.info"))

    constants = []
    for symbol in elf.symbols:
        if symbol.section in user_sections and symbol.size and symbol.type != _SECTION_TYPE:
            constants.append(Constant(symbol.name, symbol.size))
        elif symbol.type == _FUNCTION_TYPE and (code := by_section.get(symbol.section)):
            # $_Z4stepPf$_Z4leafPfi
            _, is_copy, function = symbol.name.partition(f"${code.symbol}$")
            if is_copy:
                code.copies.add(function)
    calls = _calls(by_symbol, elf.data_of(".nv.callgraph"))
    return Cubin(elf.relocatable, list(by_section.values()), calls, gmem, dict(sorted(cmem.items())), tuple(constants))


def _functions(elf: Elf) -> tuple[dict[int, Code], dict[int, Code]]:
    """By the index of their section and by that of their symbol: names can repeat after a link."""
    by_section, by_symbol = {}, {}
    for index, section in enumerate(elf.sections):
        if section.name.startswith(".text."):
            symbol_index = section.info & 0xFFFFFF
            symbol = elf.symbols[symbol_index]
            by_section[index] = by_symbol[symbol_index] = Code(
                symbol=symbol.name,
                is_kernel=bool(symbol.other & _ENTRY_FLAG),
                is_local=symbol.binding == _LOCAL_BINDING,
                is_weak=symbol.binding == _WEAK_BINDING,
                size=section.size,
                digest=hashlib.sha256(elf.data(section)).digest(),
                # The older layout keeps these two in the section's header; the newer has attributes for them.
                registers=section.info >> 24,
                barriers=section.flags >> 20 & 0x1F,
            )
    return by_section, by_symbol


def attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        form, attribute, size = struct.unpack_from("<BBH", data, at)
        at += 4
        if form == _SIZED_FORMAT:
            yield attribute, data[at : at + size]
            at += size
        else:
            yield attribute, data[at - 2 : at - 1 if form == _BYTE_FORMAT else at]


def _read_own_attributes(code: Code | None, data: bytes) -> None:
    if code is None:
        return
    for attribute, value in attributes(data):
        if attribute == _NUM_BARRIERS:
            code.barriers = int.from_bytes(value, "little")
        elif attribute == _MAX_THREADS:
            code.max_threads = prod(struct.unpack("<3I", value))
        elif attribute == _REQNTID:
            code.required_threads = prod(struct.unpack("<3I", value))


def _read_common_attributes(by_symbol: dict[int, Code], data: bytes) -> None:
    stacks: dict[Code, set[int]] = defaultdict(set)
    for attribute, value in attributes(data):
        if attribute in (_REGCOUNT, _FRAME_SIZE, _MIN_STACK_SIZE):
            index, figure = struct.unpack("<Ii", value)
            if (code := by_symbol.get(index)) is None:
                continue
            if attribute == _REGCOUNT:
                code.registers = figure
            elif attribute == _FRAME_SIZE:
                code.frame = figure
            else:
                stacks[code].add(figure)
    for code, sizes in stacks.items():
        # 12.4 can give one kernel two sizes.
        code.total_stack = None if min(sizes) < 0 else max(sizes)


def _calls(by_symbol: dict[int, Code], data: bytes) -> dict[Code, set[Code]]:
    lists: dict[int, list[tuple[Code, int]]] = defaultdict(list)
    mark = _DIRECT_CALLS
    for index, other in struct.iter_unpack("<ii", data):
        if index == 0 and other < 0:
            mark = other
        elif index in by_symbol:
            lists[mark].append((by_symbol[index], other))
    # A kernel that another launches runs apart, with resources of its own.
    functions = {index: code for index, code in by_symbol.items() if not code.is_kernel}
    by_type: dict[int, set[Code]] = defaultdict(set)
    for code, prototype in lists[_ADDRESS_TAKEN]:
        if not code.is_kernel:
            by_type[prototype].add(code)
    calls: dict[Code, set[Code]] = defaultdict(set)
    for caller, index in lists[_DIRECT_CALLS]:
        if index in functions:
            calls[caller].add(functions[index])
    for caller, prototype in lists[_INDIRECT_CALLS]:
        calls[caller] |= by_type[prototype]
    return dict(calls)
