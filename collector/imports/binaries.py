"""The kernels of one binary, read from its cubins with no NVIDIA tool."""

import re
import struct

from ...common.arch import RESERVED_SMEM
from ...common.errors import WorkError
from ..readers.cubin import USER_BANK, Code, Cubin, code_hash, counts_reserve, read_cubin
from ..readers.elf import Elf
from .fatbins import UNREADABLE, Bytes, FoundCubin, find_cubins
from .limits import Allowance
from .sightings import CompiledFor, FileSightings, ModuleSighting, Sighting

_HEADER = struct.Struct("<8xB11xI24xI")
_NEWER_LAYOUT = 8
_OLDER_ARCH_SPECIFIC, _NEWER_ARCH_SPECIFIC = 0x800, 0x8
_ARCH = re.compile(r"sm_[1-9][0-9]{1,2}[af]?")
# Cuda compilation tools, release 12.9, V12.9.86 ... -arch sm_100f -m 64
_NOTED_VERSION = re.compile(rb", V([0-9]{1,2}\.[0-9]{1,2}\.[0-9]{1,4})\b")
_NOTED_ARCH = re.compile(rb"-arch (sm_[0-9]+[af]?)")
_LARGEST_FIGURE = 2**48


def read_binary(name: str, data: Bytes, allowance: Allowance) -> FileSightings:
    contents = FileSightings(name, is_log=False)
    for image in find_cubins(name, data, allowance, contents.left_out, contents.device_code):
        try:
            cubin = read_cubin(image.cubin, name)
        except WorkError:
            contents.left_out[UNREADABLE] += 1
            continue
        place = _place(image)
        if not _ARCH.fullmatch(place.arch or "") or not _is_plausible(cubin):
            contents.left_out[UNREADABLE] += 1
            continue
        if image.arch is None and place.arch:
            contents.device_code[place.arch] += len(image.cubin)
        for kernel in cubin.kernels:
            contents.add(place, _sighting(cubin, kernel, place.arch or ""))
        if cubin.kernels:
            if place.version:
                contents.versions.add(place.version)
            if not cubin.relocatable and cubin.cmem.get(USER_BANK):
                first = min(kernel.symbol for kernel in cubin.kernels)
                contents.add(place, ModuleSighting(first, cubin.gmem, tuple(cubin.cmem.items())))
    return contents


def _place(image: FoundCubin) -> CompiledFor:
    """The older layout has the release in its header. The newer has a note with the tool's version and options."""
    layout, release, flags = _HEADER.unpack_from(image.cubin)
    note = Elf(image.cubin).data_of(".note.nv.tkinfo")
    if noted := _NOTED_VERSION.search(note):
        version = noted[1].decode()
    else:
        version = f"{release // 10}.{release % 10}" if 50 <= release < 1000 else None
    if image.arch:
        return CompiledFor(version, image.arch)
    if noted := _NOTED_ARCH.search(note):
        return CompiledFor(version, noted[1].decode())
    if layout >= _NEWER_LAYOUT:
        return CompiledFor(version, f"sm_{flags >> 8 & 0xFF}{'a' if flags & _NEWER_ARCH_SPECIFIC else ''}")
    return CompiledFor(version, f"sm_{flags & 0xFF}{'a' if flags & _OLDER_ARCH_SPECIFIC else ''}")


def _is_plausible(cubin: Cubin) -> bool:
    figures = [cubin.gmem, *cubin.cmem.values()]
    for code in cubin.functions:
        figures += [code.registers, code.barriers, code.size, code.shared, code.frame or 0, *code.cmem.values()]
        figures += [code.max_threads or 0, code.required_threads or 0]
    return all(0 <= figure < _LARGEST_FIGURE for figure in figures) and all(k.symbol for k in cubin.kernels)


def _sighting(cubin: Cubin, kernel: Code, arch: str) -> Sighting:
    called = cubin.called_by(kernel)
    # A sighting counts the reserve as the usual cubins of its arch do.
    reserve = RESERVED_SMEM if kernel.awaits_reserve and counts_reserve("cubin", arch) else 0
    return Sighting(
        symbol=kernel.symbol,
        producer="unlinked cubin" if cubin.relocatable else "cubin",
        registers=kernel.registers,
        stack=kernel.frame,
        cumulative_stack=None if cubin.relocatable else kernel.total_stack,
        smem=kernel.shared + reserve,
        cmem=tuple(sorted(kernel.cmem.items())),
        barriers=kernel.barriers,
        max_threads=kernel.max_threads,
        required_threads=kernel.required_threads,
        code_size=kernel.size + sum(code.size for code in called),
        code_hash=code_hash(kernel, called),
    )
