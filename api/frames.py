"""The functions of `ptxwatch.api`: results, findings and comparisons as pandas DataFrames."""

import contextlib
import shlex
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from ..analysis.compare.comparison import compare
from ..analysis.compare.rows import records
from ..analysis.kernels import listings
from ..analysis.kernels.commits import over_commits
from ..analysis.kernels.lookup import look_up
from ..common.errors import InputError, WorkError
from ..common.locations import database_path
from ..config.runners import RunnerChoice
from ..db.database import Database
from ..db.findings import load_findings
from ..db.results import Selection, stored_archs
from ..db.runs import matrix_of
from ..db.toolkits import load_toolkits
from ..jobs.run import RunRequest, prepare, run_matrix
from . import frame_columns as columns

File = str | PathLike[str]
Names = str | Iterable[str]


def results(
    db: File | None = None, *, cases: Names = (), toolkits: Names = (), archs: Names = (), all_revisions: bool = False
) -> pd.DataFrame:
    """A row for each kernel and build of the present sources. A build with no kernels has one, whose kernel is NA."""
    with _reading(db) as connection:
        selection = replace(_select(connection, cases, toolkits, archs), current_only=not all_revisions)
        return _frame(connection, listings.results(connection, selection), columns.RESULTS)


def findings(db: File | None = None, *, cases: Names = (), everything: bool = False) -> pd.DataFrame:
    """The major and critical regressions, worst first. `everything` adds minor ones and improvements."""
    with _reading(db) as connection:
        found = load_findings(connection, everything=everything, case_ids=_select(connection, cases).case_ids)
        return _frame(connection, [finding.as_json() for finding in found], columns.FINDINGS)


def compare_toolkits(
    before: str, after: str, db: File | None = None, *, cases: Names = (), archs: Names = ()
) -> pd.DataFrame:
    """A row for each kernel and arch that changed, and for each build that changed or could not be compared."""
    first, second = _names([before, after], "toolkit")
    with _reading(db) as connection:
        answer = compare(connection, first, second, _select(connection, cases, (), archs))
        if answer.notice:
            if not answer.comparisons:
                raise InputError(answer.notice)
            warnings.warn(answer.notice, stacklevel=2)
        rows = [
            row | {"outcome": "skipped", "change": row["reason"]} if row["record"] == "skipped" else row
            for row in records(connection, answer)
            if row["record"] in ("build", "kernel", "skipped")
        ]
        return _frame(connection, rows, columns.COMPARISON)


def commit_history(
    kernel: str, db: File | None = None, *, cases: Names = (), toolkits: Names = (), archs: Names = ()
) -> pd.DataFrame:
    """A row for each toolkit, arch and git commit. `kernel` is as for `ptxwatch show`."""
    with _reading(db) as connection:
        selection = _select(connection, cases, toolkits, archs)
        rows = over_commits(connection, look_up(connection, kernel, selection.case_ids), selection)
        return _frame(connection, rows, columns.COMMITS)


def toolkits(db: File | None = None) -> pd.DataFrame:
    """Those that the database has, oldest first."""
    with _reading(db) as connection:
        rows = [vars(t) | {"toolkit": t.release, "toolkit_label": t.label} for t in load_toolkits(connection).values()]
        return _frame(connection, rows, columns.TOOLKITS)


def run(
    files: File | Iterable[File] = (),
    *,
    cases: Names = (),
    toolkits: Names = (),
    archs: Names = (),
    flags: Names = (),
    block_size: int | None = None,
    runner: RunnerChoice | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    config: File | None = None,
    db: File | None = None,
) -> pd.DataFrame:
    """As `ptxwatch run`. Returns the results of this matrix alone, whether compiled now or stored already."""
    if block_size is not None and not 1 <= block_size <= 1024:
        raise InputError(f"block_size must be from 1 to 1024, not {block_size}")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    if runner not in (None, "auto", "host", "docker"):
        raise InputError(f"runner must be auto, host or docker, not {runner!r}")
    paths = [Path(file) for file in ([files] if isinstance(files, str | PathLike) else files)]
    chosen = paths, _names(cases, "case"), _names(toolkits, "toolkit"), _names(archs, "arch"), _flags(flags)
    request = RunRequest(*chosen, block_size, jobs, config=_path(config), db=_path(db), runner=runner)
    prepared = prepare(replace(request, scheduler=scheduler))
    with Database(prepared.db, create=True) as database:
        report = run_matrix(prepared, database)
        if report.problems:
            raise WorkError("\n  ".join(["not all the work could be done; the rest is stored:", *report.problems]))
        with database.read() as connection:
            matrix = matrix_of(connection, report.run_id)
            selection = Selection(report.case_ids, matrix.toolkit_ids, matrix.archs, revision_ids=matrix.revision_ids)
            return _frame(connection, listings.results(connection, selection), columns.RESULTS)


@contextlib.contextmanager
def _reading(db: File | None) -> Iterator[Connection]:
    with Database(database_path(_path(db))) as database, database.read() as connection:
        yield connection


def _path(file: File | None) -> Path | None:
    return Path(file) if file else None


def _names(given: Any, what: str) -> list[str]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if what == "toolkit" and (numbers := [name for name in names if not isinstance(name, str)]):
        raise InputError(f'give the toolkit as text, "{numbers[0]}": as numbers, 12.1 and 12.10 are the same')
    return [str(name) for name in names]


def _flags(flags: Names) -> list[str]:
    try:
        return shlex.split(flags) if isinstance(flags, str) else list(flags)
    except ValueError as error:
        raise InputError(f"cannot read the flags {flags!r}: {str(error).lower()}") from None


def _select(connection: Connection, cases: Names, toolkits: Names = (), archs: Names = ()) -> Selection:
    return listings.select(connection, _names(cases, "case"), _names(toolkits, "toolkit"), _names(archs, "arch"))


def _frame(connection: Connection, rows: Iterable[Mapping[str, Any]], types: columns.Columns) -> pd.DataFrame:
    return columns.frame(rows, types, list(load_toolkits(connection).values()), stored_archs(connection))
