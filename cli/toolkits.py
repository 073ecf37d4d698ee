"""`ptxwatch toolkits`."""

from typing import Annotated

import typer

from ..common.errors import WorkError
from .options import Config, TableFormat, split_needs
from .output import notice, print_blocks, print_json

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)

_Refresh = Annotated[bool, typer.Option("--refresh", help="Ask the package sources again for what they offer.")]


@app.callback()
def toolkits() -> None:
    """List, install and remove CUDA toolkits. `run` installs those that it needs by itself.

    \b
    Example:
      ptxwatch toolkits install 12.9 latest
    """


@app.command("list")
def list_toolkits(
    every_patch: Annotated[bool, typer.Option("--all", help="Every patch, through each of its compilers.")] = False,
    only_installed: Annotated[bool, typer.Option("--installed", help="Only those that are installed.")] = False,
    refresh: _Refresh = False,
    output_format: TableFormat = "table",
) -> None:
    """Show the newest patch of each release that can be had, and whatever is installed.

    \b
    Example:
      ptxwatch toolkits list --installed --format json
    """
    from ..collector.toolkits.listing import listing, listing_table

    rows = listing(every_patch=every_patch, only_installed=only_installed, refresh=refresh)
    if output_format == "json":
        print_json(rows)
    else:
        print_blocks([listing_table(rows)])


@app.command()
def install(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TOOLKIT]...",
            help="12.9, 12.9.41, 12.0:nvrtc, 12.4..13.1, latest, all, or a folder. Default: those that `run` uses.",
        ),
    ] = None,
    refresh: _Refresh = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much would be downloaded.")] = False,
    config: Config = None,
) -> None:
    """Download toolkits, and prove each by compiling with it. One that fails does not stop the others.

    \b
    Example:
      ptxwatch toolkits install 11.2 12.4..13.1 latest
    """
    from ..collector.build.provision import provision
    from ..collector.toolkits import download_size, resolve, with_bridge
    from ..collector.toolkits.listing import megabytes
    from ..collector.toolkits.unusable import forget
    from ..config.project import load_project
    from .progress import TerminalProgress

    if specs:
        wanted = resolve(specs, refresh=refresh)
    else:
        project, _ = load_project(config)
        wanted = with_bridge(resolve(project.toolkits, refresh=refresh))
    if refresh:
        forget(offer for one in wanted for offer in one.offers)
    if dry_run:
        missing = ", ".join(one.label for one in wanted if not one.installed)
        print(f"{megabytes(download_size(wanted))} to download, for {missing}" if missing else "Nothing to download")
        return
    with TerminalProgress() as progress:
        ready, problems = provision(wanted, progress)
    for toolkit in ready:
        host = f" with {toolkit.host_compiler}" if toolkit.host_compiler else ""
        notice(f"Ready: {toolkit.title}{host}")
    if problems:
        raise WorkError("\n".join(problems))


@app.command("exec", context_settings={"allow_interspersed_args": False})
def run_with_toolkit(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND...", help="The program, with its arguments.")],
    spec: Annotated[
        str | None, typer.Option("--toolkit", help="Default: the first nvcc that the project names, else the newest.")
    ] = None,
    needs: Annotated[
        list[str] | None,
        typer.Option("--needs", metavar="LIBRARY", help="A library to fetch besides the project's needs."),
    ] = None,
    config: Config = None,
) -> None:
    """Run CMake, or any build system, with a downloaded toolkit as the machine's CUDA. Its status is passed on.

    \b
    Example:
      ptxwatch toolkits exec --toolkit 12.9 cmake -B build
    """
    from ..collector.toolkits.build_systems import run_with, variables_for
    from ..config.libraries import parse_need
    from ..config.project import load_project
    from .progress import TerminalProgress

    libraries = [parse_need(name) for name in split_needs(needs)]
    with TerminalProgress() as progress:
        variables = variables_for(load_project(config)[0], spec, libraries, progress.downloading)
    raise typer.Exit(run_with(variables, command))


@app.command()
def remove(
    specs: Annotated[
        list[str],
        typer.Argument(metavar="TOOLKIT...", help="12.9 (every patch of it), 12.9.41, 12.0:nvrtc, ..12.0 or all."),
    ],
) -> None:
    """Delete installed toolkits from the cache. Their results stay in the database.

    \b
    Example:
      ptxwatch toolkits remove 11.2 12.0:nvrtc
    """
    from ..collector import toolkits

    for one in toolkits.installed_under(specs):
        toolkits.remove(one)
        notice(f"Removed {one.title}")
