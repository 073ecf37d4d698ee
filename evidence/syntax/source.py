"""Parses a case's files.

The grammar stumbles over a pragma under a brace-less `if`, over macros for specifiers, and over branches of an #if
that do not balance. So it is given a copy in which all of those are spaces.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from ...collector.sources.flags import MACRO, read_flags
from .lexing import blanked, conditionals, directives, without_comments
from .macros import Decoration, Macro, Macros, read_macro

LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")

Live = Mapping[str, Collection[int]]
"""For each file that the compiler read, where the directives stand whose branches it took."""

_CUDA = Language(tree_sitter_cuda.language())


class SyntaxTree:
    """Text with no comments or directives: a file's, or the body of a macro."""

    def __init__(self, text: bytes, macros: Macros, pragmas: Sequence[Decoration] = ()) -> None:
        self.decorations = sorted([*macros.decorations(text), *pragmas])
        self.text = blanked(text, (each[:2] for each in self.decorations))
        self.root = Parser(_CUDA).parse(self.text).root_node

    def of(self, node: Node | None) -> bytes:
        return self.text[node.start_byte : node.end_byte] if node else b""

    def decorations_of(self, node: Node, end: int | None = None) -> list[Decoration]:
        """The decorations just before the node, and those in it up to `end`."""
        start = node.start_byte
        while start and self.text[start - 1 : start].isspace():
            start -= 1
        first, last = (bisect_left(self.decorations, (at,)) for at in (start, end or node.start_byte))
        return self.decorations[first:last]

    def start_of(self, node: Node) -> int:
        return min([node.start_byte, *(each.start for each in self.decorations_of(node))])


class SourceFile:
    def __init__(self, name: str, content: bytes, taken: Collection[int] | None) -> None:
        self.name, self.content = name, content
        plain = without_comments(content)
        skipped = [
            (branch.line_end, following.start)
            for conditional in conditionals(directives(plain))
            for branch, following in pairwise(conditional)
            if taken is not None and branch.start not in taken
        ]
        self.plain = blanked(plain, ((start + 1, end - 1) for start, end in skipped if end - start > 2))
        self.directives = directives(self.plain)
        self.macros = {each: macro for each in self.directives if (macro := read_macro(self.plain, each))}

    def parse(self, macros: Macros) -> SyntaxTree:
        pragmas = [
            Decoration(each.start, each.end, b"#pragma " + each.argument)
            for each in self.directives
            if each.name == b"pragma" and b"unroll" in each.argument
        ]
        return SyntaxTree(blanked(self.plain, ((each.start, each.end) for each in self.directives)), macros, pragmas)

    def line_of(self, position: int) -> int:
        return self.content.count(b"\n", 0, position) + 1


class Program:
    def __init__(self, files: Mapping[str, bytes], flags: Sequence[str] = (), live: Live | None = None) -> None:
        """Without `live`, every file and every branch counts."""
        self.sources = [
            SourceFile(name, content, None if live is None else live[name])
            for name, content in files.items()
            if live is None or name in live
        ]
        given = [(flag.value or "").partition("=") for flag in read_flags(flags) if flag.name == MACRO]
        from_flags = [Macro(name.encode(), False, body.encode() if equals else b"1") for name, equals, body in given]
        self.macros = Macros([*from_flags, *(macro for source in self.sources for macro in source.macros.values())])

    @cached_property
    def parsed(self) -> list[tuple[SourceFile, SyntaxTree]]:
        return [(source, source.parse(self.macros)) for source in self.sources]


def descendants(node: Node, *types: str) -> Iterator[Node]:
    """In the order of the text, beginning with the node itself."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if node.type in types:
            yield node
        waiting += reversed(node.named_children)


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)
