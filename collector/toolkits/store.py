"""The cache's folders. A folder is filled under another name and then renamed, so none is ever half made."""

import dataclasses
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...common.compilers import CompilerName, toolkit_order
from ...common.errors import InputError, WorkError
from ...common.locations import cache_folder
from ...common.notices import warn
from ...common.versions import release_of
from ..compilers import Toolkit
from . import inventory
from .memory import write_json

_MANIFEST = "toolkit.json"
_REPLACED = ".replaced"
# nvcc hands paths to a shell in double quotes, and puts them in lists that colons and commas separate.
_BREAKS_NVCC = '"$`\\:,\n'


def toolkit_folder(compiler: CompilerName, version: str) -> Path:
    """One that was installed before its compiler's version was known has its package's version for a name."""
    named = cache_folder() / "toolkits" / f"{compiler}-{version}"
    if named.exists():
        return named
    for folder in sorted(named.parent.glob(f"{compiler}-{release_of(version)}.*")):
        if (toolkit := load(folder)) and toolkit.version == version:
            return folder
    return named


def shared_folder(name: str) -> Path:
    """For what many toolkits use, such as a host compiler."""
    return cache_folder() / "shared" / name


def installed() -> list[Toolkit]:
    """Oldest first."""
    toolkits = filter(None, map(load, cache_folder().glob("toolkits/nv*")))
    return sorted(toolkits, key=lambda toolkit: toolkit_order(toolkit.version, toolkit.compiler))


def load(folder: Path) -> Toolkit | None:
    """None if it is absent, or if a part of it has been deleted."""

    def absolute(path: str) -> Path:
        return Path(os.path.normpath(folder / path))

    try:
        fields = json.loads((folder / _MANIFEST).read_bytes())
        for name in ("program", "host_compiler_path", "host_libraries"):
            fields[name] = fields[name] and absolute(fields[name])
        fields["folders"] = tuple(map(absolute, fields["folders"]))
        toolkit = Toolkit(**fields | {"archs": tuple(fields["archs"]), "libraries": frozenset(fields["libraries"])})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if toolkit.image:
        return toolkit
    return toolkit if all(path.exists() for path in (toolkit.program, toolkit.host_compiler_path) if path) else None


def save(toolkit: Toolkit, folder: Path) -> None:
    """Paths inside the cache are kept relative to `folder`, so that it can be renamed and the cache moved."""

    def plain(value: object) -> object:
        if isinstance(value, Path):
            return os.path.relpath(value, folder) if value.is_relative_to(cache_folder()) else str(value)
        if isinstance(value, frozenset):
            return sorted(value)
        return [plain(item) for item in value] if isinstance(value, tuple) else value

    fields = {name: plain(value) for name, value in dataclasses.asdict(toolkit).items() if name != "newer_gcc"}
    write_json(folder / _MANIFEST, fields)


def ensure(folder: Path, fill: Callable[[Path], None], is_whole: Callable[[Path], object] = Path.exists) -> None:
    """Have `fill` make the folder, unless it is whole and undamaged. Others who want it wait, and then find it."""
    if _is_foreign(folder):
        raise WorkError(
            f"{folder} was not made by ptxwatch, which needs that name. "
            "Move it, or set PTXWATCH_CACHE to another folder."
        )
    if is_sound(folder, is_whole):
        return
    if unusable := set(str(folder)) & set(_BREAKS_NVCC):
        raise InputError(
            f"nvcc cannot run from {cache_folder()}, as the path has {min(unusable)!r} in it. "
            "Set PTXWATCH_CACHE to another folder."
        )
    with _locked(folder) as draft:
        if is_sound(folder, is_whole):
            return
        if folder.exists():
            damage = inventory.damage(folder) if inventory.exists(folder) else None
            warn("%s is damaged%s. Getting it again.", folder, f" ({damage})" if damage else "")
        draft.mkdir()
        fill(draft)
        inventory.take(draft)
        _flush(draft)
        # Only now, so that a folder which cannot be fetched again can still be mended by hand.
        if folder.exists():
            folder.rename(draft / _REPLACED)
        draft.rename(folder)
        _delete(folder / _REPLACED)
        if damage := inventory.damage(folder):
            raise WorkError(f"{folder} was damaged as it was written: {damage}")


def is_sound(folder: Path, is_whole: Callable[[Path], object]) -> bool:
    return bool(is_whole(folder)) and not inventory.damage(folder)


def is_ours(folder: Path) -> bool:
    """Whether an install made it. The cache may share its place with a user's own `shared/` and `toolkits/`."""
    marks = [folder / name for name in (inventory.INVENTORY, *inventory.MANIFESTS)]
    return any(os.path.exists(mark) for mark in (*marks, _lock_of(folder)))  # noqa: PTH110 - it may be closed to us.


def remove(folder: Path) -> None:
    if folder.exists() and is_ours(folder):
        with _locked(folder) as draft:
            if folder.exists():
                folder.rename(draft)
                _delete(draft)


def disk_usage(folder: Path) -> int:
    """Of its files, some of which another process may be removing."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).lstat().st_size
    return size


def _flush(draft: Path) -> None:
    """Or a power cut could leave the new name on files that are not written yet."""
    for path in draft.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())


def _is_foreign(folder: Path) -> bool:
    return folder.exists() and not is_ours(folder) and any(folder.iterdir())


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.lock")


def _delete(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    """Yields the draft's path, free of whatever a killed process left there."""
    from filelock import FileLock

    draft = folder.with_name(f".{folder.name}.draft")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_lock_of(folder)):
            shutil.rmtree(draft, ignore_errors=True)
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise WorkError(
            f"could not write to {cache_folder()}: {error.strerror or error}. "
            "Make room there, or set PTXWATCH_CACHE to another folder."
        ) from error
