"""A commit's files in a folder of their own, read from git's objects. The user's tree and index stay as they are.

`git archive` would leave out submodules and whatever is marked export-ignore.
"""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError, WorkError
from ...db.commits import Commit
from .repository import commit_of, git, read_objects, tree_of

_LINK, _SUBMODULE = b"120000", b"160000"
_FETCH = "In a shallow clone, fetch it first, as with `git fetch --depth=1 origin BRANCH`, and name FETCH_HEAD."


def find_commit(top: Path, name: str) -> Commit:
    """`main...` is where HEAD left main, as for `git diff`."""
    (found,) = read_objects(top, [f"{name.removesuffix('...')}^{{commit}}"])
    if found is None:
        raise InputError(f"{top} has no commit {name.removesuffix('...')!r}. {_FETCH}")
    if not name.endswith("..."):
        return commit_of(found)
    if not (base := git(top, "merge-base", found.id, "HEAD", fine=(0, 1)).decode().strip()):
        raise InputError(f"HEAD and {name[:-3]} share no commit here. A shallow clone needs `git fetch --unshallow`.")
    return find_commit(top, base)


@dataclass(frozen=True)
class Copy:
    top: Path
    scratch: Path
    """It stands for `/`, so that a relative path that leaves the repository still has somewhere to lead."""

    @property
    def folder(self) -> Path:
        return self.scratch / self.top.relative_to("/")

    def place_of(self, path: Path) -> Path:
        """Where the copy has a path of the user's tree. Any other path stays."""
        if path.is_relative_to(self.scratch):
            return path
        for spelling in (path, path.resolve()):
            if spelling.is_relative_to(self.top):
                return self.folder / spelling.relative_to(self.top)
        return path

    def write(self, commit: Commit) -> None:
        _write_tree(self.top, commit.hash, self.folder)

    def link_neighbours(self) -> None:
        """Makes what lies beside and above the repository visible from the copy."""
        for inner in (self.top, *self.top.parents[:-1]):
            with contextlib.suppress(OSError):
                for neighbour in inner.parent.iterdir():
                    if neighbour != inner:
                        (self.scratch / neighbour.relative_to("/")).symlink_to(neighbour)


def _write_tree(top: Path, commit: str, folder: Path) -> None:
    files: list[tuple[bytes, str, Path]] = []
    folder.mkdir(parents=True, exist_ok=True)
    for mode, id_, name in tree_of(top, commit):
        path = Path(name)
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"commit {commit[:12]} names a file outside its own folder: {path}")
        if mode != _SUBMODULE:
            files.append((mode, id_, folder / path))
        elif os.path.lexists(top / path / ".git"):
            if not any(list(read_objects(top / path, [id_]))):
                raise WorkError(f"the submodule {top / path} lacks commit {id_}. Fetch it there first.")
            _write_tree(top / path, id_, folder / path)
    # Links come last, and nothing is written through one.
    files.sort(key=lambda file: file[0] == _LINK)
    for (mode, _, path), stored in zip(files, read_objects(top, [id_ for _, id_, _ in files]), strict=True):
        if stored is None:
            raise WorkError(f"this partial clone lacks {path.relative_to(folder)} of commit {commit[:12]}")
        if _make_room(path, folder):
            if mode == _LINK:
                path.symlink_to(os.fsdecode(stored.content))
            else:
                path.write_bytes(stored.content)
    # Generated headers and fetched libraries are in no commit, so both sides get the present ones.
    ignored = git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for name in map(os.fsdecode, ignored.split(b"\0")[:-1]):
        if _make_room(folder / name, folder):
            (folder / name).symlink_to(top / name)


def _make_room(path: Path, folder: Path) -> bool:
    """Whether the path is free, and reached through real folders only."""
    parents = [folder / parent for parent in path.relative_to(folder).parents]
    if os.path.lexists(path) or any(parent.is_symlink() or parent.is_file() for parent in parents):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    return True
