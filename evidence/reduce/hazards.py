"""Undefined behaviour that a cut can bring in. A compiler may do anything with it, so it would void the report."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from ..syntax.definitions import declared_names
from ..syntax.lexing import words
from ..syntax.source import LOOPS, Program, SyntaxTree, descendants

# k.cu(7): warning #549-D: variable "x" is used before its value is set
_WARNING = re.compile(
    r"warning[^:\n]*: .*?((?:\"\w+\" )?is used before its value is set|missing return statement|should return a value"
    r"|subscript out of range|division by zero|right operand of \"%\" is zero|shift count is|pointer points outside"
    r"|returning (?:pointer|reference) to local|integer operation result is out of range|null reference)"
)
_PARTS = ("subscript_expression", "field_expression", "parenthesized_expression")
_MAY_WRITE = ("argument_list", "pointer_expression", "gnu_asm_output_operand", "cast_expression", "call_expression")
_WAYS_OUT = ("break_statement", "return_statement", "goto_statement")
_CHANGES = ("assignment_expression", "update_expression")


def warned_hazards(log: str) -> Counter[str]:
    return Counter(_WARNING.findall(log))


def silent_hazards(program: Program) -> Counter[str]:
    """Hazards that compilers do not warn of: a variable that nothing fills, and a loop without end."""
    found: Counter[str] = Counter()
    for _, code in program.parsed:
        found.update(f"{name!r} is never set" for name in _never_set(code))
        found.update("endless loop" for loop in descendants(code.root, *LOOPS) if _is_endless(code, loop))
    return found


def _never_set(code: SyntaxTree) -> Iterator[bytes]:
    for declaration in descendants(code.root, "declaration"):
        scope = declaration.parent
        if scope is None or scope.type != "compound_statement":
            continue
        declarators = declaration.children_by_field_name("declarator")
        with_values = [each.child_by_field_name("declarator") for each in declarators if each.type == "init_declarator"]
        bare = declared_names(code, declaration) - words(b" ".join(map(code.of, with_values)))
        if not bare:
            continue
        later = [node for node in descendants(scope, "identifier") if node.start_byte >= declaration.end_byte]
        for name in bare:
            uses = [node for node in later if code.of(node) == name]
            if uses and not any(_may_set(code, use) for use in uses):
                yield name


def _may_set(code: SyntaxTree, use: Node) -> bool:
    whole = use
    while whole.parent and whole.parent.type in _PARTS:
        whole = whole.parent
    parent = whole.parent
    if parent is None:
        return False
    if parent.type == "assignment_expression" and parent.child_by_field_name("left") == whole:
        return code.of(parent.child_by_field_name("operator")) == b"="
    # An element given to a function is nearly always read; a whole array is as often filled.
    is_element = whole.type == "subscript_expression"
    return parent.type in _MAY_WRITE and not (is_element and parent.type in ("argument_list", "cast_expression"))


def _is_endless(code: SyntaxTree, loop: Node) -> bool:
    condition = code.of(loop.child_by_field_name("condition"))
    if loop.type == "for_range_loop" or condition.strip(b"() ") in (b"0", b"false"):
        return False
    setup = loop.child_by_field_name("initializer")
    parts = [part for part in loop.named_children if part != setup]
    for node in (node for part in parts for node in descendants(part, *_WAYS_OUT, *_CHANGES)):
        if node.type in _WAYS_OUT or words(code.of(node.child_by_field_name("left") or node)) & words(condition):
            return False
    return True
