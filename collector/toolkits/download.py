"""Reads a file from a server or a folder."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ...common.errors import WorkError
from .package import Package, Received

SECONDS_TO_ANSWER = 180
BUSY = (429, 500, 502, 503, 504)
RETRIES = 2

_CHUNK = 1 << 20
_NOT_FOUND = 404
# https://user:secret@mirror.example/conda-forge    https://mirror.example/t/secret/conda-forge
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|/t/[^/\s]+(?=/)")


class Absent(WorkError):
    """The source answered, and has no such file."""


def save_checked(package: Package, archive: Path, received: Received) -> None:
    digest = hashlib.sha256()
    with archive.open("wb") as file:
        for chunk in chunks(package.url, package.name):
            file.write(chunk)
            digest.update(chunk)
            received(file.tell())
    if (arrived := archive.stat().st_size) < package.size:
        raise WorkError(f"the download of {package.name} was cut short at {arrived:,} of {package.size:,} bytes")
    if digest.hexdigest() != package.sha256:
        raise WorkError(f"{archive.name} has the wrong hash: SHA-256 {digest.hexdigest()}, not {package.sha256}")


def chunks(url: str, name: str, patience: int = SECONDS_TO_ANSWER) -> Iterator[bytes]:
    """They just end if the connection breaks."""
    import requests
    from requests.adapters import HTTPAdapter
    from urllib3.util.retry import Retry

    if (address := urlsplit(url)).scheme == "file":
        yield from _chunks_of_file(Path(unquote(address.path)))
        return
    trusted = os.environ.get("SSL_CERT_FILE") or True
    retry = Retry(RETRIES, connect=0, read=0, status_forcelist=BUSY, backoff_factor=1, raise_on_status=False)
    session = requests.Session()
    session.mount(f"{address.scheme}://", HTTPAdapter(max_retries=retry.new(respect_retry_after_header=False)))
    try:
        with session, session.get(url, stream=True, timeout=patience, verify=trusted) as response:
            response.raise_for_status()
            yield from response.iter_content(_CHUNK)
    except requests.exceptions.ChunkedEncodingError:
        pass
    except requests.RequestException as error:
        cause = "no network, or the server is down: " if isinstance(error, requests.ConnectionError) else ""
        absent = error.response is not None and error.response.status_code == _NOT_FOUND
        raise (Absent if absent else WorkError)(f"{name} could not be downloaded: {cause}{brief(error)}") from error


def brief(error: Exception) -> str:
    return _CREDENTIALS.sub("", " ".join(re.sub("[├└│─]", "", str(error)).split()))[:400]


def _chunks_of_file(path: Path) -> Iterator[bytes]:
    if not path.parent.is_dir():
        raise WorkError(f"there is no folder {path.parent}")
    if not path.exists():
        raise Absent(f"there is no file {path}")
    try:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")
    except OSError as error:
        raise WorkError(f"cannot read {path}: {error.strerror}") from error
