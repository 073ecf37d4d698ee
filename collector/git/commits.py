"""Finds the git commit of each case's files, and whether they differ from it.

The bytes that were frozen are compared with the commit's own, so an edit during the run cannot blur the answer.
"""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from ...common.errors import WorkError
from ...common.paths import below, is_inside
from ...db.commits import Checkout, Commit
from ..cases import CORPUS, Case
from ..sources.revision import Revision
from .repository import commit_of, git, is_id_of, read_objects, repository_of, submodule_commit, tree_of

Files = Mapping[Path, bytes]


def checkouts_of(cases: Sequence[tuple[Case, Revision]]) -> list[Checkout | None]:
    """None for the corpus, for files that git ignores or has no repository for, and without git."""
    real_folder, top_of = cache(Path.resolve), cache(repository_of)

    @cache
    def real(path: Path) -> Path:
        return path.resolve() if path.is_symlink() else real_folder(path.parent) / path.name

    by_repository: dict[Path, dict[int, Files]] = defaultdict(dict)
    for index, (case, revision) in enumerate(cases):
        if is_inside(real_folder(case.root), real_folder(CORPUS)):
            continue
        folders = [real(source.path).parent for source in case.sources]
        if top := top_of(Path(os.path.commonpath(folders)) if folders[1:] else folders[0]) or top_of(folders[0]):
            files = {real(path): revision.content_at(place) for place, path in revision.origins.items()}
            by_repository[top][index] = {path: content for path, content in files.items() if is_inside(path, top)}
    found: list[Checkout | None] = [None] * len(cases)
    for top, members in by_repository.items():
        everything = {path: content for files in members.values() for path, content in files.items()}
        try:
            commit, same = _compare(top, "HEAD", everything)
            unknown = [path for path in everything if path not in same]
            same |= dict.fromkeys(_not_ignored(top, unknown) if commit else (), False)
        except WorkError:
            continue
        for index, files in members.items():
            if commit and (verdicts := [same[path] for path in files if path in same]):
                found[index] = Checkout(commit, dirty=not all(verdicts))
    return found


def _compare(top: Path, name: str, files: Files) -> tuple[Commit | None, dict[Path, bool]]:
    """The commit, and for each file that it has, whether that is the same. A submodule is asked in turn."""
    own: list[Path] = []
    nested: dict[Path, dict[Path, bytes]] = defaultdict(dict)

    @cache
    def outermost_below_top(folder: Path) -> Path | None:
        inner = repository_of(folder)
        return None if inner in (None, top) else outermost_below_top(inner.parent) or inner

    for path, content in files.items():
        if inner := outermost_below_top(path.parent):
            nested[inner][path] = content
        else:
            own.append(path)
    (head,) = read_objects(top, [name])
    if head is None:
        return None, {}
    # Most files are told by their ids. Only the others are read, which is slow.
    ids = {entry.path: entry.id for entry in tree_of(top, head.id)}
    same = {path: True for path in own if is_id_of(ids.get(below(path, top) or "", ""), files[path])}
    own = [path for path in own if path not in same]
    paths = [*own, *(inner.parent for inner in nested)]
    objects = list(read_objects(top, [f"{head.id}:{below(path, top)}" for path in paths])) if paths else []
    # A checkout may have turned line ends into CRLF.
    same |= {
        path: stored.content.replace(b"\r\n", b"\n") == files[path].replace(b"\r\n", b"\n")
        for path, stored in zip(own, objects, strict=False)
        if stored
    }
    for (inner, inner_files), tree in zip(nested.items(), objects[len(own) :], strict=True):
        if pinned := tree and submodule_commit(tree, inner.name):
            same |= dict.fromkeys(inner_files, False) | _compare(inner, pinned, inner_files)[1]
    return commit_of(head), same


def _not_ignored(top: Path, paths: Sequence[Path]) -> list[Path]:
    """A generated header is in no commit, and does not make every one of them look edited."""
    if not paths:
        return []
    names = {b"./" + os.fsencode(path.relative_to(top)): path for path in paths}
    answer = git(top, "check-ignore", "--no-index", "-z", "--stdin", stdin=b"\0".join(names), fine=(0, 1))
    ignored = set(answer.split(b"\0"))
    return [path for name, path in names.items() if name not in ignored]
