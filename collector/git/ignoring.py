"""Keeps a file of ours out of the user's commits."""

from pathlib import Path

from ...common.errors import WorkError
from .repository import git, repository_of


def ignore_in_git(folder: Path, name: str) -> bool:
    """Adds `name*` to the folder's .gitignore. False if git ignores it already, or the folder is in no repository."""
    if repository_of(folder) is None or git(folder, "check-ignore", "--no-index", name, fine=(0, 1)):
        return False
    try:
        with (folder / ".gitignore").open("a+b") as file:
            file.seek(0)
            line_is_open = file.read()[-1:] not in (b"", b"\n")
            if line_is_open:
                file.write(b"\n")
            file.write(f"{name}*\n".encode())
    except OSError as error:
        raise WorkError(f"cannot write {folder / '.gitignore'}: {error.strerror}") from None
    return True
