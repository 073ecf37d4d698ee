"""One revision's figures over toolkits, in the compact form that analysis reads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection, select

from .kernels import StoredKernel
from .metrics import METRICS
from .schema import builds, measurements, modules, revisions
from .toolkits import StoredToolkit

KERNEL_COLUMNS = (*METRICS, "max_threads", "required_threads", "advisory_codes", "producer", "kernel_id", "build_id")

Row = Sequence[Any]


class StoredBuild(NamedTuple):
    id: int
    toolkit: StoredToolkit
    arch: str
    status: str = "ok"
    kernel_count: int = 1
    reason: str | None = None
    provisional: bool = False
    std: str | None = None


@dataclass(frozen=True)
class RevisionFigures:
    id: int
    hash: str
    builds: dict[int, StoredBuild]
    """Oldest toolkit first, as are the lists below."""
    kernels: dict[str, dict[str, list[Row]]]
    """By history and arch, the rows of KERNEL_COLUMNS from builds that succeeded."""
    constants: dict[str, dict[str, list[tuple[int, int]]]]
    """By module and arch, the build and its bytes of constant memory."""


def load_revision(
    connection: Connection, revision_id: int, toolkits: Mapping[int, StoredToolkit], kernels: Mapping[int, StoredKernel]
) -> RevisionFigures:
    of_revision = builds.c.revision_id == revision_id
    columns = builds.c["id", "toolkit_id", "arch", "status", "kernel_count", "reason", "provisional", "std"]
    outcomes: Iterable[Any] = connection.execute(select(*columns).where(of_revision))
    stored = [StoredBuild(id_, toolkits[toolkit_id], *rest) for id_, toolkit_id, *rest in outcomes]
    stored.sort(key=lambda build: build.toolkit.order)

    series: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    histories = {kernel.id: kernel.history for kernel in kernels.values()}
    # A build's rows as one JSON text: the driver takes half as long again to hand them over value by value.
    cursor = connection.connection.cursor()
    row_as_json = f"json_array({', '.join(KERNEL_COLUMNS)})"
    query = f"SELECT json_group_array({row_as_json}) FROM {measurements.name} WHERE build_id = ?"
    for build in stored:
        if build.status == "ok":
            arch = build.arch
            for row in from_json(cursor.execute(query, [build.id]).fetchall()[0][0]):
                series[histories[row[-2]]][arch].append(row)

    by_id = {build.id: build for build in stored}
    constants: dict[str, dict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    sizes = select(modules.c.build_id, modules.c.name, modules.c.constant_bytes).join(builds)
    rows = connection.execute(sizes.where(of_revision, modules.c.constant_bytes.is_not(None)))
    for build_id, name, size in sorted(rows, key=lambda row: by_id[row[0]].toolkit.order):
        constants[name][by_id[build_id].arch].append((build_id, size))
    hash_ = connection.execute(select(revisions.c.hash).where(revisions.c.id == revision_id)).scalar_one()
    return RevisionFigures(revision_id, hash_, by_id, series, constants)
