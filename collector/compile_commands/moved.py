"""Finds the files of a compile database that was written in another place or on another machine."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ...common.notices import warn

Relocate = Callable[[Path], Path]

_LEVELS_ABOVE = 3
_SAMPLE = 20


def relocation(database: Path, project_folder: Path, directories: Sequence[Path], files: Sequence[Path]) -> Relocate:
    """A copied checkout's database names the original's files, which may still exist. The copy's are meant."""
    home, built_in = database.resolve().parent, Path(os.path.commonpath(directories))
    sample = files[:: max(1, len(files) // _SAMPLE)]
    present = sum(file.is_file() for file in sample)
    if present and built_in.resolve().is_relative_to(home):
        return _moved({})
    best, most = {}, max(present - 1, 0)
    for moves in _candidates(home, project_folder, built_in, sample):
        if (count := sum(file.is_file() for file in map(_moved(moves), sample))) > most:
            best, most = moves, count
    moves = {old: new for old, new in best.items() if old.resolve() != new.resolve()}
    for old, new in list(moves.items())[-1:]:
        warn(f"{database.name} was written for {old}. Reading that as {new}.")
    return _moved(moves)


def _candidates(home: Path, project_folder: Path, built_in: Path, files: Sequence[Path]) -> Iterator[dict[Path, Path]]:
    """Nearest to the database first."""
    olds = dict.fromkeys(parent for file in files for parent in reversed(file.parents[:-1]))
    for new in dict.fromkeys([home, *home.parents[:_LEVELS_ABOVE], project_folder]):
        for old in olds:
            # The build folder may have another name now, or have lain outside the sources.
            is_lost = not _moved({old: new})(built_in).is_dir() and not old.is_relative_to(built_in)
            yield {built_in: home, old: new} if is_lost else {old: new}


def _moved(moves: dict[Path, Path]) -> Relocate:
    def relocate(path: Path) -> Path:
        return next((new / path.relative_to(old) for old, new in moves.items() if path.is_relative_to(old)), path)

    return relocate
