"""Imports build logs and binaries, and judges them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from ..analysis.findings.analyse import analyse
from ..analysis.findings.record_news import record_changes
from ..collector.git.commit_copy import find_commit
from ..collector.git.repository import repository_of
from ..collector.imports.assemble import assemble, first_error
from ..collector.imports.files import read_file
from ..collector.imports.ledger import read_ledger
from ..collector.imports.logs import IN_DOUBT
from ..collector.imports.placing import Placed, place
from ..collector.imports.sightings import BinarySighting, FileSightings, PackedRecords, Record, Sighting
from ..collector.names import kernel_name
from ..common.arch import arch_order, parse_arch
from ..common.compilers import NVCC, NVRTC
from ..common.cycle_search import cycle_search_paused
from ..common.errors import InputError, unknown
from ..common.locations import database_path
from ..common.text import counted
from ..common.versions import version_order
from ..config.settings import CaseSettings
from ..db.builds import Slot, build_key, store_build
from ..db.cases import load_cases, store_case, store_revision
from ..db.commits import Checkout, Commit, store_checkouts
from ..db.database import Database, exists
from ..db.device_code import DeviceCode
from ..db.imports import drop_unmeasured_kernels, has_sources, stored_log
from ..db.kernels import KernelIds
from ..db.logs import drop_unused_blobs
from ..db.records import DEFAULT_VARIANT, IMPORTED, Diagnostic, ToolkitRecord
from ..db.runs import Matrix, finish_run, start_run
from ..db.toolkits import store_toolkit, toolkit_key

DEFAULT_CASE = "imported"
UNLABELLED = "unlabelled"
COMPILERS = (NVCC, NVRTC, "clang", "nvc++", "triton", "xla")

# 12.9    12.9.86    V12.9.86    cuda-12.9
_VERSION = re.compile(r"(?:cuda[ _-]?)?v?([1-9][0-9]?\.(?:0|[1-9][0-9]?)(?:\.(?:0|[1-9][0-9]{0,3}))?)")
_LONGEST_NAME = 200
_FLAGS = "Build with -Xptxas -v (and -Xnvlink -v for -rdc), or import the binary itself."


@dataclass(frozen=True)
class ImportRequest:
    files: Sequence[Path]
    """`-` is standard input."""
    toolkit: str | None = None
    arch: str | None = None
    case: str = DEFAULT_CASE
    """`name` or `name:variant`."""
    revision: str | None = None
    """Any label. Imports are compared only within one case and revision."""
    block_size: int | None = None
    replace: bool = False
    db: Path | None = None
    commit: str | None = None
    """In place of `revision`: any name of a commit in the working folder's repository."""


@dataclass(frozen=True)
class ImportedBuild:
    version: str
    compiler: str
    arch: str
    kernel_records: int
    new_records: int
    """Of any kind. With none, the build was left as it was."""
    diagnostics: list[Diagnostic]
    status: str = "ok"
    """`failed` if this import, or an earlier one that it adds to, has a compile or link error."""


@dataclass
class ImportReport:
    db: Path
    case: str
    variant: str
    revision: str
    case_id: int = 0
    builds: list[ImportedBuild] = field(default_factory=list)
    changed: bool = False
    records_in_doubt: int = 0
    notes: list[str] = field(default_factory=list)
    device_code: DeviceCode | None = None
    """Of the binaries among the files."""

    def records(self) -> list[dict[str, Any]]:
        """One for each build."""
        shared = {name: getattr(self, name) for name in ("case", "variant", "revision", "records_in_doubt")}
        shared["device_code"] = self.device_code and self.device_code.by_arch
        return [shared | asdict(build) for build in self.builds]


@cycle_search_paused()
def import_files(request: ImportRequest) -> ImportReport:
    """All or nothing: every file is read before the database is touched."""
    version, compiler = _toolkit(request.toolkit)
    arch = None if request.arch is None else parse_arch(request.arch)
    case, colon, variant = request.case.partition(":")
    variant = _label("variant", variant) if colon else DEFAULT_VARIANT
    revision = UNLABELLED if request.revision is None else _label("revision", request.revision)
    if commit := _commit(request):
        revision = commit.hash
    report = ImportReport(database_path(request.db), _label("case", case), variant, revision)
    exists(report.db)  # Refuses a file that is no database before a long read, not after.

    files = _read(request.files, report)
    placed = place(files, version, arch)
    report.notes += placed.notes
    report.device_code = _device_code(placed)
    with Database(report.db, create=True) as database:
        with database.write() as connection:
            run_id = _store(connection, placed, compiler, commit, request, report)
        # Also when nothing changed: the last import may have been stopped just here.
        analyse(database, [report.case])
        if run_id:
            with database.write() as connection:
                record_changes(connection, run_id)
    return report


def _toolkit(given: str | None) -> tuple[str | None, str]:
    if given is None:
        return None, NVCC
    number, _, compiler = given.strip().lower().partition(":")
    if compiler and compiler not in COMPILERS:
        raise unknown("compiler", compiler, COMPILERS)
    if not (match := _VERSION.fullmatch(number)):
        raise InputError(f"{given!r} is not a CUDA version. Write the one that built the file, as 12.9 or 12.9.86.")
    return match[1], compiler or NVCC


def _commit(request: ImportRequest) -> Commit | None:
    """As a mere label, `HEAD` or `main` would pass different sources off as one."""
    if request.commit is None:
        return None
    if request.revision is not None:
        raise InputError("give --commit or --revision, not both: a commit is the revision")
    if (top := repository_of(Path.cwd())) is None:
        raise InputError(f"--commit needs a git repository, and {Path.cwd()} is in none. --revision takes any label.")
    return find_commit(top, _label("commit", request.commit))


def _label(what: str, given: str) -> str:
    label = given.strip()
    if not label or len(label) > _LONGEST_NAME or not label.isprintable():
        raise InputError(f"a {what} needs a name of 1 to {_LONGEST_NAME} printable characters, not {given[:300]!r}")
    return label


def _read(paths: Sequence[Path], report: ImportReport) -> list[FileSightings]:
    useful, empty = [], []
    for path in dict.fromkeys(paths):
        inside = read_file(path)
        name = inside[0].name if len(inside) == 1 else str(path)
        left_out: Counter[str] = sum((contents.left_out for contents in inside), Counter())
        report.records_in_doubt += left_out[IN_DOUBT]
        report.notes += [f"{name}: left out {_counted(count, what)}." for what, count in left_out.items()]
        useful += [contents for contents in inside if contents.records or contents.diagnostics or contents.device_code]
        if not any(contents.records or first_error(contents.diagnostics) for contents in inside):
            empty.append(_why_empty(name, inside, left_out))
    if not any(contents.records or contents.diagnostics for contents in useful):
        raise InputError("\n".join([*empty, *report.notes]) or "name a file to import, or - for standard input")
    report.notes += empty
    return useful


def _device_code(placed: Placed) -> DeviceCode | None:
    binaries = {each for records in placed.builds.values() for each in records if isinstance(each, BinarySighting)}
    return DeviceCode.of(dict(binary.device_code) for binary in binaries)


def _counted(count: int, what: str) -> str:
    return f"{count:,} {what.replace('(s)', '' if count == 1 else 's')}"


def _why_empty(name: str, inside: Sequence[FileSightings], left_out: Counter[str]) -> str:
    if left_out[IN_DOUBT]:
        return f"{name} holds no whole record of a kernel. Build with ninja or `make -O`, or import the binary itself."
    if inside and all(contents.is_log for contents in inside):
        return f"{name} holds no kernel's figures. {_FLAGS}"
    return f"{name} holds no compiled kernel. Build it for a real arch, as with -arch=sm_80."


def _store(
    connection: Connection,
    placed: Placed,
    compiler: str,
    commit: Commit | None,
    request: ImportRequest,
    report: ImportReport,
) -> int | None:
    """The import's run, or None if it changed nothing."""
    case, variant, revision = report.case, report.variant, report.revision
    if has_sources(connection, case):
        raise InputError(
            f"case {case} is built from sources, and imports are not mixed with those. Name another --case."
        )
    known = next((each for each in load_cases(connection, case) if each.variant == variant), None)
    settings = known.settings if known else CaseSettings()
    if request.block_size:
        settings = settings.model_copy(update={"block_size": request.block_size})
    report.case_id = store_case(connection, case, variant, settings)

    changes: list[tuple[str, ToolkitRecord, str, PackedRecords]] = []
    old_logs = []
    for version, arch in sorted(placed.builds, key=lambda slot: (version_order(slot[0]), arch_order(slot[1]))):
        records = placed.builds.pop((version, arch))
        toolkit = ToolkitRecord(version, compiler, source=IMPORTED)
        key = build_key(case, variant, revision, toolkit_key(toolkit), arch)
        log_hash, log = stored_log(connection, key) or (None, "")
        stored = dict.fromkeys(read_ledger(log))
        kernels = sum(isinstance(record, Sighting) for record in records)
        new = sum(record not in stored for record in records) if stored else len(records)
        diagnostics = _diagnostics(records)
        error, earlier_error = first_error(diagnostics), None if request.replace else first_error(stored)
        status = "failed" if error or earlier_error else "ok"
        report.builds.append(ImportedBuild(version, compiler, arch, kernels, new, diagnostics, status))
        if earlier_error and not error:
            report.notes.append(
                f"CUDA {version}, {arch} stays failed, as an earlier import of it has an error. "
                "If this is a new build that succeeded, import it with --replace."
            )
        if new or (request.replace and len(stored) > len(records)):
            changes.append((key, toolkit, arch, PackedRecords(records if request.replace else stored | records)))
            old_logs += [log_hash] if log_hash else []
        del records, stored
    if not changes:
        return None

    report.changed = True
    revision_id = store_revision(connection, report.case_id, revision, None, {})
    store_checkouts(connection, [(revision_id, commit and Checkout(commit, dirty=False))])
    run_id = start_run(connection, "import", Matrix(), len(changes))
    namesakes: set[str] = set()
    name_of = cache(kernel_name)  # Every arch has the same symbols, and they can be more than its own cache holds.
    kernel_ids = KernelIds(connection, case)
    while changes:
        key, toolkit, arch, packed = changes.pop(0)
        assembled = assemble(packed.unpacked(), name_of)
        slot = Slot(key, case, revision_id, store_toolkit(connection, toolkit), arch, IMPORTED)
        store_build(connection, run_id, slot, assembled.result, kernel_ids)
        namesakes.update(assembled.namesakes)
        del assembled  # Or two builds would be held at once.
    if old_logs:
        drop_unused_blobs(connection, old_logs)
        drop_unmeasured_kernels(connection, case)
    finish_run(connection, run_id)
    if namesakes:
        report.notes.append(
            f"{counted(len(namesakes), 'kernel name')}, such as {min(namesakes)}, came with several sets of figures "
            "under one toolkit and arch. Each set is kept, and is not compared with another. If these are builds of "
            "different sources or flags, import each with --replace and a --revision of its own."
        )
    return run_id


def _diagnostics(records: dict[Record, None]) -> list[Diagnostic]:
    advisories = [advisory for record in records if isinstance(record, Sighting) for advisory in record.advisories]
    return list(dict.fromkeys([*(record for record in records if isinstance(record, Diagnostic)), *advisories]))
