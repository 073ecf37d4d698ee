"""Where the scheduler is: at an address, or at the one in the file that `dask scheduler --scheduler-file` writes."""

import json
import os
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from ...common.errors import InputError, WorkError

Scheduler = str | Path

_MOST_FILE_BYTES = 64 * 2**20


def named_scheduler(text: str | None, folder: Path) -> Scheduler | None:
    """None for `none`, which is this machine. A file is taken from `folder`, and need not be there yet."""
    if text is None or text.strip().lower() in ("", "none"):
        return None
    if find_spec("distributed") is None:
        raise InputError("a scheduler needs Dask. Add it in ptxwatch's clone with: pip install '.[cluster]'")
    text = text.strip()
    path = folder / os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    if "://" not in text and ("/" in text or text.endswith(".json") or os.path.isfile(path)):  # noqa: PTH113
        return path
    return _checked(text)


def address_of(scheduler: Scheduler, seconds: float, notify: Callable[[str], None]) -> str:
    """A scheduler that is only starting gets `seconds` to write its file. Dask's own client would wait for ever."""
    if isinstance(scheduler, str):
        return scheduler
    if not scheduler.exists():
        notify(f"Waiting for the scheduler file {scheduler}")
    deadline = time.monotonic() + seconds
    while not (scheduler.exists() and scheduler.stat().st_size):
        if time.monotonic() > deadline:
            raise WorkError(f"no scheduler wrote {scheduler} within {seconds:g} s")
        time.sleep(0.1)
    try:
        with scheduler.open("rb") as file:
            return _checked(str(json.loads(file.read(_MOST_FILE_BYTES))["address"]))
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f'{scheduler} is not a Dask scheduler file, which is JSON with an "address"') from None


def _checked(text: str) -> str:
    address = text.rstrip("/") if "://" in text else f"tcp://{text}"
    try:
        parts = urlsplit(address)
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port and not parts.path:
            return f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        pass
    raise InputError(
        f"{text!r} names no scheduler. Give tcp://HOST:PORT, tls://HOST:PORT (Dask's usual port is 8786), "
        "a scheduler file, or none."
    )
