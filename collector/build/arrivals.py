"""Downloads a run's toolkits in the background, the smallest first, so that builds can begin meanwhile."""

import queue
import threading
import time
from collections.abc import Sequence

from ..toolkits import Toolkit, Wanted
from .progress import Progress
from .provision import Obtained, announce_downloads, obtained, split_problems

_SECONDS_TO_STOP = 3


class _Stopped(Exception):
    """No WorkError, after which the next source would be tried."""


class Arrivals:
    def __init__(self, wanted: Sequence[Wanted], progress: Progress) -> None:
        self._progress = progress
        self._sizes = announce_downloads(wanted, progress)
        self._at_hand = [each for each in wanted if each not in self._sizes]
        self.coming = len(self._sizes)
        """How many downloads have not been taken yet."""
        self._arrived = queue.SimpleQueue[Obtained | BaseException]()
        self._bytes_by_label: dict[str, int] = {}
        self._stopped, self._began = threading.Event(), time.monotonic()
        self._thread = threading.Thread(target=self._download, name="download", daemon=True)
        self._thread.start()

    def has_news(self) -> bool:
        return not self._arrived.empty()

    def take(self, at_least: int = 0) -> tuple[list[Toolkit], list[str]]:
        """The toolkits that have come since the last call, and the problem with each that will not come."""
        outcomes = [obtained(each, self._progress.downloading) for each in self._at_hand]
        self._at_hand = []
        while self.coming and (len(outcomes) < at_least or self.has_news()):
            if isinstance(outcome := self._arrived.get(), BaseException):
                raise outcome
            outcomes.append(outcome)
            self.coming -= 1
        return split_problems(outcomes)

    def seconds_left(self) -> float:
        """At the pace so far."""
        done = sum(self._bytes_by_label.copy().values())
        if not (done and self._thread.is_alive()):
            return 0
        return max(sum(self._sizes.values()) - done, 0) * (time.monotonic() - self._began) / done

    def close(self) -> None:
        """A download that is under way removes its draft. One that hangs is left to the end of the process."""
        self._stopped.set()
        self._thread.join(_SECONDS_TO_STOP)

    def _download(self) -> None:
        try:
            for wanted in self._sizes:
                if not self._stopped.is_set():
                    self._arrived.put(obtained(wanted, self._downloading))
        except BaseException as error:
            self._arrived.put(error)

    def _downloading(self, label: str, done: int, total: int) -> None:
        if self._stopped.is_set():
            raise _Stopped
        self._bytes_by_label[label] = done
        self._progress.downloading(label, done, total)
