"""Answers from the package sources, kept on disk so that a repeat run needs no network."""

import contextlib
import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...common.atomic_write import replacing
from ...common.errors import WorkError
from ...common.locations import cache_folder, cache_name

_SECONDS_FRESH = 6 * 3600
_SECONDS_BEFORE_RETRY = 15 * 60
_asking: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


def catalogue_folder() -> Path:
    return cache_folder() / "catalogue"


def recall(question: object, ask: Callable[[], Any], *, refresh: bool = False) -> tuple[Any, str | None]:
    """The latest answer (None if there never was one), and why it could not be renewed, if it could not."""
    path = catalogue_folder() / f"{cache_name(repr(question))}.json"
    with _asking[path]:
        return _recall(path, ask, refresh)


def _recall(path: Path, ask: Callable[[], Any], refresh: bool) -> tuple[Any, str | None]:
    entry: dict[str, Any] = {"answer": None, "problem": None, "time": 0}
    with contextlib.suppress(OSError, ValueError):
        entry |= json.loads(path.read_bytes())
    lifetime = _SECONDS_BEFORE_RETRY if entry["problem"] else _SECONDS_FRESH
    if refresh or entry["answer"] is None or not 0 <= time.time() - entry["time"] < lifetime:
        try:
            entry = {"answer": ask(), "problem": None}
        except WorkError as error:
            entry["problem"] = str(error)
        # A cache that is shared read-only still serves.
        with contextlib.suppress(OSError):
            write_json(path, entry | {"time": time.time()})
    return entry["answer"], entry["problem"]


def remembered(question: object, ask: Callable[[], Any]) -> Any:
    answer, problem = recall(question, ask)
    if answer is None:
        raise WorkError(problem)
    return answer


def write_json(path: Path, data: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(json.dumps(data, indent=1).encode())
