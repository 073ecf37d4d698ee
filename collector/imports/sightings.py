"""What a file says of kernels, before it is known which builds they belong to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from ...db.recipe import digest
from ...db.records import Diagnostic, Producer
from . import limits

Banks = tuple[tuple[int, int], ...]


class Sighting(NamedTuple):
    """One tool's word on one kernel. The fields are Measurement's, but `smem` is still as that tool counts it."""

    symbol: str
    producer: Producer
    registers: int | None
    """None if all that is known of it comes from a warning."""
    stack: int | None = None
    cumulative_stack: int | None = None
    spill_stores: int | None = None
    spill_loads: int | None = None
    smem: int | None = None
    cmem: Banks | None = None
    barriers: int | None = None
    max_threads: int | None = None
    required_threads: int | None = None
    code_size: int | None = None
    code_hash: str | None = None
    advisories: tuple[Diagnostic, ...] = ()


class ModuleSighting(NamedTuple):
    kernel: str
    """The first of its symbols. A module has no name of its own in a log or a fatbin."""
    gmem: int
    cmem: Banks


class BinarySighting(NamedTuple):
    name: str
    """Tells it from the other binaries of a build, under any file name and packing."""
    device_code: tuple[tuple[str, int], ...]
    """Bytes by arch."""


Record = Sighting | ModuleSighting | BinarySighting | Diagnostic


class PackedRecords:
    """A build's records while others are stored, in a tenth of the memory, as many kernels have the same figures."""

    def __init__(self, records: Iterable[Record]) -> None:
        shared: dict[Any, Any] = {}
        self._symbols: list[str | None] = []
        self._rests: list[Any] = []
        for record in records:
            symbol, rest = (record.symbol, record[1:]) if type(record) is Sighting else (None, record)
            self._symbols.append(symbol)
            self._rests.append(rest if symbol is None else shared.setdefault(rest, rest))

    def unpacked(self) -> list[Record]:
        both = zip(self._symbols, self._rests, strict=True)
        return [rest if symbol is None else Sighting._make((symbol, *rest)) for symbol, rest in both]


class CompiledFor(NamedTuple):
    version: str | None
    arch: str | None


@dataclass
class FileSightings:
    """Of one log or binary. The dicts are sets that keep their order."""

    name: str
    is_log: bool
    records: dict[CompiledFor, dict[Record, None]] = field(default_factory=lambda: defaultdict(dict))
    diagnostics: dict[Diagnostic, None] = field(default_factory=dict)
    """Those whose arch the file does not tell."""
    device_code: Counter[str] = field(default_factory=Counter)
    """A binary's bytes, by the parts that `db/device_code.py` names."""
    versions: set[str] = field(default_factory=set)
    """The toolkits that it names."""
    left_out: Counter[str] = field(default_factory=Counter)
    """By the words for what was not read, which take the count in front."""
    _count: int = 0
    _levels: Counter[str] = field(default_factory=Counter)

    def add(self, place: CompiledFor, record: Record) -> bool:
        """Whether it is new."""
        known = self.records[place]
        before = len(known)
        known[record] = None
        if len(known) == before:
            return False
        self._count += 1
        if self._count > limits.MOST_RECORDS:
            raise limits.too_much(self.name, f"more than {limits.MOST_RECORDS:,} different records")
        return True

    def as_binary(self) -> BinarySighting | None:
        if not self.device_code:
            return None
        symbols = (each.symbol for records in self.records.values() for each in records if isinstance(each, Sighting))
        sizes = tuple(sorted(self.device_code.items()))
        return BinarySighting(digest(min(symbols, default=PurePath(self.name).name), sizes)[:16], sizes)

    def add_diagnostic(self, diagnostic: Diagnostic) -> None:
        if diagnostic in self.diagnostics:
            return
        self._levels[diagnostic.level] += 1
        if self._levels[diagnostic.level] > limits.MOST_DIAGNOSTICS:
            self.left_out[f"diagnostic(s) beyond the first {limits.MOST_DIAGNOSTICS:,} of a level"] += 1
        else:
            self.diagnostics[diagnostic] = None
