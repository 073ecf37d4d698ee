"""Serves the dashboard with waitress."""

import contextlib
import gc
import logging
import os
import secrets
import socket
import sys
import threading
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from ..common.errors import InputError
from ..config.runners import RunnerChoice
from ..db.database import Database
from . import links
from .app import make_app
from .guard import LARGEST_REQUEST, Access, is_loopback
from .jobs import Jobs

SHORTEST_TOKEN = 8


class Server:
    """Needs a token if $PTXWATCH_TOKEN is set or `host` is not loopback, unless it is `public`, and so read-only."""

    def __init__(
        self,
        db: Path,
        port: int,
        host: str = "127.0.0.1",
        public: bool = False,
        runner: RunnerChoice | None = None,
        config: Path | None = None,
    ) -> None:
        """`runner` and `config` are for the jobs that its pages start."""
        given = None if public else _given_token()
        with contextlib.ExitStack() as undo:
            listener = undo.enter_context(_listen(host, port))
            self._database = undo.enter_context(Database(db, create=not public))
            address, port = listener.getsockname()[:2]
            made = None if given or public or is_loopback(address) else secrets.token_urlsafe(24)
            self.access = Access(given or made, public)
            self._jobs = None if public else Jobs(self._database, runner, config)
            app = make_app(self._database, self.access, self._jobs)
            undo.pop_all()
        # A page's requests come in a burst, and waitress would warn of each one that waits.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._sockets: dict[int, Any] = {}
        self._waitress: Any = create_server(
            app.server, self._sockets, sockets=[listener], ident="ptxwatch", max_request_body_size=LARGEST_REQUEST
        )
        self._thread = threading.Thread(target=self._waitress.run, daemon=True)
        shown = "localhost" if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{port}/"
        self._first_url = links.url(self.url, token=made)

    def start(self) -> str:
        """The address to open. It holds the token only if that was made here, since no one else knows it."""
        self._thread.start()
        return self._first_url

    def wait(self) -> None:
        """Until Ctrl-C. The process is the server's from here on, and is tuned for it."""
        # Collecting the libraries' own objects over and over would cost a large page more than making it does.
        gc.freeze()
        # SQLite lets go of the interpreter at every row, and must then wait this long for a busy background thread.
        sys.setswitchinterval(0.0002)
        with contextlib.suppress(KeyboardInterrupt):
            self._thread.join()

    def close(self) -> None:
        self._waitress.task_dispatcher.shutdown(timeout=1)
        if self._thread.is_alive():
            self._waitress.trigger.pull_trigger(self._hang_up)
            self._thread.join(timeout=2)
        if self._jobs:
            self._jobs.close()
        self._database.close()

    def _hang_up(self) -> None:
        for channel in list(self._waitress.active_channels.values()):
            channel.handle_close()
        wasyncore.close_all(self._sockets)


def _given_token() -> str | None:
    token = os.environ.get("PTXWATCH_TOKEN", "").strip()
    if 0 < len(token) < SHORTEST_TOKEN:
        raise InputError(f"$PTXWATCH_TOKEN needs at least {SHORTEST_TOKEN} characters, or it is easily guessed.")
    return token or None


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        raise InputError(f"cannot serve on {host!r}, port {port}: {cause}. Choose another --port or --host.") from None
