"""`ptxwatch publish`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Cases, Db
from .output import notice, reading


def publish(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the site goes. Other files there are kept.")],
    cases: Cases = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The site's name.")] = "ptxwatch",
    notes: Annotated[bool, typer.Option("--notes", help="Publish triage notes, authors and bug numbers.")] = False,
    most_kernels: Annotated[
        int, typer.Option(min=0, metavar="N", help="Kernels that get a page, those with findings first.")
    ] = 2000,
    db: Db = None,
) -> None:
    """Write a static, read-only site of the overview, the findings and the kernels' plots.

    It works on GitHub Pages and from the disk, and holds no sources, logs, commands or folders of this machine.

    \b
    Example:
      ptxwatch publish site
    """
    from ..analysis.kernels import listings
    from ..dashboard.site.publish import Options, publish_site

    with reading(db) as connection:
        case_ids = listings.select(connection, cases or ()).case_ids
        done = publish_site(connection, folder.expanduser(), Options(title, case_ids, notes, most_kernels))
    notice(done.summary())
    print(folder / "index.html")
