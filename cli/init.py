"""`ptxwatch init`."""

from pathlib import Path
from typing import Annotated

import typer

from .output import notice


def init(
    compile_commands: Annotated[
        Path | None,
        typer.Argument(metavar="[COMPILE_COMMANDS]", help="A compile database. Default: the nearest, if there is one."),
    ] = None,
    sources: Annotated[
        bool, typer.Option("--sources", help="List the .cu files, even if there is a database.")
    ] = False,
    show: Annotated[bool, typer.Option("--print", help="Print the file, and write nothing.")] = False,
) -> None:
    """Write a ptxwatch.toml for the project in this folder. One that exists is never changed.

    \b
    Examples:
      ptxwatch init
      ptxwatch init build/release/compile_commands.json
    """
    from ..jobs.init import draft_project, write_project

    if show:
        print(draft_project(Path.cwd(), compile_commands, sources).text, end="")
    else:
        draft = write_project(Path.cwd(), compile_commands, sources)
        notice(f"Wrote ptxwatch.toml: {draft.summary}. Look it over, then `ptxwatch run`.")
