"""Changes to specifiers: __noinline__, launch bounds, and the memory that a constant lives in."""

import re
from collections.abc import Iterator, Sequence

from ..rebuild.edits import Edit
from ..syntax.definitions import Definition
from ..syntax.lexing import words
from ..syntax.macros import Decoration
from ..syntax.source import ancestors
from .candidate import Candidate

# _CCCL_HOST_DEVICE, from a header that is not the user's
_FOREIGN_DEVICE_MACRO = re.compile(rb"\b[A-Z_]*DEVICE[A-Z_]*\b")
_FORCED = re.compile(rb"__forceinline__|__attribute__\s*\(\(\s*_*always_inline_*\s*\)\)")
_BOUNDS = re.compile(rb"__launch_bounds__\s*\((.*)\)", re.DOTALL)
_TEMPLATE = re.compile(rb"[A-Za-z_]\w*<(?!<)")
_INLINE_ANYWAY = ("template_declaration", "field_declaration_list")


def runs_on_device(function: Definition) -> bool:
    if function.body is None:
        return False
    head = function.source.plain[function.start : function.body.start_byte]
    return any(map(function.is_marked, (b"__device__", b"__global__"))) or bool(_FOREIGN_DEVICE_MACRO.search(head))


def noinline_changes(function: Definition) -> Iterator[Candidate]:
    node, source = function.node, function.source
    if not node or not runs_on_device(function) or any(map(function.is_marked, (b"__global__", b"noinline"))):
        return
    marks = function.marks
    if forced := [mark for mark in marks if _FORCED.search(mark.meaning)]:
        # __forceinline__ implies inline, without which a header's function is defined once in each module.
        said = words(function.code.of(node).partition(b"(")[0] + b" ".join(mark.meaning for mark in marks))
        implied = said & {b"inline", b"static", b"constexpr"} or any(n.type in _INLINE_ANYWAY for n in ancestors(node))
        text = b"__noinline__" if implied else b"inline __noinline__"
        edits = [_replacing(function, forced[0], _FORCED.sub(text, forced[0].meaning))]
        edits += [_replacing(function, mark, _FORCED.sub(b"", mark.meaning)) for mark in forced[1:]]
    else:
        edits = [_after(function, marks, b"__device__", b"__noinline__")]
    yield Candidate.in_source(
        "noinline", "noinline", f"__noinline__ on {function.label}", source, node.start_byte, *edits
    )


def bounds_changes(kernel: Definition, wanted: Sequence[tuple[int, int | None]], relax: bool) -> Iterator[Candidate]:
    """`wanted` holds threads and least blocks. Bounds that are there keep their threads, which may be a formula."""
    if kernel.node is None or kernel.body is None:
        return
    marks, at = kernel.marks, kernel.node.start_byte
    old = next((mark for mark in marks if b"__launch_bounds__" in mark.meaning), None)
    if old is None:
        for threads, blocks in wanted:
            text = b"__launch_bounds__(%s)" % b", ".join(b"%d" % each for each in (threads, blocks) if each)
            edit = _after(kernel, marks, b"__global__", text)
            what = f"{text.decode()} on {kernel.label}"
            yield Candidate.in_source(
                "launch bounds", f"bounds-{threads}-{blocks or ''}", what, kernel.source, at, edit
            )
        return
    # A macro with arguments does not show which of them is which.
    written = _BOUNDS.fullmatch(old.meaning) if old.meaning.count(b")(") == 0 else None
    if relax and wanted:
        threads, _ = wanted[0]
        wanted = [*wanted, (threads, 1)]
    for threads, blocks in wanted:
        first = _first_argument(written[1]) if written else b"%d" % threads
        text = b"__launch_bounds__(%s%s)" % (first, b", %d" % blocks if blocks else b"")
        others = old.meaning.partition(b"__launch_bounds__")[0]
        if text.split() != old.meaning.split():
            what = f"{text.decode(errors='replace')} on {kernel.label}"
            edit = _replacing(kernel, old, others + text)
            yield Candidate.in_source(
                "launch bounds", f"bounds-{threads}-{blocks or ''}", what, kernel.source, at, edit
            )


def global_memory_changes(found: Sequence[Definition]) -> Iterator[Candidate]:
    """cudaMemcpyToSymbol fills a __device__ variable just as well."""
    constants = [each for each in found if each.body is None and each.names and each.is_marked(b"__constant__")]
    for names in dict.fromkeys(each.names for each in constants):
        declarations = [each for each in constants if each.names == names]
        edits = []
        for each in declarations:
            specifier = b"" if each.is_marked(b"__device__") else b"__device__"
            marks = [mark for mark in each.marks if b"__constant__" in mark.meaning]
            edits += [_replacing(each, mark, mark.meaning.replace(b"__constant__", specifier)) for mark in marks]
        first = declarations[0]
        what = f"__device__ in place of __constant__ for {first.label}"
        yield Candidate.in_source("global memory", "global", what, first.source, first.start, *edits)


def _replacing(definition: Definition, mark: Decoration, text: bytes) -> Edit:
    return Edit(file=definition.source.name, start=mark.start, end=mark.end, text=text.strip())


def _after(function: Definition, marks: Sequence[Decoration], specifier: bytes, text: bytes) -> Edit:
    if mark := next((mark for mark in marks if specifier in mark.meaning), None):
        return Edit(file=function.source.name, start=mark.end, end=mark.end, text=b" " + text)
    at = function.node.start_byte if function.node else function.start
    return Edit(file=function.source.name, start=at, end=at, text=text + b" ")


def _first_argument(arguments: bytes) -> bytes:
    first, *rest = arguments.split(b",")
    while rest and (first.count(b"(") > first.count(b")") or len(_TEMPLATE.findall(first)) > first.count(b">")):
        first += b"," + rest.pop(0)
    return first.strip()
