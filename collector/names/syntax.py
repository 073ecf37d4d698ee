"""Demangled text as a tree of brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

MAX_DEPTH = 100
"""Brackets nested deeper than this stay plain text."""

_CLOSERS = {"<": ">", "(": ")"}
# The first three keep these from being read as brackets: operator<<, operator(), (N > 1), a->b
_TOKEN = re.compile(r"\boperator(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->\*?)| (?:<=>|<<?=?|>>?=?) |->|([<(])|([>)])|(, )")
# The space in `void run` or `float* ns::run`, but not in `go() const::Op` or `operator new`
_RETURN_TYPE_END = re.compile(r"(?<!\boperator) (?!const\b|volatile\b)(?=[A-Za-z_{])")
_QUALIFIERS = re.compile(r"(?: const| volatile| &&?)+")
_SCOPE = re.compile(r"(?: const| volatile| &&?)*::")


@dataclass(frozen=True)
class BracketedList:
    """Template arguments or a parameter list."""

    opener: str
    items: list["Term"]

    def __str__(self) -> str:
        return self.opener + ", ".join(map(text_of, self.items)) + _CLOSERS[self.opener]


Term = list[str | BracketedList]
"""A type or an expression. `A<int>::B const*` is the text `A`, a group, and the text `::B const*`."""


@dataclass(frozen=True)
class Signature:
    name: str
    arguments: list[Term] | None
    """None unless it is a template."""
    parameters: list[Term] | None
    """None for a variable."""

    def __str__(self) -> str:
        groups = (("<", self.arguments), ("(", self.parameters))
        return self.name + "".join(str(BracketedList(opener, items)) for opener, items in groups if items is not None)


def text_of(term: Term) -> str:
    return "".join(map(str, term))


def head_of(term: Term) -> str:
    """The text before the first bracket."""
    return term[0] if term and isinstance(term[0], str) else ""


def children(term: Term, opener: str = "<") -> Iterator[Term]:
    for piece in term:
        if isinstance(piece, BracketedList) and piece.opener == opener:
            yield from piece.items


def parse(text: str) -> Term | None:
    """None if the brackets do not match."""
    top = BracketedList("(", [[]])
    open_groups, position, too_deep = [top], 0, 0
    for match in _TOKEN.finditer(text):
        opener, closer, comma = match.groups()
        if too_deep or (opener and len(open_groups) > MAX_DEPTH):
            too_deep += bool(opener) - bool(closer)
            continue
        if not (opener or closer or comma):
            continue
        group = open_groups[-1]
        if match.start() > position:
            group.items[-1].append(text[position : match.start()])
        position = match.end()
        if opener:
            open_groups.append(BracketedList(opener, [[]]))
            group.items[-1].append(open_groups[-1])
        elif group is top or (closer and closer != _CLOSERS[group.opener]):
            return None
        elif comma:
            group.items.append([])
        else:
            open_groups.pop()
    if len(open_groups) > 1:
        return None
    return top.items[0] + ([text[position:]] if text[position:] else [])


def is_local(term: Term) -> bool:
    """Whether it names something declared inside a function, as `run(int*)::lambda#1(int)` does."""
    return any(
        isinstance(group, BracketedList) and group.opener == "(" and isinstance(after, str) and _SCOPE.match(after)
        for group, after in pairwise(term)
    )


def without_return_type(term: Term) -> Term:
    """Of the function that something is local to: `void run<int>(int*)::lambda#1(int)` loses its `void`."""
    return _from_function_name(term) if is_local(term) else term


def signature_of(text: str) -> Signature | None:
    term = parse(text)
    if term is None:
        return None
    term = _from_function_name(_with_plain_lambdas(term) if "__nv_dl_" in text else term)
    if len(term) > 1 and isinstance(term[-1], str) and _QUALIFIERS.fullmatch(term[-1]):
        term.pop()
    parameters, arguments = _pop_group(term, "("), _pop_group(term, "<")
    return Signature(text_of(term), arguments, parameters)


def _from_function_name(term: Term) -> Term:
    lists = [index for index, piece in enumerate(term) if isinstance(piece, BracketedList) and piece.opener == "("]
    for index in reversed(range(lists[-1] if lists else 0)):
        piece = term[index]
        if isinstance(piece, str) and (spaces := list(_RETURN_TYPE_END.finditer(piece))):
            return [piece[spaces[-1].end() :], *term[index + 1 :]]
    return term


def _with_plain_lambdas(term: Term) -> Term:
    """nvcc's wrapper for an extended lambda has had several forms. Its tag, a function and a number, is what counts.

    `__nv_dl_wrapper_t<__nv_dl_tag<void (*)(int*), &run(int*), 2u>, int>` becomes `run(int*)::extended_lambda#2`.
    """
    if head_of(term) in ("__nv_dl_wrapper_t", "__nv_hdl_wrapper_t"):
        for argument in children(term):
            tag = list(children(argument))
            if head_of(argument).startswith("__nv_dl_") and len(tag) >= 3:
                function = text_of(_with_plain_lambdas(tag[1])).removeprefix("&")
                name = f"{function}::extended_lambda#{text_of(tag[-1]).rstrip('u')}{text_of(term[2:])}"
                return parse(name) or [name]
    return [
        BracketedList(piece.opener, [_with_plain_lambdas(item) for item in piece.items])
        if isinstance(piece, BracketedList)
        else piece
        for piece in term
    ]


def _pop_group(term: Term, opener: str) -> list[Term] | None:
    last = term[-1] if term else None
    if not isinstance(last, BracketedList) or last.opener != opener:
        return None
    term.pop()
    return last.items
