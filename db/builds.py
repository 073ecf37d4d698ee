"""Stores builds with their figures, and reads how they ended."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select, text

from ..common.text import listed
from .blobs import load_blob, store_blob
from .bulk import as_json, insert_rows
from .kernels import KernelIds
from .metrics import METRICS
from .recipe import Reads, digest
from .records import Figures, KernelName, Measurement, Origin, Status
from .schema import PARTS_OF_A_BUILD, builds, measurements, modules, revisions
from .toolkits import StoredToolkit

_MOST_REFUSED = 100
_KERNELS_AT_A_TIME = 2_000
_PLAIN_COLUMNS = (*METRICS, "max_threads", "required_threads", "min_blocks", "advisory_codes", "code_hash", "producer")
_plain_values = attrgetter(*_PLAIN_COLUMNS)

# Made once: making a statement takes longer than running it.
_STORED = select(builds.c.id, builds.c.status).where(builds.c.key == bindparam("key"))
_STORED_BUILDS = select(
    *builds.c["id", "toolkit_id", "arch", "status", "kernel_count", "reason", "provisional", "std"],
    revisions.c.case_id,
    *builds.c["revision_id", "key", "stopped_by", "compile_seconds"],
    builds.c.command.is_not(None),
    builds.c.host_compiler,
).join_from(builds, revisions)
_INSERT_BUILD = builds.insert()
_INSERT_MODULES = modules.insert()
_USUAL_SECONDS = text(
    """SELECT avg(compile_seconds) FROM (SELECT compile_seconds FROM builds
    WHERE status IN ('ok', 'failed', 'crashed')
    AND revision_id IN (SELECT id FROM revisions WHERE case_id = :case ORDER BY position DESC LIMIT 3)
    ORDER BY id DESC LIMIT 20)"""
)


@dataclass(frozen=True)
class Slot:
    """A build's place in the matrix."""

    key: str
    case: str
    revision_id: int
    toolkit_id: int
    arch: str
    origin: Origin = "built"


class CitedLine(NamedTuple):
    """A line of the case's own that a message of the build names."""

    position: int
    """Among the lines of the preprocessed text that hold code. A comment does not change it."""
    file: str
    number: int
    ordinal: int | None = None
    """The same among the lines of its source file. None if it begins none of them."""


@dataclass(frozen=True)
class BuildResult:
    """What a compile or an import gives, to be stored."""

    status: Status
    reason: str | None = None
    """Why it is not `ok`, in one line."""
    figures: Figures = field(default_factory=Figures)
    names: tuple[KernelName, ...] = ()
    """One for each measurement."""
    std: str | None = None
    host_compiler: str | None = None
    """Only if it is not the toolkit's, as where the standard needs a newer gcc."""
    command: str | None = None
    """None if no compiler was started."""
    log: str | None = None
    compile_seconds: float | None = None
    cpu_seconds: float | None = None
    peak_memory: int | None = None
    time_limit: float | None = None
    """The seconds that each of its commands was given."""
    repeated_alone: bool = False
    """It seemed costly, so its time and memory were measured again with the machine to itself."""
    device_code: dict[str, dict[str, int]] | None = None
    """Of an import: for each binary, its bytes by arch."""
    stopped_by: str | None = None
    """The limit that ended it: `time` or `memory`."""
    provisional: bool = False
    """Stopped by a limit beside other builds, so perhaps only by their load."""
    text_key: str | None = None
    """Its first word is equal for builds of one preprocessed text, flags, toolkit and arch. None forbids a reuse."""
    cited_lines: tuple[CitedLine, ...] = ()
    reused: bool = False
    """It was not compiled. Its figures and its cost are those of an earlier build with its `text_key`."""
    reads: Reads = field(default=Reads(), compare=False)


class StoredBuild(NamedTuple):
    """A build as the database has it, without its figures and its log."""

    id: int
    toolkit: StoredToolkit
    arch: str
    status: Status = "ok"
    kernel_count: int = 1
    reason: str | None = None
    provisional: bool = False
    std: str | None = None
    case_id: int = 0
    revision_id: int = 0
    key: str = ""
    stopped_by: str | None = None
    compile_seconds: float | None = None
    compiled: bool = True
    """False if no compiler was started."""
    own_host_compiler: str | None = None

    @property
    def host_compiler(self) -> str | None:
        return self.own_host_compiler or self.toolkit.host_compiler


def build_key(case: str, variant: str, revision: str, toolkit_key: str, arch: str) -> str:
    """The toolkit's key covers its host compiler and default -std, and the revision any -std flag."""
    return digest(case, variant, revision, toolkit_key, arch)[:32]


def load_builds(
    connection: Connection, toolkits: Mapping[int, StoredToolkit], *conditions: ColumnElement[bool]
) -> list[StoredBuild]:
    """Oldest toolkit first. `conditions` are on the tables `builds` and `revisions`."""
    rows: Iterable[Any] = connection.execute(_STORED_BUILDS.where(*conditions))
    stored = [StoredBuild(build_id, toolkits[toolkit_id], *rest) for build_id, toolkit_id, *rest in rows]
    return sorted(stored, key=lambda build: (build.toolkit.order, build.id))


def count_with_flag(connection: Connection, build_ids: Iterable[int], flag: str) -> int:
    """How many of the builds have `flag` in a command."""
    query = "SELECT count(*) FROM json_each(?) AS given JOIN builds ON builds.id = given.value WHERE instr(command, ?)"
    return connection.exec_driver_sql(query, (as_json(list(build_ids)), flag)).scalar_one()


def usual_seconds(connection: Connection, case_id: int) -> float:
    """How long a variant's latest builds took; 0 if it has none."""
    return connection.scalar(_USUAL_SECONDS, {"case": case_id}) or 0


def store_build(
    connection: Connection, run_id: int, slot: Slot, result: BuildResult, kernel_ids: KernelIds | None = None
) -> int:
    """Replaces what the slot held, but never a finished compile by one that a limit stopped."""
    figures = result.figures
    row = {name: value for name, value in (vars(slot) | vars(result)).items() if name in builds.c}
    row |= {"run_id": run_id, "kernel_count": len(figures.measurements), "diagnostics": _as_dicts(figures.diagnostics)}
    row["reason"] = _with_other_refusals(result)
    old = connection.execute(_STORED, {"key": slot.key}).first()
    if old and result.stopped_by and old.status == "ok":
        return old.id
    row["log"] = None if result.log is None else store_blob(connection, result.log.encode())
    build_id = _replace_row(connection, old.id, row) if old else connection.execute(_INSERT_BUILD, row).lastrowid
    if figures.modules:
        rows = [vars(m) | {"build_id": build_id, "constants": _as_dicts(m.constants)} for m in figures.modules]
        connection.execute(_INSERT_MODULES, rows)
    kernel_ids = kernel_ids or KernelIds(connection, slot.case)
    for start in range(0, len(figures.measurements), _KERNELS_AT_A_TIME):
        some = slice(start, start + _KERNELS_AT_A_TIME)
        measured = figures.measurements[some]
        _store_measurements(connection, build_id, measured, kernel_ids.store(measured, result.names[some]))
    kernel_ids.relabel()
    return build_id


def _with_other_refusals(result: BuildResult) -> str | None:
    """The reason is the first error, and ptxas goes on to refuse each kernel that it cannot build."""
    if result.status != "failed" or not result.reason:
        return result.reason
    refused = (each.symbol for each in result.figures.diagnostics if each.level == "error" and each.symbol)
    others = [symbol for symbol in refused if f"'{symbol}'" not in result.reason]
    return f"{result.reason}; also refused: {listed(others, _MOST_REFUSED)}" if others else result.reason


def load_log(connection: Connection, build_id: int) -> str | None:
    key = connection.scalar(select(builds.c.log).where(builds.c.id == build_id))
    return key and load_blob(connection, key).decode()


def _replace_row(connection: Connection, build_id: int, row: dict[str, Any]) -> int:
    """In place, since deleting the row would take its evidence with it."""
    for table in PARTS_OF_A_BUILD:
        connection.execute(table.delete().where(table.c.build_id == build_id))
    blank = dict.fromkeys(builds.c.keys()) | {"id": build_id}
    connection.execute(builds.update().where(builds.c.id == build_id).values(blank | row))
    return build_id


def _store_measurements(
    connection: Connection, build_id: int, measured: Sequence[Measurement], ids: Sequence[tuple[int, int]]
) -> None:
    columns = ("build_id", "kernel_id", "symbol_id", "cmem", "functions", "advisories", *_PLAIN_COLUMNS)
    rows = [
        (
            build_id,
            kernel_id,
            symbol_id,
            as_json(measurement.cmem),
            as_json(_as_dicts(measurement.functions)) if measurement.functions else None,
            as_json(_as_dicts(measurement.advisories)) if measurement.advisories else None,
            *_plain_values(measurement),
        )
        for measurement, (kernel_id, symbol_id) in zip(measured, ids, strict=True)
    ]
    insert_rows(connection, measurements, columns, rows)


def _as_dicts(records: Sequence[Any]) -> list[dict[str, Any]] | None:
    return [vars(record) for record in records] if records else None
