"""Puts a site into a folder that may hold other things, and touches only files that it wrote itself."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from ...common.errors import InputError
from ...common.text import listed

MANIFEST = "ptxwatch-site.json"
_DRAFT = "ptxwatch-site.part"

Hashes = Mapping[str, list[str]]
"""By file, the contents that ptxwatch has given it."""


def check_folder(folder: Path) -> Hashes:
    """What an earlier site left there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the site.")
    path = folder / MANIFEST
    if not _present(path):
        return {}
    try:
        files = json.loads(path.read_bytes())["files"]
        if not path.is_symlink() and all(isinstance(hashes, list) for hashes in files.values()):
            return files
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OSError):
        pass
    raise InputError(f"{path} is not a list of files that ptxwatch wrote. Nothing was changed; name another folder.")


def install(made: Path, folder: Path) -> None:
    """Copies the files under `made`, and removes those of an earlier site that are no longer part of it."""
    old = check_folder(folder)
    new = {path.relative_to(made).as_posix(): [_hash(path)] for path in sorted(made.rglob("*")) if path.is_file()}
    own = {name: found for name in old if (found := _plain_file_hash(folder, name)) and found in old[name]}
    if taken := [name for name in new if name not in own and not _is_free(folder, name)]:
        raise InputError(
            f"{folder} holds {listed(taken, 3)}, which ptxwatch did not write, or which was edited since. "
            "Nothing was changed. Move it away, or name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    # Both contents count as its own until the end, so that publishing can be stopped and repeated.
    _write_manifest(folder, {name: [*old.get(name, ()), *new.get(name, ())] for name in (*own, *new)})
    for name, (wanted,) in new.items():
        if own.get(name) != wanted:
            (folder / name).parent.mkdir(exist_ok=True)
            _replace(folder, name, (made / name).read_bytes())
    for name in own.keys() - new.keys():
        (folder / name).unlink()
    _write_manifest(folder, new)


def _present(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _is_free(folder: Path, name: str) -> bool:
    parents = [folder / parent for parent in PurePosixPath(name).parents[:-1]]
    return not _present(folder / name) and all(not _present(p) or (p.is_dir() and not p.is_symlink()) for p in parents)


def _plain_file_hash(folder: Path, name: str) -> str:
    """Empty unless the name leads to a file inside the folder, through no link."""
    path = folder.resolve() / name
    inside = "\0" not in name and path.resolve() == path and path.is_relative_to(folder.resolve())
    return _hash(path) if inside and path.is_file() else ""


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _replace(folder: Path, name: str, content: bytes) -> None:
    draft = folder / _DRAFT
    draft.unlink(missing_ok=True)
    try:
        draft.write_bytes(content)
        draft.replace(folder / name)
    finally:
        draft.unlink(missing_ok=True)


def _write_manifest(folder: Path, files: Hashes) -> None:
    _replace(folder, MANIFEST, json.dumps({"files": files}, indent=0).encode())
