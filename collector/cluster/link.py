"""The connection to Dask: calls on named workers, whose answers come back through one queue. Nothing here can hang."""

import asyncio
import contextlib
import logging
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import CancelledError
from concurrent.futures import Future as Awaited
from dataclasses import dataclass
from itertools import count
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future

from ...common.errors import WorkError
from ..build.execute import Abandoned
from .address import Scheduler, address_of

Key = tuple[str, int]

_SECONDS_BETWEEN_ROLL_CALLS = 0.5
_SECONDS_TO_CLOSE = 20


@dataclass(frozen=True)
class _Call:
    """Unpickling it makes the call. The scheduler sees only bytes, so it needs no ptxwatch, of this version or any."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class _Client(Client):
    def __del__(self) -> None:
        """Dask's closes a client that never connected, which at exit waits a minute for a thread that is gone."""


class Link:
    def __init__(self, scheduler: Scheduler, notify: Callable[[str], None]) -> None:
        self._patience: float = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self.address = address_of(scheduler, self._patience, notify)
        self.threads: dict[str, int] = {}
        """Of each worker that takes tasks, by its address, as last heard."""
        self._name, self._numbers = f"ptxwatch-{uuid.uuid4().hex}", count()
        self._calls: dict[Key, tuple[Future, Awaited[None]]] = {}
        self._answers: queue.SimpleQueue[tuple[Key, Any]] = queue.SimpleQueue()
        self._lost: str | None = None
        with contextlib.ExitStack() as opened:
            opened.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
            _silence_dask(opened)
            self._client = self._connect()
            opened.callback(self._disconnect)
            opened.callback(self._start(self._keep_roll()).cancel)
            self._opened = opened.pop_all()

    def new_key(self) -> Key:
        """Keys that share their first part are one task group. The scheduler keeps a record of every group."""
        return self._name, next(self._numbers)

    def call(self, key: Key, worker: str, function: Callable[..., Any], *arguments: Any) -> None:
        """The worker keeps the answer until `release`."""
        if self._client.status != "running":  # `answers` reports it, once those that came before are handed over.
            self._lost = self._lost or "it went away"
            return
        future = self._client.submit(pickle.loads, pickle.dumps(_Call(function, arguments)), key=key, workers=[worker])
        self._calls[key] = future, self._start(self._fetch(key, future))

    def release(self, key: Key) -> None:
        """A call that has not begun is cancelled."""
        if key in self._calls:
            future, fetching = self._calls.pop(key)
            fetching.cancel()
            future.release()

    def answers(self, seconds: float) -> list[tuple[Key, Any]]:
        """Those that have come, or the first within `seconds`. An exception is an answer too. Raises Abandoned."""
        found = []
        with contextlib.suppress(queue.Empty):
            found.append(self._answers.get(timeout=seconds))
            while True:
                found.append(self._answers.get_nowait())
        if not found:
            self._require_scheduler()
        return found

    def close(self, workers: Iterable[str], farewell: Callable[..., Any], *arguments: Any) -> None:
        """`farewell` runs beside the workers' threads, which may all be busy."""
        with self._opened:
            for key in list(self._calls):
                self.release(key)
            present = [worker for worker in workers if worker in self.threads]
            if present and not self._lost and self._client.status == "running":
                with contextlib.suppress(OSError):
                    self._client.run(
                        farewell, *arguments, workers=present, on_error="ignore", callback_timeout=_SECONDS_TO_CLOSE
                    )

    def _connect(self) -> Client:
        """In a thread that can be left behind, as Dask's time-out does not cover the handshake."""
        connecting: Awaited[Client] = Awaited()

        def connect() -> None:
            try:
                connecting.set_result(_Client(self.address, timeout=self._patience, set_as_default=False))
            except Exception as error:
                connecting.set_exception(error)

        threading.Thread(target=connect, daemon=True).start()
        try:
            return connecting.result(self._patience + 2)
        except Exception as error:  # Dask raises anything from TypeError to AssertionError for a wrong TLS setting.
            cause = error.__cause__ or error
            hint = ". Check Dask's distributed.comm.tls settings" if self.address.startswith("tls") else ""
            raise WorkError(
                f"could not connect to a Dask scheduler at {self.address}: {str(cause) or 'no answer'}{hint}"
            ) from error

    def _disconnect(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=1 if self._lost else _SECONDS_TO_CLOSE)

    def _start(self, coroutine: Coroutine[Any, Any, None]) -> Awaited[None]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)  # type: ignore[union-attr]

    async def _fetch(self, key: Key, future: Future) -> None:
        try:
            self._answers.put((key, await future))
        except CancelledError:
            if key in self._calls or self._client.status != "running":
                self._lost = self._lost or "it went away, or was restarted"
        except Exception as error:
            self._answers.put((key, error))

    async def _keep_roll(self) -> None:
        """Dask leaves a task for a worker that is gone waiting for ever, and never notices a scheduler that hangs."""
        while True:
            asked = time.monotonic()
            try:
                asking: Any = self._client.scheduler.ncores_running()  # type: ignore[union-attr]
                self.threads = await asyncio.wait_for(asking, self._patience)
            except Exception:
                silent = time.monotonic() - asked >= self._patience
                self._lost = self._lost or (f"no answer for {self._patience:g} s" if silent else "it went away")
                return
            await asyncio.sleep(_SECONDS_BETWEEN_ROLL_CALLS)

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            self._lost = self._lost or "it went away"
        if self._lost:
            raise Abandoned(f"lost the scheduler at {self.address}: {self._lost}")


def _silence_dask(opened: contextlib.ExitStack) -> None:
    """It logs a traceback for each broken connection, which we report in one line."""
    for name in ("distributed", "distributed.client", "tornado.application"):
        logger = logging.getLogger(name)
        opened.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
