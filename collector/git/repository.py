"""Asks git about a repository. Only plumbing that reads: no index is refreshed, and no hook or filter runs."""

import hashlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from ...common.errors import WorkError
from ...db.commits import Commit

_LONGEST_SUBJECT = 200
_SHA1_DIGITS = 40
# A hook is given these, and they would point every call at the hook's own repository.
_OF_THE_CALLER = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
)


class GitObject(NamedTuple):
    id: str
    kind: str
    content: bytes


class TreeEntry(NamedTuple):
    mode: bytes
    id: str
    path: str


def repository_of(folder: Path) -> Path | None:
    """The top of the innermost work tree. In a worktree or a submodule, `.git` is a file."""
    return next((place for place in (folder, *folder.parents) if os.path.lexists(place / ".git")), None)


def git(top: Path, *arguments: str, stdin: bytes = b"", fine: Sequence[int] = (0,)) -> bytes:
    """Raises WorkError with git's own words."""
    try:
        done = subprocess.run(["git", *arguments], cwd=top, env=_environment(), input=stdin, capture_output=True)
    except OSError as error:
        raise WorkError(f"cannot run git: {error.strerror}") from None
    if done.returncode not in fine:
        raise _failure(top, done.stderr)
    return done.stdout


def read_objects(top: Path, names: Sequence[str]) -> Iterator[GitObject | None]:
    """One call, one object in memory at a time. None for a name that the repository does not have."""
    with TemporaryFile() as questions, TemporaryFile() as complaints:
        questions.writelines(os.fsencode(name.replace("\n", "\N{REPLACEMENT CHARACTER}")) + b"\n" for name in names)
        questions.seek(0)
        streams = {"stdin": questions, "stdout": subprocess.PIPE, "stderr": complaints}
        try:
            process = subprocess.Popen(["git", "cat-file", "--batch"], cwd=top, env=_environment(), **streams)
        except OSError as error:
            raise WorkError(f"cannot run git: {error.strerror}") from None
        with process:
            answers = process.stdout
            assert answers
            for _ in names:
                # 3b18e512dba79e4c8300dd08aeb37f8e728b8dad blob 12        HEAD:new.cu missing
                header = answers.readline().split()
                if not header:
                    process.wait()
                    complaints.seek(0)
                    raise _failure(top, complaints.read())
                if header[-1].isdigit():
                    yield GitObject(header[0].decode(), header[1].decode(), answers.read(int(header[2]) + 1)[:-1])
                else:
                    yield None


def tree_of(top: Path, commit: str) -> Iterator[TreeEntry]:
    """Its files, links and submodules."""
    # 100644 blob 3b18e512dba79e4c8300dd08aeb37f8e728b8dad<tab>src/k.cu
    for line in git(top, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
        about, _, path = line.partition(b"\t")
        mode, _, id_ = about.split()
        yield TreeEntry(mode, id_.decode(), os.fsdecode(path))


def is_id_of(id_: str, content: bytes) -> bool:
    algorithm = "sha1" if len(id_) == _SHA1_DIGITS else "sha256"
    return id_ == hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def commit_of(stored: GitObject) -> Commit:
    head, _, message = stored.content.decode(errors="replace").partition("\n\n")
    fields = {line.partition(" ")[0]: line for line in head.split("\n")}
    subject = " ".join(message.strip().partition("\n\n")[0].split())[:_LONGEST_SUBJECT]
    return Commit(stored.id, _time(fields.get("committer", "")), _time(fields.get("author", "")), subject)


def submodule_commit(tree: GitObject, name: str) -> str | None:
    """The commit that a tree pins its entry `name` to, if that is a submodule."""
    _, entry, rest = tree.content.partition(b"160000 " + os.fsencode(name) + b"\0")
    return rest[: len(tree.id) // 2].hex() if entry else None


def _time(signature: str) -> str:
    # author A Name <address> 1767139200 +0100
    try:
        moment = datetime.fromtimestamp(int(signature.split()[-2]), UTC)
    except (IndexError, ValueError, OverflowError, OSError):
        moment = datetime.fromtimestamp(0, UTC)
    return moment.isoformat()


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _OF_THE_CALLER}
    return kept | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}


def _failure(top: Path, complaint: bytes) -> WorkError:
    return WorkError(f"git cannot read {top}: {' '.join(complaint.decode(errors='replace').split())[:400]}")
