"""The project's cases as another commit has them."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ...collector.cases import Case, gather_cases
from ...collector.git.commit_copy import Copy
from ...collector.sources.flags import WITH_PATH, Flag
from ...collector.sources.includes import IncludeScanner
from ...collector.sources.revision import freeze
from ...common.errors import InputError
from ...config.libraries import to_fetch
from ...config.project import Project, load_project
from ...db.commits import Commit
from .sides import Frozen, label_of


@contextmanager
def cases_at(commit: Commit, top: Path, config: Path, only: Collection[str] | None) -> Iterator[list[Frozen]]:
    """As the commit's own configuration describes them, or the present one if it has none.

    The commit's files stay until the block ends, as a compiler may ask for more of them.
    """
    with tempfile.TemporaryDirectory() as scratch:
        copy = Copy(top, Path(scratch).resolve())
        copy.write(commit)
        scanner = IncludeScanner(copy.place_of)
        try:
            moved = [_in_copy(case, copy) for case in _gathered(copy, config) if not only or label_of(case) in only]
            found = [(c, freeze(c.sources, c.root, c.separate, scanner, to_fetch(c.needs))) for c in moved if c.sources]
        except InputError as error:
            raise InputError(f"at commit {commit.hash[:12]}: {str(error).replace(str(copy.scratch), '')}") from None
        yield found


def _gathered(copy: Copy, config: Path) -> Iterator[Case]:
    folder = copy.place_of(config.parent)
    described = (folder / config.name).is_file()
    source = folder / config.name if described else config
    project, _ = load_project(source)
    if b".." in source.read_bytes():
        copy.link_neighbours()
    for name in project.cases:
        try:
            yield from gather_cases(project, folder, names=[name])
        except InputError:
            # The present configuration may well name files that came later.
            if described:
                raise
    if database := project.compile_commands:
        path = folder / database.path
        committed = path.is_file() and path.resolve().is_relative_to(copy.scratch)
        yield from gather_cases(
            Project(compile_commands=database, corpus=False), folder if committed else config.parent
        )


def _in_copy(case: Case, copy: Copy) -> Case:
    """An absolute path into the user's tree would compare the present sources with themselves."""

    def moved(flag: Flag) -> Flag:
        if flag.name in WITH_PATH and flag.value and flag.value.startswith("/"):
            return Flag(flag.name, str(copy.place_of(Path(flag.value))))
        return flag

    sources = tuple(
        replace(source, path=copy.place_of(source.path), flags=tuple(map(moved, source.flags)))
        for source in case.sources
        if copy.place_of(source.path).is_file()
    )
    return replace(case, root=copy.place_of(case.root), sources=sources)
