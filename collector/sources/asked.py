"""Adds to a revision the headers that only a compiler could name."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection

from ...db.asked_headers import load_asked_headers, store_asked_headers
from ...db.recipe import Reads, digest
from .flags import WITH_FOLDER, read_flags
from .revision import Revision, Scan


def grown(revision: Revision, reads: Reads) -> Revision:
    """The revision with all that the compile would have read in the tree. Its hash is new only if a file was lacking.

    Raises InputError or WorkError for a file that cannot be frozen.
    """
    scan = revision.scan
    if scan is None:
        return revision
    # In the tree, a folder of the user's comes before the toolkit's, also when it is the toolkit that includes.
    hidden = [
        name for name in reads.toolkit_names for folder in scan.folders if scan.scanner.find(name, folder, folder)
    ]
    names = {*reads.missing, *hidden, *_made_by_macros(revision, scan, reads.own)}
    return with_names(revision, {*(names - scan.names), *hidden, *reads.foreign})


def with_names(revision: Revision, names: Iterable[str]) -> Revision:
    scan = revision.scan
    if scan is None or scan.asked.issuperset(names):
        return revision
    return scan.again(scan.asked.union(names))


def remember(connection: Connection, revision: Revision) -> None:
    """Names that led to no file are kept too, so that the file is noticed when it comes."""
    if revision.scan and revision.scan.asked:
        store_asked_headers(connection, _key(revision.scan.again(frozenset())), revision.scan.asked)


def recalled(connection: Connection, revision: Revision) -> Revision:
    """A fresh revision with the names that compilers have asked for before. They are looked up in today's tree."""
    return with_names(revision, load_asked_headers(connection, _key(revision)))


def _key(revision: Revision) -> str:
    """Sources with the same flags and preprocessor lines ask for the same names."""
    assert revision.scan
    return digest([vars(unit) for unit in revision.recipe.units], [f.directives_hash for f in revision.scan.files])[:32]


def _made_by_macros(revision: Revision, scan: Scan, read: Iterable[str]) -> Iterator[str]:
    """The names that can have led to a file of the copy which no written name led to. The tree may have another."""
    if not scan.askers:
        return
    recipe, read = revision.recipe, list(read)
    flags = [flag for unit in recipe.units for flag in read_flags(unit.flags)]
    folders = {flag.value or "" for flag in flags if flag.name in WITH_FOLDER}
    paths = [*read, *(unit.source for unit in recipe.units)]
    of_askers = folders | {posixpath.dirname(path) for path in paths if recipe.place_of(path) in scan.askers}
    files_in = Counter(map(posixpath.dirname, paths))
    for path in read:
        parts = path.split("/")
        names = {"/".join(parts[:count]): "/".join(parts[count:]) for count in range(len(parts))}
        others_in = {folder: files_in[folder] - (folder == posixpath.dirname(path)) for folder in names}
        if not any(name in scan.names for folder, name in names.items() if folder in folders or others_in[folder]):
            yield from (name for folder, name in names.items() if folder in of_askers)
