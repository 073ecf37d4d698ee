"""What a kernel's source lines cost in one build. Kept, because finding out takes a compile."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from ..common.errors import InputError
from .fingerprints import joint_fingerprint
from .metrics import METRICS
from .schema import kernels, measurements, source_lines

Cause = Literal["array", "spill", "unknown"]
"""`array` is any variable that the compiler placed in memory, structs and argument lists included."""


@dataclass(frozen=True)
class Frame:
    """One step in a chain of calls."""

    function: str | None
    file: str | None
    """None in code that has no line information, such as the toolkit's own routines."""
    line: int | None
    text: str | None
    """None outside the case's own files."""
    inlined: bool
    """Whether `function` was inlined into the next frame."""


Chain = tuple[Frame, ...]
"""The line itself first, the kernel's line last."""


@dataclass(frozen=True)
class LocalLine:
    """Counts are of instructions in the code, as ptxas's are, and not of their executions."""

    cause: Cause
    stores: int
    loads: int
    store_bytes: int
    load_bytes: int
    computed: bool | None
    """Whether an address is worked out at run time, as with a variable index. None if that is not known."""
    chain: Chain


@dataclass(frozen=True)
class PressureLine:
    live_registers: int
    chain: Chain


@dataclass(frozen=True)
class LineReport:
    local: tuple[LocalLine, ...]
    pressure: tuple[PressureLine, ...]
    """The highest first."""
    read_from: str
    """`nvdisasm 12.9.88`, or `PTX`."""
    differences: tuple[str, ...]
    """How the build with line information differs from the recorded one."""
    notes: tuple[str, ...]
    """What could not be told, and why."""


def recorded_kernel(connection: Connection, build_id: int, history: str) -> dict[str, Any]:
    """Its `id`, `module` and `full` name, and its figures by metric."""
    query = select(*kernels.c["id", "module", "full"], *measurements.c[(*METRICS,)]).join_from(measurements, kernels)
    query = query.where(measurements.c.build_id == build_id, kernels.c.history == history)
    if (row := connection.execute(query).mappings().first()) is None:
        raise InputError(f"build {build_id} holds no kernel {history}")
    return dict(row)


def store_lines(connection: Connection, build_id: int, kernel_id: int, report: LineReport) -> None:
    row = {"build_id": build_id, "kernel_id": kernel_id, "report": asdict(report)}
    row["fingerprint"] = joint_fingerprint(connection, build_id)
    connection.execute(insert(source_lines).values(row).on_conflict_do_update(["build_id", "kernel_id"], set_=row))


def load_lines(connection: Connection, build_id: int, kernel_id: int) -> LineReport | None:
    """None if there is no report, or the build's figures have changed since it was made."""
    row = connection.execute(select(source_lines).filter_by(build_id=build_id, kernel_id=kernel_id)).first()
    if row is None or row.fingerprint != joint_fingerprint(connection, build_id):
        return None
    data = row.report

    def with_chain(line: dict[str, Any]) -> dict[str, Any]:
        return line | {"chain": tuple(Frame(**frame) for frame in line["chain"])}

    return LineReport(
        tuple(LocalLine(**with_chain(line)) for line in data["local"]),
        tuple(PressureLine(**with_chain(line)) for line in data["pressure"]),
        data["read_from"],
        tuple(data["differences"]),
        tuple(data["notes"]),
    )
