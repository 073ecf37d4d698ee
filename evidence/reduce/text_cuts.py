"""Cuts that need no syntax tree: modules, headers, comments and preprocessor lines."""

import posixpath
import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from ..rebuild.edits import Edit, Files
from ..syntax.lexing import BOM, Directive, comments, conditionals, directives, without_comments
from ..syntax.source import Live
from .cuts import Cut, halvings, joined

_PRAGMA_ONCE = re.compile(rb"^[ \t]*#[ \t]*pragma[ \t]+once[ \t]*\r?\n", re.MULTILINE)


def module_cuts(files: Files, modules: Collection[str], needed: str | None) -> Iterator[Cut]:
    return halvings([Cut(drops=frozenset([name])) for name in modules if name in files and name != needed])


def unused_header_cuts(files: Files, modules: Collection[str]) -> Iterator[Cut]:
    used, unused = [name for name in files if name in modules], [name for name in files if name not in modules]
    for user in used:
        named = [name for name in unused if posixpath.basename(name).encode() in files[user]]
        used += named
        unused = [name for name in unused if name not in named]
    return halvings([Cut(drops=frozenset([name])) for name in unused])


def comment_cuts(files: Files) -> Iterator[Cut]:
    """Comments would soon speak of code that is gone."""

    def removal(name: str, start: int, end: int) -> Edit:
        between_words = re.fullmatch(rb"\w\w", files[name][start - 1 : start] + files[name][end : end + 1])
        return Edit(file=name, start=start, end=end, text=b" " if between_words else b"")

    each_file = [Cut(tuple(removal(name, *span) for span in comments(content))) for name, content in files.items()]
    return halvings([cut for cut in each_file if cut.edits])


def settled_cuts(files: Files, live: Live) -> Iterator[Cut]:
    """Files that neither compiler reads, and each #if that both take the same way."""
    cuts = [Cut(drops=frozenset([name])) for name in files if name not in live]
    guards = []
    for name in live:
        found = directives(without_comments(files[name]))
        for conditional in conditionals(found):
            taken = [branch for branch in conditional[:-1] if branch.start in live[name]]
            is_guard = taken and (conditional[0], conditional[-1]) == (found[0], found[-1])
            if len(taken) < 2:
                (guards if is_guard else cuts).append(_keeping(name, conditional, next(iter(taken), None)))
    yield from halvings(cuts)
    yield from halvings(guards)


def directive_cuts(files: Files) -> Iterator[Cut]:
    for name, content in files.items():
        found = directives(without_comments(content))
        for conditional in conditionals(found):
            yield from (_keeping(name, conditional, branch) for branch in (None, *conditional[:-1]))
        lines = [
            each for each in found if each.name in (b"include", b"pragma", b"undef", b"error", b"warning", b"line")
        ]
        yield from halvings([Cut.of(name, (each.start, each.end)) for each in lines])


def merging_cuts(files: Files, modules: Collection[str]) -> Iterator[Cut]:
    """A header's text in place of the one line that includes it, as a single file is easiest to pass on."""
    includes = [
        (name, each, posixpath.basename(each.argument.strip(b'"<>').decode(errors="replace")))
        for name, content in files.items()
        for each in directives(without_comments(content))
        if each.name == b"include"
    ]
    for header, content in files.items():
        users = [(name, each) for name, each, included in includes if included == posixpath.basename(header)]
        if users and header not in modules:
            (name, first), *rest = users
            text = _PRAGMA_ONCE.sub(b"", content.removeprefix(BOM)).strip()
            merge = Cut((Edit(file=name, start=first.start, end=first.end, text=text),), frozenset([header]))
            yield joined([merge, *(Cut.of(name, (each.start, each.end)) for name, each in rest)])


def _keeping(name: str, conditional: list[Directive], branch: Directive | None) -> Cut:
    start, end = conditional[0].start, conditional[-1].line_end
    if branch is None:
        return Cut.of(name, (start, end))
    return Cut.of(name, (start, branch.line_end), (dict(pairwise(conditional))[branch].start, end))
