"""`ptxwatch findings`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Cases, Db, ReportFormat
from .output import print_blocks, print_json, print_notices, reading

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ..analysis.findings.overview import FindingsOverview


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
    from ..analysis.kernels import listings
    from ..db.findings import load_findings

    with reading(db) as connection:
        case_ids = listings.select(connection, cases or ()).case_ids
        if output_format == "json":
            print_json([each.as_json() for each in load_findings(connection, everything=everything, case_ids=case_ids)])
        else:
            print_findings(connection, case_ids, everything=everything, output_format=output_format)


def print_findings(
    connection: "Connection", case_ids: Sequence[int], *, everything: bool = False, output_format: str = "table"
) -> None:
    from ..analysis.findings.list_text import findings_table
    from ..analysis.findings.overview import findings_overview

    overview = findings_overview(connection, case_ids, everything=everything)
    if output_format == "markdown":
        print_blocks([findings_table(overview.findings), *overview.caveats], output_format)
    else:
        print_overview(connection, overview)


def print_overview(connection: "Connection", overview: "FindingsOverview") -> None:
    from ..analysis.findings.broken_builds import findings_by_cause

    if overview.findings:
        print_blocks([findings_by_cause(connection, overview.findings)])
    print_notices(overview.caveats)
