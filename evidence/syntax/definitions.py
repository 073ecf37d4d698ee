"""What a program defines, and what a kernel can reach of it. It goes by names, so it errs towards reaching more."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from .lexing import blanked, words
from .macros import Decoration, Macro
from .source import Program, SourceFile, SyntaxTree, descendants

_NAMES = ("identifier", "field_identifier", "type_identifier", "operator_name", "destructor_name", "operator_cast")
_CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_SCOPES = ("namespace_definition", "linkage_specification", "declaration_list")
_CALLED_WITHOUT_A_NAME = (b"operator", b"~", b"begin", b"end")


@dataclass(frozen=True, eq=False)
class Definition:
    source: SourceFile
    code: SyntaxTree
    start: int
    end: int
    names: frozenset[bytes]
    mentions: frozenset[bytes]
    node: Node | None = None
    """Inside any `template <...>`. None for a macro."""
    macro: Macro | None = None
    implied_by: bytes | None = None
    """For an operator or the like: the class whose use may call it, or nothing at all for one outside a class."""

    @property
    def body(self) -> Node | None:
        """If it is a function."""
        is_function = self.node and self.node.type == "function_definition"
        return self.node.child_by_field_name("body") if self.node and is_function else None

    @property
    def label(self) -> str:
        return b", ".join(sorted(self.names)).decode(errors="replace")

    @property
    def marks(self) -> list[Decoration]:
        if self.node is None:
            return []
        return self.code.decorations_of(self.node, self.body.start_byte if self.body else self.node.end_byte)

    def is_marked(self, specifier: bytes) -> bool:
        return any(specifier in mark.meaning for mark in self.marks)


def definitions(program: Program) -> list[Definition]:
    found = []
    for source, code in program.parsed:
        for directive, macro in source.macros.items():
            names, mentions = frozenset([macro.name]), frozenset(words(macro.body))
            found.append(Definition(source, code, directive.start, directive.end, names, mentions, macro=macro))
        found += _in_scope(source, code, code.root, b"")
    return found


def reach(found: Sequence[Definition], roots: Iterable[bytes]) -> list[Definition]:
    """Nearest first."""
    by_name: defaultdict[bytes, list[Definition]] = defaultdict(list)
    for definition in found:
        for name in (*definition.names, *(() if definition.implied_by is None else [definition.implied_by])):
            by_name[name].append(definition)
    reached: dict[Definition, None] = {}
    waiting = deque([*sorted(roots), b""])
    while waiting:
        for definition in by_name.pop(waiting.popleft(), ()):
            if definition not in reached:
                reached[definition] = None
                waiting += sorted(definition.mentions)
    return list(reached)


def declared_names(code: SyntaxTree, node: Node) -> frozenset[bytes]:
    named = [_name(declarator) for declarator in node.children_by_field_name("declarator")]
    for holder in (node, node.child_by_field_name("type")):
        if holder and (holder.child_by_field_name("body") or holder.type == "alias_declaration"):
            named.append(_name(holder.child_by_field_name("name")))
            if holder.type == "enum_specifier":
                named += [each.child_by_field_name("name") for each in descendants(holder, "enumerator")]
    return frozenset(code.of(name) for name in named if name)


def end_of(code: SyntaxTree, node: Node) -> int:
    """Where a node ends, with the semicolon after a class, which the grammar leaves outside it."""
    after = node.next_sibling
    return after.end_byte if after and code.of(after) == b";" else node.end_byte


def _name(node: Node | None) -> Node | None:
    while node and node.type not in _NAMES:
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or next(iter(node.named_children), None)
    return node


def _in_scope(source: SourceFile, code: SyntaxTree, scope: Node, owner: bytes) -> Iterator[Definition]:
    for outer in scope.named_children:
        node = outer
        while node.type in ("template_declaration", "linkage_specification") and node.named_children:
            node = node.named_children[-1]
        if node.type in (*_SCOPES, "ERROR"):
            yield from _in_scope(source, code, node.child_by_field_name("body") or node, owner)
            continue
        names, members = declared_names(code, node), []
        kind = node if node.type in _CLASSES else node.child_by_field_name("type")
        if kind and kind.type in _CLASSES and (body := kind.child_by_field_name("body")):
            members = list(_in_scope(source, code, body, code.of(_name(kind.child_by_field_name("name")))))
        if scope.type == "field_declaration_list" and node.type != "function_definition":
            yield from members
            continue
        start, end = code.start_of(outer), end_of(code, outer)
        own = blanked(source.plain[start:end], ((each.start - start, each.end - start) for each in members))
        implied = owner if any(name.startswith(_CALLED_WITHOUT_A_NAME) for name in names) else None
        yield Definition(source, code, start, end, names, frozenset(words(own)), node, implied_by=implied)
        yield from members
