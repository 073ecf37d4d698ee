"""A toolkit that is on the machine already, as after `module load cuda`."""

import dataclasses
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...common.compilers import NVCC
from ...common.errors import InputError, WorkError
from ...common.locations import cache_folder, cache_name
from ...db.records import ToolkitRecord
from ...db.toolkits import toolkit_key
from ..compilers import Toolkit
from . import host_compiler, store
from .catalogue import refuse_too_old
from .contents import DownloadProgress
from .inventory import content_digest, stamp
from .own_files import own_files
from .proof import REPORTED_VERSION, prove, unproved
from .wanted import Wanted

_CONTENTS = "contents"
_when_obtained: dict[Path, str] = {}


def wanted_at(spec: str) -> Wanted:
    given = Path(os.path.expanduser(spec))  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    nvcc = next((path for path in (given / "bin" / "nvcc", given / "nvcc", given) if os.path.isfile(path)), None)  # noqa: PTH113
    if nvcc is None or "nvcc" not in nvcc.name:
        raise InputError(f"there is no CUDA toolkit at {spec}. Give the folder that holds bin/nvcc, or nvcc itself.")
    nvcc = nvcc.resolve()
    try:
        banner = subprocess.run([nvcc, "--version"], capture_output=True, errors="replace", timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{nvcc} does not run: {error}") from error
    version = REPORTED_VERSION.search(banner)
    if version is None:
        raise InputError(f"{nvcc} is not nvcc: its --version names no CUDA release.")
    refuse_too_old(version[1], f"{spec} is")
    return Wanted(version[1], NVCC, spec, path=nvcc)


def obtain(nvcc: Path, progress: DownloadProgress | None) -> Toolkit:
    """The proof is kept until one of its files or the machine's g++ changes. Other contents make another toolkit."""
    gcc, files = shutil.which("g++"), own_files(nvcc)
    stamps = _stamps(files, gcc)
    folder = cache_folder() / "by-path" / cache_name(stamps)

    def fill(draft: Path) -> None:
        causes = []
        contents = cache_name(repr({name: content_digest(path, stamp(path)) for name, path in files.items()}))
        for candidate in _with_each_host_compiler(nvcc, contents, gcc, progress):
            try:
                return store.save(prove(candidate), draft)
            except WorkError as error:
                causes.append(f"with {candidate.host_compiler_path}, {error}")
        raise WorkError("; ".join(dict.fromkeys(causes)))

    store.ensure(folder, fill, store.load)
    toolkit = store.load(folder)
    if toolkit is None:
        raise WorkError(f"{nvcc} was removed while it was being checked")
    if host_compiler.folder() in toolkit.folders:
        host_compiler.repair(progress)
    _when_obtained[nvcc] = stamps
    return toolkit


def has_changed(toolkit: Toolkit) -> bool:
    """Since it was obtained."""
    before = _when_obtained.get(toolkit.program)
    return before is not None and before != _stamps(own_files(toolkit.program), shutil.which("g++"))


def made(toolkit: Toolkit, record: ToolkitRecord) -> bool:
    """Whether it is the one that `record` describes. A record that does not tell the contents fits any."""
    parts = {name: part for name, part in toolkit.parts.items() if name != _CONTENTS or name in record.parts}
    return toolkit_key(dataclasses.replace(toolkit.record, parts=parts)) == toolkit_key(record)


def _stamps(files: Mapping[str, Path], gcc: str | None) -> str:
    paths = [*files.values(), Path(gcc).resolve()] if gcc else files.values()
    try:
        return repr([(str(path), stamp(path)) for path in paths])
    except OSError as error:
        raise WorkError(f"{error.filename}: {error.strerror}") from error


def remembered_toolkits() -> list[Toolkit]:
    return list(filter(None, map(store.load, cache_folder().glob("by-path/[!.]*"))))


def _with_each_host_compiler(
    nvcc: Path, contents: str, gcc: str | None, progress: DownloadProgress | None
) -> Iterator[Toolkit]:
    version = wanted_at(str(nvcc)).version
    toolkit = unproved(version, NVCC, nvcc, (nvcc.parents[1],), {"nvcc": version, _CONTENTS: contents}, "path")
    if gcc:
        path = Path(gcc).absolute()
        prefixes = {path.resolve().parents[1], Path("/usr")}
        folders = (*toolkit.folders, *sorted(prefixes - set(toolkit.folders)))
        native = dataclasses.replace(toolkit, host_compiler_path=path, folders=folders)
        yield native
        if needs := {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PATH") if name in os.environ}:
            yield dataclasses.replace(native, host_environment=needs)
    yield host_compiler.with_our_gcc(toolkit, progress)
