"""NVIDIA's wheels, through pip, so that the user's index, proxy and certificate settings hold."""

import contextlib
import json
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ...common.errors import WorkError
from .machine import this_machine
from .memory import remembered
from .package import Package, Received

_SIZE_IF_UNTOLD = 60_000_000
# Found link https://index.example/nvidia_nvvm-13.0.88-py3-none-any.whl (from https://...), version: 13.0.88
_LINK = re.compile(r"Found link (\S+?\.whl)\S* .*version: (\S+)$", re.MULTILINE)
# Could not fetch URL https://index.example/simple/nvidia-nvvm/: connection error: ... - skipping
_UNREACHABLE = re.compile(r"Could not fetch URL http\S+ (?!40[34] )(.*?)(?: - skipping)?$", re.MULTILINE)
# Progress 262144 of 76376414
_PROGRESS = re.compile(r"Progress (\d+) of \d+")
# 13.5.79.post1 is 13.5.79 packed again; 13.0.3.0 is a version of cuda-toolkit
_FINAL_VERSION = re.compile(r"(\d+(?:\.\d+)+)(?:\.post\d+)?")


def settings() -> object:
    """What tells one index's answers from another's, short of reading pip's configuration files."""
    names = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX", "PIP_CONFIG_FILE")
    return this_machine().processor, [os.environ.get(name) for name in names]


def links(project: str, patience: int | None = None) -> dict[str, str]:
    """The address of each version that this machine can use."""
    hurry = [f"--timeout={patience}", "--retries=0"] if patience else []
    log = _pip("index", "versions", "-vv", "--only-binary=:all:", *hurry, project).stdout
    found = {match[1]: url for url, version in _LINK.findall(log) if (match := _FINAL_VERSION.fullmatch(version))}
    if unreachable := _UNREACHABLE.search(log):
        # One dead index among several that answer is no reason to stop; local leftovers are no catalogue.
        if not any(url.startswith("http") for url in found.values()):
            raise WorkError(f"pip's index could not be read (no network?): {unreachable[1][:300]}")
    elif not found and "No matching distribution" not in log:
        raise WorkError(f"pip failed: {_last_words(log)}")
    return found


def pins(version_prefix: str, extras: Sequence[str], *, naming: Mapping[str, str] | None = None) -> dict[str, str]:
    """The versions that the newest `cuda-toolkit` release under a prefix (and with the pins `naming`) asks for."""
    from packaging.requirements import Requirement
    from packaging.version import Version

    offered = [version for version in _remembered_links("cuda-toolkit") if version.startswith(version_prefix + ".")]
    for version in sorted(offered, key=Version, reverse=True):
        requirements = [Requirement(line) for line in _requirements("cuda-toolkit", version)]
        found = {
            requirement.name: next(iter(requirement.specifier)).version.removesuffix(".*")
            for requirement in requirements
            if requirement.marker and any(requirement.marker.evaluate({"extra": extra}) for extra in extras)
        }
        if found and (naming or {}).items() <= found.items():
            return found
    raise WorkError(f"no cuda-toolkit {version_prefix} wheel names the parts for {', '.join(extras)}")


def packages(versions: Mapping[str, str]) -> list[Package]:
    def describe(project: str) -> Package:
        url = _remembered_links(project).get(versions[project])
        if url is None:
            raise WorkError(f"pip's index lacks {project} {versions[project]}")
        return Package(project, versions[project], "wheels", remembered(("size", url), lambda: _size(url)))

    with ThreadPoolExecutor() as threads:
        return list(threads.map(describe, versions))


def fetch(package: Package, into: Path, received: Received) -> None:
    """Download and unpack `package` alone: wheels' own dependencies are unpinned, and would mix releases."""
    downloads = into.with_name("wheel")
    downloads.mkdir()
    options = ("--no-deps", "--only-binary=:all:", "--no-cache-dir", "--progress-bar=raw", f"--dest={downloads}")
    log = ""
    with subprocess.Popen(
        _pip_command("download", *options, f"{package.name}=={package.version}.*"),
        env=_pip_environment() | {"TMPDIR": str(downloads)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as pip:
        try:
            for line in pip.stdout or ():
                if progress := _PROGRESS.match(line):
                    received(int(progress[1]))
                else:
                    log += line
        except BaseException:
            pip.kill()
            raise
    if pip.returncode != 0:
        raise WorkError(f"{package.name} could not be downloaded: {_download_failure(log)}")
    (archive,) = downloads.glob("*.whl")
    try:
        with zipfile.ZipFile(archive) as wheel:
            for member in wheel.infolist():
                path = Path(wheel.extract(member, into))
                if "bin" in path.relative_to(into).parts:
                    path.chmod(0o755)
    except zipfile.BadZipFile as error:
        raise WorkError(f"{archive.name} is damaged: {error}") from error
    archive.unlink()


def _download_failure(log: str) -> str:
    if "DO NOT MATCH THE HASHES" in log:
        return "it has the wrong hash"
    if "incomplete-download" in log or "IncompleteRead" in log:
        return "the download was cut short"
    return ("no network, or the index is down: " if "Retrying" in log else "") + _last_words(log)


def _remembered_links(project: str) -> dict[str, str]:
    return remembered(links_question(project), lambda: links(project))


def links_question(project: str) -> object:
    return "links", settings(), project


def _requirements(project: str, version: str) -> list[str]:
    def ask() -> list[str]:
        options = ("--dry-run", "--ignore-installed", "--no-deps", "--only-binary=:all:", "--quiet", "--report=-")
        pip = _pip("install", *options, f"{project}=={version}", stderr=subprocess.PIPE)
        if pip.returncode != 0:
            raise WorkError(f"{project} {version} could not be downloaded: {_download_failure(pip.stderr)}")
        return json.loads(pip.stdout)["install"][0]["metadata"].get("requires_dist", [])

    return remembered(("requirements", settings(), project, version), ask)


def _size(url: str) -> int:
    import requests

    # An index that answers only to pip's credentials keeps the size to itself.
    with contextlib.suppress(OSError, KeyError, ValueError):
        if (address := urlsplit(url)).scheme == "file":
            return Path(unquote(address.path)).stat().st_size
        response = requests.head(url, allow_redirects=True, timeout=10, verify=os.environ.get("SSL_CERT_FILE") or True)
        response.raise_for_status()
        return int(response.headers["Content-Length"])
    return _SIZE_IF_UNTOLD


def _pip(*arguments: str, stderr: int = subprocess.STDOUT) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        _pip_command(*arguments),
        env=_pip_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        errors="replace",
    )


def _pip_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "pip", "--disable-pip-version-check", "--no-input", "--retries=2", *arguments]


def _pip_environment() -> dict[str, str]:
    # Nothing is installed and the log is read, so the user's rules for installs and for quiet do not apply.
    off = dict.fromkeys(("PIP_REQUIRE_VIRTUALENV", "PIP_REQUIRE_HASHES", "PIP_USER", "PIP_QUIET", "PIP_VERBOSE"), "0")
    return {**os.environ, **off, "PIP_CONSTRAINT": os.devnull, "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"}


def _last_words(log: str) -> str:
    return log.strip().rpartition("\n")[2][:300]
