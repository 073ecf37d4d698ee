"""Decides the toolkit and arch of everything that was read: from the file, else from the user."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...common.arch import RESERVED_SMEM, arch_order
from ...common.errors import InputError
from ...common.versions import release_of, version_order
from ..readers.cubin import counts_reserve
from .sightings import FileSightings, Record, Sighting


@dataclass
class Placed:
    builds: dict[tuple[str, str], dict[Record, None]] = field(default_factory=lambda: defaultdict(dict))
    """By version and arch."""
    notes: list[str] = field(default_factory=list)


def place(files: Sequence[FileSightings], version: str | None, arch: str | None) -> Placed:
    """Files that are imported together are one build, so one can fill another's gaps. Empties the files' records."""
    placed = Placed()
    named = _most_exact(version for file in files for version in file.versions)
    archs = _Archs(files, arch)
    without_kernels: list[Record] = []
    for file in files:
        slots, binary = set(), file.as_binary()
        for (own_version, own_arch), records in file.records.items():
            known = _version(file, own_version, version, named, placed.notes)
            by_arch = {own_arch: records} if own_arch else archs.sort_out(records, file)
            for each_arch, of_arch in by_arch.items():
                if each_arch is None:
                    placed.notes.append(f"{file.name}: left out figures that name no arch. Name it with --arch.")
                    continue
                slots.add((known, each_arch))
                placed.builds[known, each_arch].update((_without_reserve(each, each_arch), None) for each in of_arch)
            records.clear()
        if binary and not slots:
            without_kernels.append(binary)
        elif binary:
            for slot in slots:
                placed.builds[slot][binary] = None
        if file.diagnostics:
            if not slots:
                known = _version(file, None, version, named, placed.notes)
                slots = {(known, each) for each in archs.for_diagnostics(file)}
            for slot in slots:
                placed.builds[slot].update((diagnostic, None) for diagnostic in file.diagnostics)
    for records in placed.builds.values():
        records.update(dict.fromkeys(without_kernels))
    placed.notes[:] = dict.fromkeys(placed.notes)
    return placed


def _most_exact(versions: Iterable[str]) -> list[str]:
    """12.9 beside 12.9.86 is the same toolkit, named less exactly."""
    versions = set(versions)
    vague = {release_of(version) for version in versions if version != release_of(version)}
    return sorted(versions - vague, key=version_order)


def _version(file: FileSightings, own: str | None, given: str | None, named: list[str], notes: list[str]) -> str:
    in_file = [own] if own else _most_exact(file.versions)
    if given and own and len(_most_exact([own, given])) > 1:
        notes.append(f"{file.name} holds code from CUDA {own}, which is stored as that and not as {given}.")
    elif given:
        if len(_most_exact([*in_file, given])) > 1:
            notes.append(f"{file.name} names CUDA {' and '.join(in_file)}. It is stored as {given}, as you said.")
            return _made_exact(given, named)
        return _made_exact(_most_exact([*in_file, given])[0], named)
    choices = in_file or named
    if len(choices) == 1:
        return _made_exact(choices[0], named)
    says = f"names CUDA {' and '.join(in_file)}" if in_file else "does not say which CUDA toolkit built it"
    example = choices[-1] if choices else "12.9"
    raise _MissingOption(f"{file.name} {says}. Name the toolkit, as in --toolkit {example}.", file)


def _made_exact(version: str, named: list[str]) -> str:
    fitting = [other for other in named if release_of(other) == version]
    return fitting[0] if len(fitting) == 1 else version


class _MissingOption(InputError):
    def __init__(self, message: str, file: FileSightings) -> None:
        if not file.records and file.diagnostics:
            first = next(iter(file.diagnostics))
            message += (
                f" It holds no kernel's figures (-Xptxas -v prints them), only diagnostics: {first.message[:200]}"
            )
        super().__init__(message)


class _Archs:
    """A link for one arch names none, but ptxas has named it for the same kernels."""

    def __init__(self, files: Sequence[FileSightings], given: str | None) -> None:
        self._given = given
        self._all = sorted({arch for file in files for _, arch in file.records if arch}, key=arch_order)
        self._assembled: dict[str, set[str]] = defaultdict(set)
        if any(arch is None for file in files for _, arch in file.records):
            for arch, symbol in _assembled(files):
                self._assembled[symbol].add(arch)

    def sort_out(self, records: Iterable[Record], file: FileSightings) -> dict[str | None, list[Record]]:
        """By arch, records that name none."""
        by_arch = defaultdict(list)
        for record in records:
            by_arch[self._of(record, file)].append(record)
        return by_arch

    def _of(self, record: Record, file: FileSightings) -> str | None:
        """None for a warning or the first record of an excerpt, where the other records do not tell its arch."""
        symbol = record.symbol if isinstance(record, Sighting) else getattr(record, "kernel", "")
        is_linked = not isinstance(record, Sighting) or record.producer == "nvlink"
        assembled = self._assembled.get(symbol, set()) if is_linked else set()
        if len(assembled) == 1:
            return min(assembled)
        if self._given:
            return self._given
        if is_linked and len(self._all) == 1:
            return self._all[0]
        if isinstance(record, Sighting) and record.registers is None and self._all:
            return self._all[0] if len(self._all) == 1 else None
        if not is_linked and any(arch for _, arch in file.records):
            # Where the kernel comes again under the one arch that is named, this record was of another.
            return self._all[0] if len(self._all) == 1 and symbol not in self._assembled else None
        raise self._missing_arch(file)

    def for_diagnostics(self, file: FileSightings) -> list[str]:
        if not self._given and not self._all:
            raise self._missing_arch(file)
        return [self._given] if self._given else self._all

    def _missing_arch(self, file: FileSightings) -> InputError:
        return _MissingOption(
            f"{file.name} does not say which arch it is for. Name the arch, as in --arch sm_80.", file
        )


def _assembled(files: Sequence[FileSightings]) -> Iterator[tuple[str, str]]:
    for file in files:
        for (_, arch), records in file.records.items():
            if arch:
                yield from ((arch, r.symbol) for r in records if isinstance(r, Sighting) and r.producer == "ptxas")


def _without_reserve(record: Record, arch: str) -> Record:
    if not isinstance(record, Sighting) or record.smem is None or record.smem < RESERVED_SMEM:
        return record
    return record._replace(smem=record.smem - RESERVED_SMEM) if counts_reserve(record.producer, arch) else record
