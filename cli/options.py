"""Options that several commands share."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..common.errors import InputError
from ..config.runners import RunnerChoice
from .completion import case_names, finding_ids, toolkit_versions

Db = Annotated[
    Path | None, typer.Option("--db", metavar="FILE", help="The database. Default: $PTXWATCH_DB, else ptxwatch.db.")
]
Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The configuration. Default: ptxwatch.toml, if it is there."),
]
Cases = Annotated[
    list[str] | None,
    typer.Option(
        "--case", metavar="NAME", help="A case, CASE:VARIANT, or a glob. May be repeated.", autocompletion=case_names
    ),
]
Toolkits = Annotated[
    list[str] | None,
    typer.Option(
        "--toolkit", metavar="VERSION", help="As in 12.9 or 12.9.41. May be repeated.", autocompletion=toolkit_versions
    ),
]
ToolkitSpecs = Annotated[
    list[str] | None,
    typer.Option(
        "--toolkit",
        metavar="SPEC",
        help="12.9, 12.9.41, 12.4..13.1, latest, all, a path, or image:NAME. May be repeated.",
    ),
]
Archs = Annotated[
    list[str] | None, typer.Option("--arch", metavar="ARCH", help="As in sm_80, 80 or 8.0. May be repeated.")
]
ShardOption = Annotated[
    str | None, typer.Option("--shard", metavar="I/N", help="Build only part I of N. `ptxwatch merge` joins the parts.")
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Builds at a time. Default: all cores.")]
RunnerOption = Annotated[
    RunnerChoice | None,
    typer.Option("--runner", help="Where compilers run. Default: auto, which is containers if an engine answers."),
]
BaseImage = Annotated[
    str | None,
    typer.Option("--base-image", metavar="NAME", help="The image that toolkits are mounted into: any with glibc."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Build on a Dask cluster: tcp://HOST:PORT, a scheduler file, or none."
    ),
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The dashboard's port; 0 takes a free one.")]

DEFAULT_PORT = 8050
Finding = Annotated[
    str, typer.Argument(metavar="FINDING", help="A finding's id, or the start of it.", autocompletion=finding_ids)
]
Kernel = Annotated[str, typer.Argument(metavar="KERNEL", help="A kernel's name, or CASE/KERNEL.")]
FindingArch = Annotated[
    str | None, typer.Option("--arch", metavar="ARCH", help="Default: the one that the finding speaks of.")
]
ReportFormat = Annotated[Literal["table", "markdown", "json"], typer.Option("--format", help="How to print it.")]
TableFormat = Annotated[Literal["table", "json"], typer.Option("--format", help="How to print it.")]


def require_writable(path: Path) -> None:
    """For a file that is written after long work, so that a slip in its name shows at once."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: its folder is not there")


def split_needs(needs: list[str] | None) -> list[str]:
    return [name for given in needs or () for name in given.split(",")]


def split_flags(flags: str) -> list[str]:
    try:
        return shlex.split(flags)
    except ValueError as error:
        raise InputError(f"cannot read --flags {flags!r}: {str(error).lower()}") from None
