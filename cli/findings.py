"""`ptxwatch findings`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ..analysis.findings.wording import archs_label, findings_markdown, remarks, standing
from ..common.text import terminal_text
from ..db.finding_record import Finding
from .options import Cases, Db, ReportFormat
from .output import notice, print_json, reading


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
        rows = load_findings(
            connection, everything=everything, case_ids=listings.select(connection, cases or ()).case_ids
        )
    if output_format == "json":
        print_json([finding.as_json() for finding in rows])
    elif output_format == "markdown":
        print(findings_markdown(rows), end="")
    else:
        print_findings(rows, everything)


def print_findings(rows: Sequence[Finding], everything: bool = False) -> None:
    if not rows:
        notice(
            "No findings." if everything else "No major or critical findings. `ptxwatch findings --all` lists the rest."
        )
    for row in rows:
        indent = " " * (len(row.id) + 2)
        lines = [
            f"{row.id}  {row.severity}  {row.subject_label}  [{row.state}]",
            f"{indent}{row.summary}",
            f"{indent}{'; '.join([f'on {archs_label(row)}', standing(row), *remarks(row)])}",
        ]
        print(terminal_text("\n".join(lines)))
