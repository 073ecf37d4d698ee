"""An agent (see agent.py) that is the first process of a container, and is spoken to on its attached streams."""

import contextlib
import socket
import struct
import uuid
from typing import Any

from ..common.errors import WorkError
from .engine import Engine

# Each piece of a container's output begins with its stream's number and its length.
_FRAME = struct.Struct(">BxxxL")
_STDOUT = 1
_SECONDS_OF_GRACE = 120


class ContainerAgent:
    def __init__(self, engine: Engine, image: str, argv: list[str], settings: dict[str, Any]) -> None:
        self._engine, self._name = engine, f"ptxwatch-{uuid.uuid4().hex[:16]}"
        self._socket: Any = None
        api = engine.api
        try:
            with engine.asking("a container could not be started"):
                # With stdin_open and no detach, input closes when its one client goes, and the agent ends.
                api.create_container(image, name=self._name, entrypoint=argv, stdin_open=True, **settings)
                self._stream: Any = api.attach_socket(self._name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
                # The SDK gives a socket over TLS and SSH, and otherwise a read-only file around one.
                self._socket = getattr(self._stream, "_sock", self._stream)
                api.start(self._name)
        except BaseException:
            self.stop()
            raise

    def ask(self, request: bytes, timeout: float) -> bytes:
        reply, complaint = bytearray(), bytearray()
        try:
            self._socket.settimeout(timeout + _SECONDS_OF_GRACE)
            with contextlib.suppress(ConnectionError):  # Its last words may still be there to read.
                self._socket.sendall(request)
            while not reply.endswith(b"\n"):
                stream, size = _FRAME.unpack(self._receive(_FRAME.size))
                (reply if stream == _STDOUT else complaint).extend(self._receive(size))
        except TimeoutError:
            raise WorkError(f"the container engine stopped answering ({self._engine.address})") from None
        except (OSError, EOFError):
            if complaint:
                raise WorkError(f"a container ended: {complaint.decode(errors='replace').strip()[-500:]}") from None
            raise WorkError("a container was stopped from outside, or its engine died") from None
        return bytes(reply)

    def stop(self) -> None:
        self._engine.remove(self._name)
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._stream._response.close()
            self._socket.close()

    def _receive(self, size: int) -> bytearray:
        received = bytearray()
        while len(received) < size:
            if not (piece := self._socket.recv(size - len(received))):
                raise EOFError
            received += piece
        return received
