"""`ptxwatch import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..common.errors import InputError
from ..common.text import counted
from .findings import print_findings
from .options import Db
from .output import notice, print_json_rows, reading

if TYPE_CHECKING:
    from ..jobs.imports import ImportReport

_MOST_LINES = 10


def import_(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Logs and binaries of one build. Default, or -: standard input."),
    ] = None,
    toolkit: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="What built it, if the file does not say: 12.9, 12.9.86 or 12.9:clang."),
    ] = None,
    arch: Annotated[str | None, typer.Option("--arch", metavar="ARCH", help="For records that name no arch.")] = None,
    case: Annotated[
        str, typer.Option(metavar="NAME", help="The project's name, or NAME:VARIANT. Only one case is compared.")
    ] = "imported",
    revision: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL",
            help="Which source it was. Only imports with the same label, or with none, are compared.",
        ),
    ] = None,
    commit: Annotated[
        str | None,
        typer.Option(
            "--commit", metavar="COMMIT", help="In place of --revision: a commit of this folder's repository."
        ),
    ] = None,
    block_size: Annotated[
        int | None, typer.Option(min=1, max=1024, help="The threads per block that the kernels are launched with.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop what was imported for this case, revision, toolkit and arch.")
    ] = False,
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="json: a row for each build, with its diagnostics.")
    ] = "table",
    db: Db = None,
) -> None:
    """Read the figures of a build log or a binary, and compare them with earlier imports.

    A log is the output of -Xptxas -v, -Xnvlink -v or cuobjdump -res-usage, among any other lines. A binary is a cubin,
    object, archive, library, program or wheel. Either may be compressed.

    \b
    Example:
      ptxwatch import build-12.4.log --case solver --revision v2.1 --toolkit 12.4
      ptxwatch import build-12.9.log --case solver --revision v2.1 --toolkit 12.9
    """
    from ..db.findings import load_findings
    from ..jobs.imports import ImportRequest, import_files

    if not files and sys.stdin.isatty():
        raise InputError("name a log or a binary to import, or pipe a build into `ptxwatch import`")
    report = import_files(
        ImportRequest(files or [Path("-")], toolkit, arch, case, revision, block_size, replace, db, commit)
    )
    _tell(report, labelled=(revision, commit) != (None, None))
    if output_format == "json":
        whose = {name: getattr(report, name) for name in ("case", "variant", "revision", "records_in_doubt")}
        print_json_rows(whose | vars(b) | {"diagnostics": list(map(vars, b.diagnostics))} for b in report.builds)
        return
    with reading(report.db) as connection:
        print_findings(load_findings(connection, case_ids=[report.case_id]))


def _tell(report: "ImportReport", labelled: bool) -> None:
    where = f"case {report.case}, revision {report.revision}"
    notice(f"Imported into {where}:" if report.changed else f"Nothing new: {where} has all of that already.")
    for build in report.builds:
        notice(f"  CUDA {build.version}, {build.arch}: {counted(build.kernel_records, 'kernel record')}")
    diagnostics = list(dict.fromkeys(each for build in report.builds for each in build.diagnostics))
    diagnostics.sort(key=lambda diagnostic: ("error", "advisory", "warning").index(diagnostic.level))
    for each in diagnostics[:_MOST_LINES]:
        notice(f"  {' '.join(filter(None, (each.level, each.code)))}: {each.message[:500]}")
    if len(diagnostics) > _MOST_LINES:
        notice(f"  and {len(diagnostics) - _MOST_LINES:,} more, which --format json lists")
    for note in report.notes[: 2 * _MOST_LINES]:
        notice(note)
    if len(report.notes) > 2 * _MOST_LINES:
        notice(f"And {len(report.notes) - 2 * _MOST_LINES:,} more notes of these kinds.")
    if report.records_in_doubt:
        notice("No figure was guessed. For every record, build with ninja or `make -O`, or import the binary.")
    if report.changed and not labelled:
        notice("Imports of one case with no --revision are taken to have the same source and flags.")
