"""`ptxwatch import`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..common.errors import InputError
from .findings import print_findings
from .options import Db
from .output import print_json_rows, print_notices, reading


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
    from ..jobs.import_text import import_blocks
    from ..jobs.imports import ImportRequest, import_files

    if not files and sys.stdin.isatty():
        raise InputError("name a log or a binary to import, or pipe a build into `ptxwatch import`")
    report = import_files(
        ImportRequest(files or [Path("-")], toolkit, arch, case, revision, block_size, replace, db, commit)
    )
    print_notices(import_blocks(report, labelled=revision is not None or commit is not None))
    if output_format == "json":
        print_json_rows(report.records())
    else:
        with reading(report.db) as connection:
            print_findings(connection, [report.case_id])
