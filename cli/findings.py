"""`ptxwatch findings`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Cases, Db, ReportFormat
from .output import notice, print_blocks, print_json, print_notices, reading

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ..db.finding_record import Finding


def findings(
    everything: Annotated[
        bool, typer.Option("--all", help="Also minor findings, improvements, and those of superseded sources.")
    ] = False,
    cases: Cases = None,
    output_format: ReportFormat = "table",
    db: Db = None,
) -> None:
    """List the regressions, worst first.

    \b
    Example:
      ptxwatch findings --case boids --format markdown
    """
    from ..analysis.findings.list_text import findings_table
    from ..analysis.kernels import listings
    from ..db.findings import load_findings

    with reading(db) as connection:
        selection = listings.select(connection, cases or ())
        rows = load_findings(connection, everything=everything, case_ids=selection.case_ids)
    if output_format == "json":
        print_json([finding.as_json() for finding in rows])
    elif output_format == "markdown":
        print_blocks([findings_table(rows)], output_format)
    else:
        print_findings(rows, everything)
    if not everything and output_format != "json":
        with reading(db) as connection:
            print_unsettled(connection, selection.case_ids)


def print_findings(rows: Sequence["Finding"], everything: bool = False) -> None:
    from ..analysis.findings.list_text import findings_list, no_findings_sentence

    if rows:
        print_blocks([findings_list(rows)])
    else:
        notice(no_findings_sentence(everything))


def print_unsettled(connection: "Connection", case_ids: Sequence[int]) -> None:
    """After the serious findings, those that may be serious at the block size that the user has not declared."""
    from ..analysis.findings.list_text import block_size_blocks
    from ..db.findings import findings_that_may_be_major

    if blocks := block_size_blocks(findings_that_may_be_major(connection, case_ids)):
        print_notices(blocks)
