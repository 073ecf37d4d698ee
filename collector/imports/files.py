"""Opens what the user named, unpacks it within limits, and reads each log and binary in it."""

import bz2
import gzip
import io
import lzma
import mmap
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard

from ...common.errors import InputError
from . import limits
from .binaries import read_binary
from .fatbins import FATBIN_MAGIC
from .logs import read_build_log
from .sightings import FileSightings

STANDARD_INPUT = Path("-")
CUT_OFF = "compressed end(s), where the file is cut off"

_BUFFER_BYTES = 2**18
_BINARY = (b"\x7fELF", b"!<arch>\n", FATBIN_MAGIC, b"MZ\x90\x00", b"MZx\x00", b"\x64\x86", b"\x00\x00\xff\xff")
"""ELF, an archive, a fatbin; and for Windows, programs and libraries, objects and large objects."""
_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh9": bz2.open,
    b"\x28\xb5\x2f\xfd": lambda stream: zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError, zipfile.BadZipFile, tarfile.TarError)
_TAR_MARK = slice(257, 262)


def read_file(path: Path) -> list[FileSightings]:
    """Raises InputError for a file that cannot be read, or is beyond the limits."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    try:
        if path == STANDARD_INPUT:
            return list(_Unpacker().read(name, _Counted(name, sys.stdin.buffer)))
        if path.is_dir():
            raise InputError(f"{name} is a folder. Name the logs or binaries in it, as in {path / '*.o'}.")
        with path.open("rb") as file:
            on_disk = file if path.is_file() else None
            if on_disk:
                limits.check_size(name, path.stat().st_size)
            return list(_Unpacker().read(name, _Counted(name, file), on_disk))
    except _DAMAGE as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


class _Counted(io.RawIOBase):
    """A stream that refuses to grow beyond the limits, and that ends where a compressed file is cut off."""

    def __init__(
        self, name: str, stream: Any, allowance: limits.Allowance | None = None, packed: "_Counted | None" = None
    ) -> None:
        self._name, self._stream, self._allowance, self._packed = name, stream, allowance, packed
        self.count = 0
        self.cut_off = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        try:  # Filled to the end, so that one look tells a file's kind even from a slow pipe.
            while filled < len(buffer) and (data := self._stream.read1(len(buffer) - filled)):
                buffer[filled : filled + len(data)] = data
                filled += len(data)
        except EOFError:
            self.cut_off = True
        self.count += filled
        limits.check_size(self._name, self.count, self._packed.count if self._packed else None)
        if self._allowance:
            self._allowance.spend(self._name, filled)
        return filled


class _Unpacker:
    def __init__(self) -> None:
        self._allowance = limits.Allowance()

    def read(
        self, name: str, source: _Counted, on_disk: IO[bytes] | None = None, depth: int = 0, logs: bool = True
    ) -> Iterator[FileSightings]:
        stream: Any = io.BufferedReader(source, _BUFFER_BYTES)
        head = stream.peek(_TAR_MARK.stop)
        opener = next((opener for mark, opener in _COMPRESSED.items() if head.startswith(mark)), None)
        is_zip, is_tar = head.startswith(b"PK\x03\x04"), head[_TAR_MARK] == b"ustar"
        if (opener or is_zip or is_tar) and depth >= limits.MOST_NESTING:
            raise limits.too_much(name, f"packed more than {limits.MOST_NESTING} deep")
        if opener:
            with opener(stream) as unpacked:
                yield from self.read(name, _Counted(name, unpacked, self._allowance, source), None, depth + 1, logs)
        elif is_zip:
            with _seekable(stream, on_disk) as file:
                yield from self._zip(name, file, depth + 1, logs)
        elif is_tar:
            yield from self._tar(name, stream, depth + 1, logs)
        elif head.startswith(b"!<thin>\n") and not depth:
            raise InputError(f"{name} is a thin archive, which only lists its objects. Import those.")
        elif head.startswith(_BINARY):
            with _seekable(stream, on_disk) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                yield _noting_cut(read_binary(name, data, self._allowance), source)
        elif logs:
            yield _noting_cut(read_build_log(name, stream), source)

    def _zip(self, name: str, file: IO[bytes], depth: int, logs: bool) -> Iterator[FileSightings]:
        try:
            with zipfile.ZipFile(file) as archive:
                members = [member for member in archive.infolist() if member.file_size]
                declared = limits.Allowance()
                for member in members:
                    declared.member(name)
                    declared.spend(name, member.file_size)
                    limits.check_size(f"{name}:{member.filename}", member.file_size, member.compress_size)
                # A wheel's text is source and documentation, which may quote a log.
                logs = logs and not any(member.filename.endswith(".dist-info/WHEEL") for member in members)
                for member in members:
                    with archive.open(member) as stream:
                        yield from self._member(f"{name}:{member.filename}", stream, depth, logs)
        except (RuntimeError, ValueError) as error:  # A password, an unknown method, or a damaged name or offset.
            raise zipfile.BadZipFile(error) from None

    def _tar(self, name: str, stream: io.BufferedReader, depth: int, logs: bool) -> Iterator[FileSightings]:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                limits.check_size(f"{name}:{member.name}", member.size)
                if member.isfile() and (file := archive.extractfile(member)):
                    yield from self._member(f"{name}:{member.name}", file, depth, logs)
                else:
                    self._allowance.member(name)

    def _member(self, name: str, stream: IO[bytes], depth: int, logs: bool) -> Iterator[FileSightings]:
        self._allowance.member(name)
        name = name.encode(errors="replace").decode()
        return self.read(name, _Counted(name, stream, self._allowance), None, depth, logs)


def _noting_cut(contents: FileSightings, source: _Counted) -> FileSightings:
    contents.left_out[CUT_OFF] += source.cut_off
    return contents


@contextmanager
def _seekable(stream: io.BufferedReader, on_disk: IO[bytes] | None) -> Iterator[IO[bytes]]:
    if on_disk:
        yield on_disk
        return
    with tempfile.TemporaryFile(prefix="ptxwatch-import-") as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield copy
