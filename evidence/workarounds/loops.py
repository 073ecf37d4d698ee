"""An unroll pragma on each loop."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from ..rebuild.edits import Edit
from ..syntax.definitions import Definition
from ..syntax.lexing import line_start
from ..syntax.macros import Macros
from ..syntax.source import LOOPS, SyntaxTree, ancestors, descendants
from .candidate import Candidate
from .functions import runs_on_device

ROLLED, UNROLLED = b"unroll 1", b"unroll"

_AGAINST_THE_AUTHOR = "the source unrolls this loop on purpose, and rolled it may run many times slower"
_AROUND_A_MACRO = b"void macro() {"
_ANY_UNROLL = re.compile(rb"(?:_Pragma|#pragma).*unroll(.*)", re.DOTALL)


def loop_changes(definition: Definition, macros: Macros, pragma: bytes) -> Iterator[Candidate]:
    source, code, node, shift = definition.source, definition.code, definition.node, 0
    if definition.macro:
        code = SyntaxTree(_AROUND_A_MACRO + definition.macro.body + b";}", macros)
        node, shift = code.root, definition.macro.start - len(_AROUND_A_MACRO)
    elif node is None or node.type.endswith("_specifier"):
        return
    everywhere = definition.macro or runs_on_device(definition)
    for loop in descendants(node, *LOOPS):
        if _runs_once(code, loop) or not (everywhere or _in_lambda(loop)):
            continue
        at = loop.start_byte + shift
        indent = source.content[line_start(source.content, at) : at]
        as_operator = b'_Pragma("%s")' % pragma
        if old := [each for each in code.decorations_of(loop) if _ANY_UNROLL.match(each.meaning)]:
            start, end, meaning = old[-1]
            if b"".join(re.findall(rb"\w+", meaning.rpartition(b"unroll")[2])) == pragma[len(UNROLLED) :].strip():
                continue
            start, end = start + shift, end + shift
            text = b"#pragma " + pragma if source.content[start:end].startswith(b"#") else as_operator
        elif definition.macro or indent.strip() or _in_macro_argument(code, loop, macros):
            start, end, text = at, at, as_operator + b" "
        else:
            newline = b"\r\n" if source.content[: at - len(indent)].endswith(b"\r\n") else b"\n"
            start, end, text = at, at, b"#pragma " + pragma + newline + indent
        what = f"#pragma {pragma.decode()} on the loop" + (f" in {definition.label}" if definition.names else "")
        edit = Edit(file=source.name, start=start, end=end, text=text)
        change = Candidate.in_source("unroll", "unroll" if pragma == ROLLED else "unroll-fully", what, source, at, edit)
        yield replace(change, price=_AGAINST_THE_AUTHOR) if old and pragma == ROLLED else change


def _runs_once(code: SyntaxTree, loop: Node) -> bool:
    return code.of(loop.child_by_field_name("condition")).strip(b"() ") in (b"0", b"false")


def _in_lambda(loop: Node) -> bool:
    return any(node.type == "lambda_expression" for node in ancestors(loop))


def _in_macro_argument(code: SyntaxTree, loop: Node, macros: Macros) -> bool:
    return any(code.of(node.child_by_field_name("function")) in macros for node in ancestors(loop))
