"""How many bytes of device code the binaries of an import hold, whole and by arch."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from .schema import builds

OVERHEAD = "other"
"""The part that belongs to no one arch: headers, and cubins that are packed together."""


class DeviceCode(NamedTuple):
    """As it lies in the files, so compressed where they are."""

    by_arch: dict[str, int]
    """`sm_90` is machine code, `compute_90` is PTX and `lto_90` is code for link-time optimization. With OVERHEAD."""

    @classmethod
    def of(cls, binaries: Iterable[Mapping[str, int]]) -> "DeviceCode | None":
        """The sum of their bytes by arch. None if there are no binaries."""
        by_arch = Counter[str]()
        for parts in binaries:
            by_arch.update(parts)
        return cls(dict(sorted(by_arch.items(), key=lambda item: _order(item[0])))) if by_arch else None

    @property
    def total(self) -> int:
        return sum(self.by_arch.values())


def load_device_code(connection: Connection, build_ids: Iterable[int]) -> DeviceCode | None:
    """Of the binaries that these builds were imported from, each counted once. None if there was no binary.

    A binary counts whole, with all its archs, also if only the build of one arch is named.
    """
    query = select(builds.c.device_code).where(builds.c.id.in_(list(build_ids)), builds.c.device_code.is_not(None))
    binaries = {name: parts for stored in connection.scalars(query) for name, parts in stored.items()}
    return DeviceCode.of(binaries.values())


def _order(part: str) -> tuple[bool, bool, int, str]:
    return part == OVERHEAD, not part.startswith("sm_"), len(part.rstrip("af")), part
