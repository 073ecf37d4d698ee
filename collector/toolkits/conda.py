"""conda-forge, without conda."""

import base64
import hashlib
import os
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ...common.errors import WorkError
from .machine import glibc_version, this_machine
from .memory import catalogue_folder, remembered
from .package import Package, Received

_CHUNK = 1 << 20
_SECONDS_TO_ANSWER = 180
_BUSY = (429, 500, 502, 503, 504)
_RETRIES = 2
# https://user:secret@mirror.example/conda-forge    https://mirror.example/t/secret/conda-forge
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|/t/[^/\s]+(?=/)")


def channel() -> str:
    return os.environ.get("PTXWATCH_CONDA_CHANNEL") or "conda-forge"


def versions(names: Sequence[str], patience: int = _SECONDS_TO_ANSWER) -> dict[str, list[str]]:
    subdirs: Any = [this_machine().conda_subdir, "noarch"]
    _gateway.cache_clear()
    found: dict[str, set[str]] = {name: set() for name in names}
    for records in _ask(lambda gateway: gateway.query([channel()], subdirs, names, recursive=False), patience):
        for record in records:
            found[record.name.normalized].add(str(record.version))
    return {name: sorted(offered) for name, offered in found.items()}


def solve(*specs: str) -> list[Package]:
    """The packages that `specs` need on this machine, dependencies included."""
    subdirs: Any = [this_machine().conda_subdir, "noarch"]
    system = {"__glibc": glibc_version() or "0", "__linux": "5", "__unix": "0"}

    def ask() -> list[dict[str, Any]]:
        import rattler

        virtual = [
            rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
            for name, version in system.items()
        ]
        records = _ask(
            lambda gateway: rattler.solve(
                [channel()],
                specs,
                gateway=gateway,
                platforms=subdirs,
                virtual_packages=virtual,
                constraints=["arm-variant * sbsa"],  # Servers' builds, not Jetson's, which lack most archs.
            )
        )
        return [asdict(_package(record)) for record in records]

    return [Package(**fields) for fields in remembered(("solve", channel(), subdirs, system, specs), ask)]


def alone(name: str, version: str | None, *constraints: str) -> list[Package]:
    """One package without its dependencies."""
    return [one for one in solve(f"{name}=={version}" if version else name, *constraints) if one.name == name]


def fetch(package: Package, into: Path, received: Received) -> None:
    """Download, verify and unpack `package`. Its archive lies beside `into` in the meantime."""
    from rattler.package_streaming import extract

    archive = into.with_name(package.url.rpartition("/")[2])
    digest = hashlib.sha256()
    with archive.open("wb") as file:
        for chunk in _chunks(package):
            file.write(chunk)
            digest.update(chunk)
            received(file.tell())
    if digest.hexdigest() != package.sha256:
        raise WorkError(f"{archive.name} has the wrong hash: SHA-256 {digest.hexdigest()}, not {package.sha256}")
    try:
        extract(archive, into)
    except Exception as error:  # rattler's errors share no base class.
        raise WorkError(f"{archive.name} could not be unpacked: {_brief(error)}") from error
    archive.unlink()


def _chunks(package: Package) -> Iterator[bytes]:
    import requests
    from requests.adapters import HTTPAdapter
    from urllib3.util.retry import Retry

    if (address := urlsplit(package.url)).scheme == "file":
        with Path(unquote(address.path)).open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")
        return
    arrived = 0
    trusted = os.environ.get("SSL_CERT_FILE") or True
    retry = Retry(_RETRIES, connect=0, read=0, status_forcelist=_BUSY, backoff_factor=1, raise_on_status=False)
    session = requests.Session()
    session.mount(f"{address.scheme}://", HTTPAdapter(max_retries=retry.new(respect_retry_after_header=False)))
    try:
        with session, session.get(package.url, stream=True, timeout=_SECONDS_TO_ANSWER, verify=trusted) as response:
            response.raise_for_status()
            for chunk in response.iter_content(_CHUNK):
                arrived += len(chunk)
                yield chunk
    except requests.exceptions.ChunkedEncodingError:
        pass
    except requests.RequestException as error:
        cause = "no network, or the server is down: " if isinstance(error, requests.ConnectionError) else ""
        raise WorkError(f"{package.name} could not be downloaded: {cause}{_brief(error)}") from error
    if arrived < package.size:
        raise WorkError(f"the download of {package.name} was cut short at {arrived:,} of {package.size:,} bytes")


def _package(record: Any) -> Package:
    sha256 = (record.sha256 or b"").hex()
    return Package(record.name.normalized, str(record.version), "conda-forge", record.size or 0, record.url, sha256)


def _ask(question: Callable[[Any], Awaitable[Any]], patience: int = _SECONDS_TO_ANSWER) -> Any:
    import asyncio

    from rattler.exceptions import SolverError

    async def ask() -> Any:
        gateway = _gateway(catalogue_folder() / "conda", patience, _netrc_login())
        # rattler's own retries would also wait out a silent network again and again.
        for pause in range(_RETRIES):
            try:
                return await question(gateway)
            except Exception as error:
                if not any(f"error ({status} " in str(error) for status in _BUSY):
                    raise
            await asyncio.sleep(2 * pause)
        return await question(gateway)

    try:
        # A thread of its own, as the caller may be a notebook with an event loop running.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, ask()).result()
    except Exception as error:  # rattler's errors share no base class.
        if isinstance(error, SolverError) and "solve" in str(error):
            raise WorkError(f"the conda channel lacks a part: {_brief(error)}") from error
        raise WorkError(f"the conda channel could not be read (no network?): {_brief(error)}") from error


@lru_cache(maxsize=1)
def _gateway(folder: Path, patience: int, login: str | None) -> Any:
    """Shared, as each one spends a second on reading the channel's index."""
    import rattler

    headers = {"Authorization": f"Basic {login}"} if login else None
    return rattler.Gateway(folder, client=rattler.Client(headers=headers, timeout=patience))


def _netrc_login() -> str | None:
    """What requests sends for the downloads, and rattler by itself does not."""
    from requests.utils import get_netrc_auth

    login = get_netrc_auth(channel()) if "://" in channel() else None
    return base64.b64encode(":".join(login).encode()).decode() if login else None


def _brief(error: Exception) -> str:
    return _CREDENTIALS.sub("", " ".join(re.sub("[├└│─]", "", str(error)).split()))[:400]
