"""What the coordinator calls on a worker. A WorkError is returned, since Dask would log a raised one's arguments."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any

from distributed import Worker, get_worker
from distributed.core import Status

from ...common.errors import PtxwatchError, WorkError
from ...db.toolkits import toolkit_key
from ..toolkits import installed
from .link import Key
from .session import Ended, RunnerSettings, Session
from .worker_fingerprint import PROGRAM

_SECONDS_BETWEEN_LOOKS = 0.25

_sessions: dict[Key, Session] = {}


def greet(key: Key, program: str, settings: tuple[Any, ...]) -> set[str] | WorkError:
    """Opens a session, and returns the keys of the toolkits at hand. Any version must be able to read this call."""
    if program != PROGRAM:
        return WorkError(f"it has {PROGRAM}, and the coordinator has {program}")
    session = _sessions[key] = Session(RunnerSettings(*settings))
    # Started from one of Dask's daemon threads it would be one too, and a worker could exit before it has cleaned up.
    threading.Thread(target=_close_when_orphaned, args=(key, session, get_worker()), daemon=False).start()
    return {toolkit_key(toolkit.record) for toolkit in installed()}


def perform(key: Key, method: Callable[..., Any], *arguments: Any) -> Any:
    session = _sessions.get(key)
    if session is None:
        return Ended("the worker was restarted")
    try:
        return method(session, *arguments)
    except (PtxwatchError, OSError) as error:
        if session.closed.is_set():
            return Ended("the worker is stopping")
        return (type(error) if isinstance(error, WorkError) else WorkError)(str(error))


async def dismiss(keys: list[Key]) -> None:
    for key in keys:
        if session := _sessions.get(key):
            await asyncio.to_thread(session.close)


def _close_when_orphaned(key: Key, session: Session, worker: Worker) -> None:
    """Dask cannot stop a task that has begun. But it drops the greeting's answer once its client is gone, however."""
    while not session.closed.wait(_SECONDS_BETWEEN_LOOKS):
        stopping = worker.status in (Status.closing, Status.closed, Status.failed)
        if stopping or key not in worker.state.tasks or not threading.main_thread().is_alive():
            break
    session.close()
    _sessions.pop(key, None)
