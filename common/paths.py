"""Paths as text. pathlib takes ten times as long, which a project of thousands of files feels."""

from pathlib import Path


def below(path: Path | str, folder: Path | str) -> str | None:
    """The path from `folder`, which is "" for the folder itself. None if it is not in there. Both are absolute."""
    text, start = f"{path}/", f"{str(folder).rstrip('/')}/"
    return text[len(start) :].rstrip("/") if text.startswith(start) else None


def is_inside(path: Path | str, folder: Path | str) -> bool:
    return below(path, folder) is not None
