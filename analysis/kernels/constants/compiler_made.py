"""The constants that the compiler makes for a kernel. Each kernel has a limit for them, apart from its module's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from ....common.arch import arch_order
from ....common.blocks import Block, Table
from ....db.cases import is_current_revision
from ....db.labels import label_case
from ....db.metrics import CONSTANT_LIMIT
from ....db.results import Selection
from ....db.schema import builds, cases, kernels, measurements, revisions
from ....db.toolkits import StoredToolkit, load_toolkits


class FullestKernel(NamedTuple):
    """Of one build."""

    case: str
    variant: str
    toolkit: StoredToolkit
    arch: str
    kernel: str
    bytes: int

    def record(self) -> dict[str, Any]:
        return {"arch": self.arch, "kernel": self.kernel, "bytes": self.bytes, "headroom": CONSTANT_LIMIT - self.bytes}


def fullest_kernels(connection: Connection, selection: Selection) -> list[FullestKernel]:
    """For each selected build of the present sources in which a kernel has any. Oldest toolkit first."""
    most = func.max(measurements.c.compiler_constants).label("most")
    query = select(*cases.c["name", "variant"], *builds.c["toolkit_id", "arch"], kernels.c.label, most)
    query = query.select_from(measurements.join(builds).join(revisions).join(cases).join(kernels))
    query = query.where(measurements.c.compiler_constants > 0, is_current_revision()).group_by(builds.c.id)
    query = query.where(*selection.cases_toolkits_and_archs())
    toolkits = load_toolkits(connection)
    found = [
        FullestKernel(row.name, row.variant, toolkits[row.toolkit_id], row.arch, row.label, row.most)
        for row in connection.execute(query)
    ]
    return sorted(found, key=lambda each: (each.case, each.variant, each.toolkit.order, arch_order(each.arch)))


def compiler_made_blocks(found: Sequence[FullestKernel], each_build: bool) -> list[Block]:
    """Without `each_build`, a case has one row: where it has least room, and of equals the newest."""
    if not each_build:
        by_case = {(each.case, each.variant): each for each in sorted(found, key=lambda each: each.bytes)}
        found = sorted(by_case.values(), key=lambda each: -each.bytes)
    rows = [
        [label_case(case, variant), toolkit.title, arch, kernel, size, CONSTANT_LIMIT - size]
        for case, variant, toolkit, arch, kernel, size in found
    ]
    title = f"Compiler-made constants (cmem[2]) of the fullest kernel, in bytes of {CONSTANT_LIMIT:,} for each kernel"
    return [Table(title, ["case", "toolkit", "arch", "kernel", "bytes", "headroom"], rows)] if rows else []
