"""Cuts along the syntax tree. They take things out and rename nothing, so what is left reads as the user wrote it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from ..syntax.definitions import declared_names, definitions, end_of, reach
from ..syntax.lexing import Span, line_start, words
from ..syntax.source import LOOPS, Program, SourceFile, SyntaxTree, descendants
from .cuts import Cut, halvings

_BLOCKS = ("compound_statement", "case_statement")
_SHORTEST_RUN = 4
_OPERATORS = (b"+", b"-", b"*", b"/", b"&&", b"||", b"|", b"^", b"&")


def unreachable_cuts(program: Program, kernel: str | None) -> Iterator[Cut]:
    """`kernel` is its full name. Without one, every kernel is a root."""
    found = definitions(program)
    kernels = {name for each in found if each.is_marked(b"__global__") for name in each.names}
    roots = words(kernel.encode()) if kernel else kernels
    own = roots & kernels
    if kernel is None or "<" in kernel:
        # A template is there only while something instantiates it.
        users = [each for each in found if each.mentions & own and not each.names & own]
        roots |= {name for each in users for name in each.names | each.mentions}
    roots |= {name for each in found if not each.names and each.mentions & own for name in each.mentions}
    conditions = [each for source in program.sources for each in source.directives if b"if" in each.name]
    roots |= {name for each in conditions for name in words(each.argument)}
    reached = set(reach(found, roots))
    unused = [each for each in found if each.names and each not in reached]
    return halvings([Cut.of(each.source.name, (each.start, each.end)) for each in unused])


def removal_cuts(program: Program) -> Iterator[Cut]:
    """Definitions, members and statements, alone and in runs."""
    found = definitions(program)
    counts = Counter(name for each in found for name in each.names)
    whole = [
        Cut.of(
            each.source.name,
            (each.start, each.end),
            defines=(name for name in each.names if counts[name] == 1 and each.implied_by is None),
        )
        for each in found
    ]
    yield from whole
    yield from halvings(whole, _SHORTEST_RUN)
    for source, code in program.parsed:
        for block in descendants(code.root, *_BLOCKS):
            statements = [each for each in block.named_children if each != block.child_by_field_name("value")]
            cuts = [Cut.of(source.name, *_with_its_users(code, each)) for each in statements]
            yield from reversed(cuts)
            yield from halvings(cuts, _SHORTEST_RUN)
        for members in descendants(code.root, "field_declaration_list"):
            for member in members.named_children:
                if member.type not in ("function_definition", "access_specifier"):
                    yield Cut.of(source.name, (code.start_of(member), end_of(code, member)))
        for scope in descendants(code.root, "namespace_definition", "linkage_specification"):
            yield Cut.of(source.name, (scope.start_byte, scope.end_byte))


def unwrapping_cuts(program: Program) -> Iterator[Cut]:
    """A body in place of its loop, `if` or namespace, and an `if` without its `else`."""
    for source, code in program.parsed:
        for node in descendants(code.root, *LOOPS, "if_statement", "namespace_definition", "compound_statement"):
            if node.type == "compound_statement":
                bodies = [node] if node.parent and node.parent.type == node.type else []
            else:
                bodies = [node.child_by_field_name("body") or node.child_by_field_name("consequence")]
            if otherwise := node.child_by_field_name("alternative"):
                yield Cut.of(source.name, (otherwise.start_byte, otherwise.end_byte))
                bodies += otherwise.named_children[-1:]
            for body in filter(None, bodies):
                yield Cut.of(source.name, *_around(source, code, node, body))


def detail_cuts(program: Program) -> Iterator[Cut]:
    """One name of several in a declaration or an enum, and one operand of two."""
    for source, code in program.parsed:
        for node in descendants(code.root, "declaration", "field_declaration", "enumerator_list"):
            items = node.named_children if node.type == "enumerator_list" else node.children_by_field_name("declarator")
            if len(items) > 1:
                yield from (Cut.of(source.name, _item(items, index)) for index in range(len(items)))
        yield from _expression_cuts(source, code)


def _expression_cuts(source: SourceFile, code: SyntaxTree) -> Iterator[Cut]:
    for node in descendants(code.root, "binary_expression", "conditional_expression"):
        if node.type == "conditional_expression":
            parts = [node.child_by_field_name(field) for field in ("consequence", "alternative")]
        elif code.of(node.child_by_field_name("operator")) in _OPERATORS:
            parts = [node.child_by_field_name(field) for field in ("left", "right")]
        else:
            continue
        for part in filter(None, parts):
            spans = (node.start_byte, part.start_byte), (part.end_byte, node.end_byte)
            yield Cut.of(source.name, *(span for span in spans if span[0] < span[1]))


def _with_its_users(code: SyntaxTree, statement: Node) -> list[Span]:
    """A declaration cannot go alone: the statements that use its names go with it."""
    spans = [(code.start_of(statement), end_of(code, statement))]
    names = set(declared_names(code, statement)) if statement.type == "declaration" else set()
    waiting = [] if not names or not statement.parent else statement.parent.named_children
    waiting = [node for node in reversed(waiting) if node.start_byte >= statement.end_byte]
    while waiting:
        node = waiting.pop()
        if not names & words(code.of(node)):
            continue
        body = node if node.type in _BLOCKS else node.child_by_field_name("body")
        body = body or node.child_by_field_name("consequence")
        outside = body and code.text[node.start_byte : body.start_byte] + code.text[body.end_byte : node.end_byte]
        if body and body.type in _BLOCKS and not names & words(outside or b""):
            waiting += reversed(body.named_children)
        else:
            spans.append((code.start_of(node), end_of(code, node)))
            if node.type == "declaration":
                names |= declared_names(code, node)
    return spans


def _around(source: SourceFile, code: SyntaxTree, outer: Node, body: Node) -> list[Span]:
    """All of `outer` that is not inside `body`, and the body's extra indentation."""
    braces = body.type in ("compound_statement", "declaration_list")
    start, end = (body.start_byte + 1, body.end_byte - 1) if braces else (body.start_byte, body.end_byte)
    spans = [(code.start_of(outer), start), (end, outer.end_byte)]
    if braces:
        margin = outer.start_byte - line_start(source.content, outer.start_byte)
        indents = list(re.compile(rb"(?<=\n)[ \t]*(?=[^\s#])").finditer(source.content, start, end))
        inner = min((len(indent[0]) for indent in indents), default=0)
        spans += [(indent.start() + margin, indent.start() + inner) for indent in indents]
    return [span for span in spans if span[0] < span[1]]


def _item(items: Sequence[Node], index: int) -> Span:
    """The span of one item, with one of the commas beside it."""
    if index + 1 < len(items):
        return items[index].start_byte, items[index + 1].start_byte
    return items[index - 1].end_byte, items[index].end_byte
