"""The section and symbol tables of a cubin. pyelftools takes twenty times as long, on every build."""

import struct
from typing import NamedTuple

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_HEADER = struct.Struct("<16xH22xQ12xHH")
_SECTION = struct.Struct("<IIQ8xQQII16x")
_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATABLE = 1
_EXTENSIBLE = 0xFF00
_EXTENDED_INDEX = 0xFFFF


class Section(NamedTuple):
    name: str
    flags: int
    offset: int
    size: int
    info: int


class Symbol(NamedTuple):
    name: str
    type: int
    binding: int
    other: int
    section: int
    size: int


class Elf:
    """Raises ValueError, LookupError or struct.error on bytes that are no whole ELF file."""

    def __init__(self, image: bytes) -> None:
        if not image.startswith(_MAGIC):
            raise ValueError("not a 64-bit ELF file")
        self._image = image
        kind, start, count, names_index = _HEADER.unpack_from(image)
        self.relocatable: bool = kind == _RELOCATABLE
        self.extensible: bool = kind == _EXTENSIBLE
        # Numbers that overflow the header's 16 bits stand in the first section's header.
        *_, large_count, large_names_index, _ = _SECTION.unpack_from(image, start)
        rows = [_SECTION.unpack_from(image, start + i * _SECTION.size) for i in range(count or large_count)]
        names = rows[large_names_index if names_index == _EXTENDED_INDEX else names_index][3]
        self.sections = [
            Section(self._text(names + name), flags, offset, size, info)
            for name, _, flags, offset, size, _, info in rows
        ]
        self._by_name = {section.name: section for section in self.sections}
        self.symbols = self._symbols()

    def data(self, section: Section) -> bytes:
        return self._image[section.offset : section.offset + section.size]

    def data_of(self, name: str) -> bytes:
        return self.data(self._by_name[name]) if name in self._by_name else b""

    def _text(self, start: int) -> str:
        return self._image[start : self._image.index(0, start)].decode(errors="replace")

    def _symbols(self) -> list[Symbol]:
        names = self._by_name[".strtab"].offset
        large_indexes = self.data_of(".symtab_shndx")
        symbols = []
        for i, (name, info, other, section, _, size) in enumerate(_SYMBOL.iter_unpack(self.data_of(".symtab"))):
            if section == _EXTENDED_INDEX:
                (section,) = struct.unpack_from("<I", large_indexes, 4 * i)
            symbols.append(Symbol(self._text(names + name), info & 0xF, info >> 4, other, section, size))
        return symbols
