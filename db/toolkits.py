"""The toolkits that a database has figures from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from ..common.compilers import NVCC, toolkit_order, toolkit_title
from ..common.errors import unknown
from ..common.versions import release_of, without_prefix
from .recipe import digest
from .records import IMPORTED, ToolkitRecord
from .schema import toolkits

_PUBLISHED = ("conda-forge", "wheels", "archives", None)


@dataclass(frozen=True, eq=False)
class StoredToolkit:
    id: int
    release: str
    version: str
    compiler: str
    host_compiler: str | None = None
    source: str | None = None
    archs: Sequence[str] | None = None
    order: int = 0
    """Its place among the database's toolkits, oldest first and NVRTC before nvcc."""
    label: str = ""
    """The shortest name that tells it from the others: `12.9`, `12.9.41`, `12.0:nvrtc`. It is for URLs and JSON."""

    @property
    def title(self) -> str:
        """For a reader, who must not take NVRTC's figures for nvcc's: `12.9`, `NVRTC 11.2`."""
        return toolkit_title(self.label, self.compiler, brief=True)

    def number_beside(self, other: "StoredToolkit") -> str:
        """What a finding's `first_bad` and the like hold: the release, or as much more as tells the two apart."""
        if self.release != other.release:
            return self.release
        return self.version if self.version != other.version else self.label

    @property
    def is_published(self) -> bool:
        """It can be fetched again by its version."""
        return self.source is not None and self.source in _PUBLISHED

    @property
    def imported(self) -> bool:
        """Its builds may lack kernels that their logs did not show, and its version may be a bare release."""
        return self.source == IMPORTED


def toolkit_key(record: ToolkitRecord) -> str:
    """A published toolkit is the same wherever it was fetched. One that a user put together is only like itself."""
    own = None if record.source in _PUBLISHED else (record.source, record.parts)
    return digest(record.version, record.compiler, record.host_compiler, record.default_std, own)


def store_toolkit(connection: Connection, record: ToolkitRecord) -> int:
    row = asdict(record) | {"key": toolkit_key(record), "release": release_of(record.version)}
    connection.execute(insert(toolkits).values(row).on_conflict_do_update(["key"], set_=row))
    return connection.execute(select(toolkits.c.id).filter_by(key=row["key"])).scalar_one()


def load_toolkits(connection: Connection) -> dict[int, StoredToolkit]:
    """By id, oldest first."""
    columns = toolkits.c["id", "release", "version", "compiler", "host_compiler", "source", "archs"]
    rows = connection.execute(select(*columns).order_by(toolkits.c.key))
    return {toolkit.id: toolkit for toolkit in in_order([StoredToolkit(*row) for row in rows])}


def in_order(unordered: Sequence[StoredToolkit]) -> list[StoredToolkit]:
    ordered = sorted(unordered, key=lambda toolkit: toolkit_order(toolkit.version, toolkit.compiler))
    labels = _shortest_labels(ordered)
    return [replace(toolkit, order=index, label=labels[index]) for index, toolkit in enumerate(ordered)]


def _shortest_labels(stored: Sequence[StoredToolkit]) -> list[str]:
    """Each begins as a release, and gains one detail after another for as long as two are the same."""
    patches = Counter(release_of(version) for version in {toolkit.version for toolkit in stored})
    labels = [toolkit.release if patches[toolkit.release] == 1 else toolkit.version for toolkit in stored]
    for detail_of_each in zip(*map(_details, stored), strict=True):
        uses = Counter(labels)
        for index, detail in enumerate(detail_of_each):
            if uses[labels[index]] > 1:
                labels[index] += detail
    return labels


def _details(toolkit: StoredToolkit) -> list[str]:
    return [
        "" if toolkit.compiler == NVCC else f":{toolkit.compiler}",
        " (imported)" if toolkit.imported else "",
        f" ({toolkit.host_compiler})" if toolkit.host_compiler else "",
        f" #{toolkit.id}",
    ]


def match_toolkits(stored: Sequence[StoredToolkit], name: str) -> list[StoredToolkit]:
    """Those that a label, release, version or `latest` names, oldest first; `:nvrtc` and `:nvcc` narrow it."""
    number, _, compiler = without_prefix(name.strip()).partition(":")
    if number == "latest" and stored:
        number = stored[-1].version
    matches = [
        toolkit
        for toolkit in stored
        if name == toolkit.label
        or (number in (toolkit.release, toolkit.version) and compiler in ("", toolkit.compiler))
    ]
    if not matches:
        raise unknown("toolkit in this database:", name, (toolkit.label for toolkit in stored))
    return matches
