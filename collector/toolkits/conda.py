"""conda-forge, without conda."""

import base64
import os
import subprocess
import sys
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...common.errors import WorkError
from .download import BUSY, RETRIES, SECONDS_TO_ANSWER, brief, save_checked
from .machine import glibc_version, this_machine
from .memory import catalogue_folder, remembered
from .package import Package, Received

_BYTES_UNPACKED_APART = 15_000_000
_EXTRACT = "import sys; from rattler.package_streaming import extract; extract(*sys.argv[1:])"


def channel() -> str:
    return os.environ.get("PTXWATCH_CONDA_CHANNEL") or "conda-forge"


def versions(names: Sequence[str], patience: int = SECONDS_TO_ANSWER) -> dict[str, list[str]]:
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
    archive = into.with_name(package.url.rpartition("/")[2])
    save_checked(package, archive, received)
    try:
        _extract(archive, into)
    except Exception as error:  # rattler's errors share no base class.
        raise WorkError(f"{archive.name} could not be unpacked: {brief(error)}") from error
    archive.unlink()


def _extract(archive: Path, into: Path) -> None:
    """rattler holds the interpreter's lock meanwhile. For a large archive, that would stall a run's builds."""
    from rattler.package_streaming import extract

    if archive.stat().st_size < _BYTES_UNPACKED_APART:
        extract(archive, into)
        return
    command = [sys.executable, "-P", "-c", _EXTRACT, archive, into]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode:
        raise WorkError(done.stderr.strip().rpartition("\n")[2] or f"stopped with status {done.returncode}")


def _package(record: Any) -> Package:
    sha256 = (record.sha256 or b"").hex()
    return Package(record.name.normalized, str(record.version), "conda-forge", record.size or 0, record.url, sha256)


def _ask(question: Callable[[Any], Awaitable[Any]], patience: int = SECONDS_TO_ANSWER) -> Any:
    import asyncio

    from rattler.exceptions import SolverError

    async def ask() -> Any:
        gateway = _gateway(catalogue_folder() / "conda", patience, _netrc_login())
        # rattler's own retries would also wait out a silent network again and again.
        for pause in range(RETRIES):
            try:
                return await question(gateway)
            except Exception as error:
                if not any(f"error ({status} " in str(error) for status in BUSY):
                    raise
            await asyncio.sleep(2 * pause)
        return await question(gateway)

    try:
        # A thread of its own, as the caller may be a notebook with an event loop running.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, ask()).result()
    except Exception as error:  # rattler's errors share no base class.
        if isinstance(error, SolverError) and "solve" in str(error):
            raise WorkError(f"the conda channel lacks a part: {brief(error)}") from error
        raise WorkError(f"the conda channel could not be read (no network?): {brief(error)}") from error


@lru_cache(maxsize=1)
def _gateway(folder: Path, patience: int, login: str | None) -> Any:
    """Shared, as each one spends a second on reading the channel's index."""
    import rattler

    headers = {"Authorization": f"Basic {login}"} if login else None
    return rattler.Gateway(folder, client=rattler.Client(headers=headers, timeout=patience))


def _netrc_login() -> str | None:
    """What requests sends for the downloads, and rattler by itself does not."""
    # Not `requests.utils`: when threads import a package and its module at once, one of them sees it half made.
    import requests

    login = requests.utils.get_netrc_auth(channel()) if "://" in channel() else None
    return base64.b64encode(":".join(login).encode()).decode() if login else None
