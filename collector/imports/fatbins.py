"""Finds the cubins in any binary: a fatbin has the same bytes in an object, an archive, a library and a program."""

import mmap
import struct
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import lz4.block
import zstandard

from ...db.device_code import OVERHEAD
from . import limits

FATBIN_MAGIC = b"\x50\xed\x55\xba\x01\x00\x10\x00"
"""With its version and the size of its header, which tell it from the same number in the CUDA runtime's code."""
UNREADABLE = "cubin(s) that are damaged, 32-bit or packed in an unknown way"
NOT_COMPILED = "PTX or LTO module(s) with no cubin beside them, which have no figures until ptxas compiles them"

_ELF_MAGIC = b"\x7fELF"
_ELF_HEADER = struct.Struct("<18xH12xQQ6xHHHH2x")
_CUDA_MACHINE = 190
_FATBIN_HEADER = struct.Struct("<8xQ")
_ENTRY_HEADER = struct.Struct("<H2xIQI8xI8xQ8xQ")
_ENTRY_PARTS = struct.Struct("<20xI8xII")
_EXTRA_PART = struct.Struct("<II")
_CUBIN_ENTRY, _CONCAT_ENTRY = 2, 0x100
_ARCH_PREFIXES = {1: "compute", _CUBIN_ENTRY: "sm", 8: "lto"}
"""By the kind of an entry, as nvcc's -gencode names its code."""
_FIRST_MEMBER = _ENTRY_HEADER.size + 8
_LZ4, _ZSTD, _ARCH_SPECIFIC, _FAMILY_SPECIFIC = 0x2000, 0x8000, 0x100000, 0x200000

Bytes = bytes | mmap.mmap


class FoundCubin(NamedTuple):
    cubin: bytes
    arch: str | None
    """As its fatbin has it."""


class _Member(NamedTuple):
    """A module within an entry's unpacked payload."""

    kind: int
    offset: int
    size: int
    arch: str


def find_cubins(
    name: str, data: Bytes, allowance: limits.Allowance, left_out: Counter[str], sizes: Counter[str]
) -> Iterator[FoundCubin]:
    """Those in fatbins, and bare ones, which libraries embed for cuModuleLoadData. `sizes` gets the fatbins' bytes."""
    fatbin, elf = data.find(FATBIN_MAGIC), data.find(_ELF_MAGIC)
    while fatbin >= 0 or elf >= 0:
        if elf < 0 or 0 <= fatbin < elf:
            end = _fatbin_end(data, fatbin)
            if end > len(data):
                left_out[UNREADABLE] += 1
                end = fatbin + len(FATBIN_MAGIC)
            else:
                sizes[OVERHEAD] += _FATBIN_HEADER.size
                yield from _entries(name, data, fatbin + _FATBIN_HEADER.size, end, allowance, left_out, sizes)
        elif size := _cubin_size(data, elf):
            if elf + size > len(data):
                left_out[UNREADABLE] += 1
                end = elf + len(_ELF_MAGIC)
            else:
                _check_cubin(name, size)
                end = elf + size
                yield FoundCubin(data[elf:end], None)
        else:
            end = elf + len(_ELF_MAGIC)
        fatbin = data.find(FATBIN_MAGIC, end) if 0 <= fatbin < end else fatbin
        elf = data.find(_ELF_MAGIC, end) if 0 <= elf < end else elf


def _fatbin_end(data: Bytes, start: int) -> int:
    body = start + _FATBIN_HEADER.size
    return body if body > len(data) else body + _FATBIN_HEADER.unpack_from(data, start)[0]


def _cubin_size(data: Bytes, start: int) -> int:
    """0 for an ELF file that is no cubin. The tables of sections and segments come last."""
    if start + _ELF_HEADER.size > len(data):
        return 0
    machine, segments, sections, segment_size, segment_count, section_size, count = _ELF_HEADER.unpack_from(data, start)
    if machine != _CUDA_MACHINE:
        return 0
    if not count:  # More sections than the header can count.
        return len(data) - start
    return max(sections + section_size * count, segments + segment_size * segment_count, _ELF_HEADER.size)


def _entries(
    name: str, data: Bytes, at: int, end: int, allowance: limits.Allowance, left_out: Counter[str], sizes: Counter[str]
) -> Iterator[FoundCubin]:
    kinds = set()
    while at + _ENTRY_HEADER.size <= end:
        kind, header, size, packed_size, number, flags, unpacked_size = _ENTRY_HEADER.unpack_from(data, at)
        entry, start, at = at, at + header, at + header + size
        if header < _ENTRY_HEADER.size or at > end:
            left_out[UNREADABLE] += 1
            return
        prefix = _ARCH_PREFIXES.get(kind)
        sizes[_arch(number, flags).replace("sm", prefix) if prefix else OVERHEAD] += header + size
        is_packed = flags & (_LZ4 | _ZSTD)
        whole_size = unpacked_size if is_packed else size
        try:
            members = [_Member(kind, 0, whole_size, _arch(number, flags))]
            if kind == _CONCAT_ENTRY:
                members = _concatenated(data[entry:start], whole_size)
            kinds |= {member.kind for member in members}
            cubins = [member for member in members if member.kind == _CUBIN_ENTRY]
            if not cubins:
                continue
            _check_cubin(name, whole_size)
            if is_packed:
                limits.check_size(name, unpacked_size, packed_size)
                allowance.spend(name, unpacked_size)
            payload = _unpack(data[start : min(start + packed_size, at) if is_packed else at], flags, unpacked_size)
        except (lz4.block.LZ4BlockError, zstandard.ZstdError, struct.error):
            left_out[UNREADABLE] += 1
        else:
            yield from (FoundCubin(payload[each.offset : each.offset + each.size], each.arch) for each in cubins)
    left_out[NOT_COMPILED] += bool(kinds) and _CUBIN_ENTRY not in kinds


def _concatenated(header: bytes, whole_size: int) -> list[_Member]:
    """A --concat entry's header holds one for each member, with an offset where its own size would be."""
    members, at, used = [], _FIRST_MEMBER, 0
    while at < len(header) or not members:
        kind, offset, size, _, number, flags, _ = _ENTRY_HEADER.unpack_from(header, at)
        if offset < used or offset + size > whole_size:
            raise struct.error("a member lies outside its place")
        members.append(_Member(kind, offset, size, _arch(number, flags)))
        used = offset + size
        extra_at, *source_name = _ENTRY_PARTS.unpack_from(header, at)
        parts = [source_name, _EXTRA_PART.unpack_from(header, at + extra_at)] if extra_at else [source_name]
        # Each part ends in a NUL, and is padded to 8 bytes.
        at += max(_ENTRY_HEADER.size, *((start + length) // 8 * 8 + 8 for start, length in parts))
    return members


def _arch(number: int, flags: int) -> str:
    suffix = "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""
    return f"sm_{number}{suffix}"


def _unpack(payload: bytes, flags: int, size: int) -> bytes:
    if flags & _LZ4:
        return lz4.block.decompress(payload, uncompressed_size=size)
    if flags & _ZSTD:
        # As a stream, because a frame's own word on its size would override any limit.
        with zstandard.ZstdDecompressor().stream_reader(payload) as reader:
            return reader.read(size)
    return payload


def _check_cubin(name: str, size: int) -> None:
    if size > limits.MOST_CUBIN_BYTES:
        raise limits.too_much(name, f"a cubin of more than {limits.gigabytes(limits.MOST_CUBIN_BYTES)}")
