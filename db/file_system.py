"""Keeps a database off network file systems. Its log needs memory that all its users share, which they cannot give."""

import os
from pathlib import Path

from ..common.errors import InputError

MOUNTS = Path("/proc/self/mountinfo")

_NETWORK_TYPES = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "lustre", "gpfs", "beegfs", "panfs", "wekafs", "ceph"),
    *("ceph-fuse", "glusterfs", "daos", "sshfs", "s3fs", "gcsfuse", "rclone", "juicefs"),
}


def require_local(path: Path) -> None:
    folder = path.resolve().parent
    if folder.is_dir() and MOUNTS.exists() and (kind := _type_of(folder)) in _NETWORK_TYPES:
        raise InputError(
            f"{path} is on a network file system ({kind}), where SQLite can corrupt it. Name a file on a local disk "
            "with --db or PTXWATCH_DB. `ptxwatch merge THIS.db --db LOCAL.db` copies a database there."
        )


def _type_of(folder: Path) -> str | None:
    device = folder.stat().st_dev
    # 36 35 0:52 / /home rw,relatime shared:1 - nfs4 server:/home rw,vers=4.2
    for line in os.fsdecode(MOUNTS.read_bytes()).split("\n"):
        mount, _, source = line.partition(" - ")
        if source and mount.split(" ")[2] == f"{os.major(device)}:{os.minor(device)}":
            return source.split(" ")[0].removeprefix("fuse.")
    return None
