"""A stored kernel's source lines: from the database, or else by building it again."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection

from ...collector.build.configured_runner import configured_runner
from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits.disassembler import obtain_disassembler
from ...common.errors import WorkError
from ...config.runners import RunnerChoice
from ...db.database import Database
from ...db.lines import LineReport, load_lines, recorded_kernel, store_lines
from ..rebuild.stored_build import load_inputs, same_toolkit
from .find import analyse_lines, build_with_lines, find_kernel


def stored_lines(connection: Connection, build_id: int, history: str) -> LineReport | None:
    """Never compiles. `build_id` and `history` are a result's `build` and `history`."""
    return load_lines(connection, build_id, recorded_kernel(connection, build_id, history)["id"])


def kernel_lines(
    database: Database,
    build_id: int,
    history: str,
    progress: Progress = SILENT,
    *,
    runner: RunnerChoice | None = None,
    config: Path | None = None,
) -> LineReport:
    """Raises WorkError if the figures were imported, or the toolkit cannot be had."""
    with database.read() as connection:
        recorded = recorded_kernel(connection, build_id, history)
        if report := load_lines(connection, build_id, recorded["id"]):
            return report
        stored = load_inputs(connection, build_id)
    progress.notice(f"Building again with -lineinfo under {stored.toolkit.version} for {stored.arch}")
    toolkit = same_toolkit(stored, progress.downloading)
    try:
        disassembler = obtain_disassembler(toolkit, progress.downloading)
    except WorkError as error:
        disassembler = error
    with closing(configured_runner(progress, [toolkit], config=config, choice=runner)) as opened:
        compiled = build_with_lines(opened, stored, toolkit)
        kernel = find_kernel(compiled, recorded["module"], recorded["full"])
        report = analyse_lines(opened, stored, compiled, kernel, recorded, disassembler)
    # Without a disassembler the report is a stopgap, and the next call tries again.
    if not isinstance(disassembler, WorkError):
        try:
            with database.write() as connection:
                store_lines(connection, build_id, recorded["id"], report)
        except WorkError as error:
            progress.notice(f"The lines were not stored: {error}")
    return report
