"""The container engine that DOCKER_HOST or the context names: Docker, rootless Docker, or Podman's socket."""

import contextlib
import hashlib
import io
import os
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
from docker.credentials import StoreError
from docker.errors import APIError, DockerException, NotFound
from urllib3.exceptions import HTTPError

from ..common.errors import WorkError

BASE_DOCKERFILE = Path(__file__).with_name("base.Dockerfile")

Notify = Callable[[str], None]

_SECONDS_TO_GREET = 10
_SECONDS_TO_ANSWER = 120
_MOST_CONNECTIONS = 1024


@dataclass(frozen=True)
class Image:
    id: str
    digest: str
    """`NAME@sha256:...`, by which it can be pulled; for an image that was never in a registry, its id."""
    environment: dict[str, str]


class Engine:
    def __init__(self) -> None:
        """Raises WorkError if none answers."""
        self.address = "Docker's current context"
        with self.asking("no container engine answers"):
            self.address = os.environ.get("DOCKER_HOST") or _address_of_context()
            if self.address.startswith("unix://"):
                # The SDK leaks a socket that fails to connect.
                with socket.socket(socket.AF_UNIX) as knock:
                    knock.settimeout(_SECONDS_TO_GREET)
                    knock.connect("/" + self.address.removeprefix("unix://").lstrip("/"))
            self.api = docker.from_env(timeout=_SECONDS_TO_GREET, max_pool_size=_MOST_CONNECTIONS).api
            self.info: dict[str, Any] = self.api.info()
        self.api.timeout = _SECONDS_TO_ANSWER

    @contextlib.contextmanager
    def asking(self, failure: str) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            raise WorkError(f"{failure}: {error.explanation}") from error
        # The SDK lets through the errors of a credential helper, and of a stream that breaks off.
        except (DockerException, OSError, StoreError, HTTPError) as error:
            raise WorkError(f"{failure} ({self.address}: {_first_cause(error)})") from error

    def image(self, name: str, notify: Notify) -> Image:
        """Pulled only if it is absent, so a tag means the same from one run to the next."""
        with self.asking(f"image {name} could not be had"):
            if found := self._present(name):
                return found
            notify(f"Pulling image {name}")
            return self._made(name, self.api.pull(name, stream=True, decode=True))

    def base_image(self, notify: Notify) -> Image:
        """Built from the shipped Dockerfile, once for each edition of that file."""
        recipe = BASE_DOCKERFILE.read_bytes()
        name = f"ptxwatch-base:{hashlib.sha256(recipe).hexdigest()[:12]}"
        with self.asking(f"image {name} could not be had"):
            if found := self._present(name):
                return found
            notify(f"Building image {name}")
            options: dict[str, Any] = {"tag": name, "forcerm": True, "rm": True, "network_mode": "none"}
            return self._made(name, self.api.build(fileobj=io.BytesIO(recipe), decode=True, **options))

    def remove(self, container: str) -> None:
        """Kill it, and wait until it is gone. With a dead engine there is nothing more to do."""
        with contextlib.suppress(DockerException, OSError):
            try:
                self.api.remove_container(container, force=True, v=True)
            except APIError as error:
                if error.status_code == 409:  # It has begun to remove itself.
                    self.api.wait(container, timeout=_SECONDS_TO_ANSWER, condition="removed")

    def close(self) -> None:
        self.api.close()

    def _made(self, name: str, events: Iterator[dict[str, Any]]) -> Image:
        errors = [event["error"] for event in events if "error" in event]
        if found := self._present(name):
            return found
        raise WorkError(f"image {name} could not be had: {'; '.join(errors)}")

    def _present(self, name: str) -> Image | None:
        try:
            facts = self.api.inspect_image(name)
        except NotFound:
            return None
        variables = (variable.partition("=") for variable in facts["Config"].get("Env") or ())
        digests = facts.get("RepoDigests") or ()
        digest = name if name in digests else min(digests, default=facts["Id"])
        return Image(facts["Id"], digest, {key: value for key, _, value in variables})


def _address_of_context() -> str:
    contexts: Any = docker.ContextAPI  # Its type stubs are older than this method.
    return contexts.kwargs_from_context().get("base_url", "the default socket")


def _first_cause(error: BaseException) -> str:
    """The SDK wraps "Permission denied" in four layers of exceptions."""
    while not isinstance(error, StoreError) and (cause := error.__cause__ or error.__context__):
        error = cause
    return getattr(error, "strerror", None) or str(error)
