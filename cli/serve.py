"""`ptxwatch serve`."""

from contextlib import closing
from typing import Annotated

import typer

from .options import DEFAULT_PORT, Config, Db, Port, RunnerOption
from .output import notice


def serve(
    port: Port = DEFAULT_PORT,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="Where to listen. Beyond loopback it needs a token: $PTXWATCH_TOKEN, or a new one."
        ),
    ] = "127.0.0.1",
    public: Annotated[
        bool, typer.Option("--public", help="Let anyone read, with no token, and no one triage or start a job.")
    ] = False,
    runner: RunnerOption = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Serve the dashboard until Ctrl-C.

    \b
    Examples:
      ptxwatch serve --port 8060
      ptxwatch serve --host 0.0.0.0 --public
    """
    from ..common.locations import database_path
    from ..dashboard.server import Server

    with closing(Server(database_path(db), port, host, public, runner, config)) as server:
        notice(f"Dashboard: {server.start()}")
        if public:
            notice("It is read-only. Anyone who reaches it can read the results, sources, logs and notes.")
        elif server.access.token:
            notice("It asks each browser for the token once. The connection is not encrypted.")
        server.wait()
