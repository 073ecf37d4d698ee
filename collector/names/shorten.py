"""Short forms of long names."""

import re
from collections.abc import Iterator

from .demangle import ANONYMOUS
from .syntax import BracketedList, Signature, Term, children, head_of, is_local, parse, text_of, without_return_type

MAX_LENGTH = 100

_DEEPEST_SHOWN = 6
_LONGEST_QUALIFIED_NAME = 48
# thrust::detail::, but not the ::lambda#1 that follows a parameter list
_NAMESPACES = re.compile(r"(?<![\w:])(?:\w+::)+(?=\w)")
# lambda#1::operator() const::lambda#2, once the parameter lists are gone
_CALL_OPERATOR = re.compile(r"::operator\(\)(?=::lambda)")
_METHOD_QUALIFIERS = re.compile(r"(?: const| volatile| &&?)+(?=::)")
_FRAMEWORK = re.compile(
    r"(?:\w+::)?(?:cub|thrust)::|(?:cuda|std|Kokkos|RAJA|camp|alpaka|cupla|pmacc|boost|c10|at)::"
    r"|(?:Trivial)?OffsetCalculator$"
)
# PyTorch keeps its operators in the same namespace as the wrappers around them.
_PYTORCH_OPERATOR = re.compile(
    r"at::native::(?!gpu_kernel|launch_|memory::|(?:[AB]Unary|Binary)Functor$|ReduceOp$|func_wrapper_t$)"
)
_BUILT_IN = re.compile(
    r"(?:(?:un)?signed|bool|char|short|int|long|float|double|void|true|false|const|volatile|-?\d+[ul]*|[ *&])*"
)


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def abbreviate(signature: Signature, length: int) -> str:
    """The name with as much of its template arguments as fits, and no parameters."""
    name_term = parse(signature.name) or [signature.name]
    name, arguments = _render(name_term), signature.arguments
    if len(whole := _with_arguments(name, arguments)) <= length:
        return whole

    is_framework = _FRAMEWORK.match(name)
    if len(name) > (_LONGEST_QUALIFIED_NAME if arguments else length):
        name = _render(name_term, depth=0, qualified=False)
    if not arguments:
        return clipped(name, length)
    if is_framework and (functors := _users_types(arguments)):
        arguments = functors
        if len(whole := _with_arguments(name, arguments)) <= length:
            return whole
    return next((text for text in _ever_shorter(name, arguments) if len(text) <= length), clipped(name, length))


def _ever_shorter(name: str, arguments: list[Term]) -> Iterator[str]:
    for depth in range(_DEEPEST_SHOWN, -1, -1):
        yield _with_arguments(name, arguments, depth, qualified=False)
    for count in range(min(len(arguments) - 1, MAX_LENGTH), -1, -1):
        yield _with_arguments(name, [*arguments[:count], ["..."]], depth=0, qualified=False)


def _users_types(arguments: list[Term]) -> list[Term]:
    """The outermost types among these that are neither the framework's nor built in, each once."""
    found: dict[str, Term] = {}
    for term in arguments:
        head = head_of(without_return_type(term)).replace(ANONYMOUS + "::", "")
        if _FRAMEWORK.match(head) and not _PYTORCH_OPERATOR.match(head):
            found |= {text_of(inner): inner for inner in _users_types(list(children(term)))}
        elif not _BUILT_IN.fullmatch(head):
            found[text_of(term)] = term
    return list(found.values())


def _with_arguments(name: str, arguments: list[Term] | None, depth: int = MAX_LENGTH, qualified: bool = True) -> str:
    return name if arguments is None else f"{name}<{', '.join(_render(term, depth, qualified) for term in arguments)}>"


def _render(term: Term, depth: int = MAX_LENGTH, qualified: bool = True) -> str:
    names_a_function = is_local(term) or head_of(term).startswith("&")
    text = ""
    for piece in without_return_type(term):
        if not isinstance(piece, BracketedList):
            piece = piece.replace(ANONYMOUS + "::", "")
            text += piece if qualified else _NAMESPACES.sub("", piece)
        elif piece.opener == "<":
            text = _with_arguments(text, piece.items, depth - 1, qualified) if depth else text + "<...>"
        elif not names_a_function:
            text += f"({', '.join(_render(item, depth, qualified) for item in piece.items)})"
    return _CALL_OPERATOR.sub("", _METHOD_QUALIFIERS.sub("", text))
