"""`ptxwatch triage`."""

import contextlib
import getpass
from typing import Annotated, Literal

import typer

from .options import Db, Finding
from .output import notice, opened, print_blocks, print_json


def triage(
    finding: Finding,
    state: Annotated[
        str | None, typer.Argument(metavar="[STATE]", help="new, confirmed, reported or accepted.")
    ] = None,
    bug: Annotated[str | None, typer.Option(metavar="NUMBER", help="NVIDIA's bug number.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for whoever reads the history.")] = None,
    author: Annotated[str | None, typer.Option(metavar="NAME", help="Default: your login name.")] = None,
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="How to print the history.")
    ] = "table",
    db: Db = None,
) -> None:
    """Set a finding's state or add a note, and show its history.

    \b
    Examples:
      ptxwatch triage 46a0 confirmed --note "18% slower on A100"
      ptxwatch triage 46a0 reported --bug 5123456
      ptxwatch triage 46a0
    """
    from ..analysis.findings import triage as triaging
    from ..analysis.findings.list_text import findings_list, history_table
    from ..analysis.findings.triage_history import triage_history

    with opened(db) as database:
        if state is not None or bug is not None or note is not None:
            changed = triaging.triage(database, finding, state, bug=bug, note=note, author=author or _login())
            if changed.status != "open":
                notice(f"Recorded. Its state stays `{changed.state}`, which the figures set.")
            if output_format == "table":
                print_blocks([findings_list([changed])])
        with database.read() as connection:
            history = triage_history(connection, finding)
    if output_format == "json":
        print_json([event._asdict() for event in history])
    else:
        print_blocks([history_table(history)])


def _login() -> str | None:
    # A container's user id often has no name.
    with contextlib.suppress(KeyError, OSError):
        return getpass.getuser()
    return None
