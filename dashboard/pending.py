"""Answers that can take seconds. They are worked out on a thread, while the page shows what it has and asks again."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from dash import html
from sqlalchemy import Connection, Engine

from ..analysis.compare.queries import stamp
from .page import View
from .widgets.text import attributes

T = TypeVar("T")

PATIENCE_SECONDS = 0.1
_MOST_AT_ONCE = 3
_MOST_KEPT = 12


@dataclass
class _Entry:
    stamp: Hashable
    future: Future[Any]
    earlier: Any
    """The answer from before the database changed. Without it, a run that keeps writing would keep the page empty."""


_entries: dict[Hashable, _Entry] = {}
_lock = threading.Lock()


class Answers:
    """For one look at a page, whose questions share one wait. A download waits as long as it takes."""

    def __init__(self, view: View[Any]) -> None:
        self._engine, self._stamp = view.connection.engine, stamp(view.connection)
        self._deadline = time.monotonic() + (math.inf if view.for_download else PATIENCE_SECONDS)
        self._connection, self._behind = view.connection, False
        self.empty_handed = False
        """Whether an earlier question has no answer yet."""

    def get(self, question: Hashable, work: Callable[[Connection], T]) -> T | None:
        """None until there is an answer. What `work` raises is raised here."""
        entry = self._entry((str(self._engine.url), question), work)
        if entry and self._deadline < math.inf:
            wait([entry.future], max(0, self._deadline - time.monotonic()))
        if entry and entry.future.done() and entry.stamp == self._stamp:
            return entry.future.result()
        if self._deadline == math.inf:
            return entry.future.result() if entry and entry.stamp == self._stamp else work(self._connection)
        self.empty_handed |= not entry or entry.earlier is None
        self._behind |= bool(entry and entry.earlier is not None)
        return entry and entry.earlier

    def notice(self) -> html.P | None:
        text = "New results have come in. This is from before them, and is being brought up to date."
        return html.P(text, className="note", **attributes(data_pending="1500")) if self._behind else None

    def _entry(self, key: Hashable, work: Callable[[Connection], Any]) -> _Entry | None:
        with _lock:
            entry = _entries.pop(key, None)
            room = sum(not other.future.done() for other in _entries.values()) < _MOST_AT_ONCE
            if entry and entry.future.done() and not entry.future.exception():
                entry.earlier = entry.future.result()
            if room and (entry is None or (entry.future.done() and entry.stamp != self._stamp)):
                entry = _Entry(self._stamp, Future(), entry and entry.earlier)
                threading.Thread(target=_answer, args=(self._engine, work, entry.future), daemon=True).start()
            if entry:
                _entries[key] = entry
            for oldest in [old for old in list(_entries)[:-_MOST_KEPT] if _entries[old].future.done()]:
                del _entries[oldest]
            return entry


def waiting(text: str, milliseconds: int = 250) -> html.Div:
    """assets/navigation.js asks for the page again after that many milliseconds."""
    return html.Div(text, className="nothing", role="status", **attributes(data_pending=str(milliseconds)))


def _answer(engine: Engine, work: Callable[[Connection], Any], future: Future[Any]) -> None:
    try:
        with engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            future.set_result(work(connection))
    except Exception as error:
        future.set_exception(error)
