"""The zip: checked before any work, free of this machine's metadata, and written whole or not at all."""

import hashlib
import json
import os
import stat
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from ...common.atomic_write import draft_beside, replacing
from ...common.errors import InputError, WorkError

Files = dict[str, bytes]
"""By path in the bundle. A path that ends in a slash is a folder."""

# One time for all: it tells nothing, and gcc's `#pragma once` takes two copies of a header for one only then.
_TIME = (2020, 1, 1, 0, 0, 0)
_UNIX = 3


def check_destination(path: Path) -> None:
    """Only a zip is ever replaced, so that a slip of the hand cannot cost a source file or the database."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the file to write, as in {path / 'bug.zip'}")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and not (path.is_file() and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path))):
            raise InputError(f"{path} is there already and is not a zip, so it is not replaced")
        if len(os.fsencode(path.name)) > os.pathconf(path.parent, "PC_NAME_MAX"):
            raise InputError(f"cannot write {path}: its name is too long")
        draft = draft_beside(path.resolve())
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def with_manifest(files: Files, facts: Mapping[str, Any]) -> Files:
    listed = [
        {"path": name, "bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        for name, content in sorted(files.items())
        if not name.endswith("/")
    ]
    manifest = as_json({**facts, "files": listed})
    sums = [(each["sha256"], each["path"]) for each in listed]
    sums.append((hashlib.sha256(manifest).hexdigest(), "MANIFEST.json"))
    text = "".join(f"{digest}  {name}\n" for digest, name in sums)
    return files | {"MANIFEST.json": manifest, "SHA256SUMS": text.encode()}


def as_json(data: Any) -> bytes:
    return (json.dumps(data, indent=2) + "\n").encode()


def write_zip(files: Files, path: Path) -> None:
    try:
        with replacing(path) as file:
            _pack(files, file)
    except OSError as error:
        raise WorkError(f"cannot write {path}: {error.strerror}") from error


def unpack(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            place = Path(archive.extract(member, folder))
            place.chmod(stat.S_IMODE(member.external_attr >> 16))
            os.utime(place, (10**9, 10**9))


def _pack(files: Files, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name, _TIME)
            mode = stat.S_IFDIR | 0o755 if member.is_dir() else stat.S_IFREG | (0o755 if name == "repro.sh" else 0o644)
            member.create_system, member.external_attr = _UNIX, mode << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
