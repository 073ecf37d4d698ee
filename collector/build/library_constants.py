"""Tells the constants of the toolkit's and the system's headers from a case's own, by where they are declared."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...db.records import LINKED, Module
from ..names.demangle import demangle
from ..names.mangled import without_static_prefix

_CONSTANT = "__attribute__((constant))"
# # 1 "/usr/local/cuda/include/curand_kernel.h" 1
# # 8 "model.cuh" 2
_INCLUDE_OR_RETURN = re.compile(r'\n# \d+ "(.*)" ([12])\b.*')
_INCLUDE = "1"
# static __attribute__((constant)) double __cr_lgamma_table [] = {
_DECLARED_NAME = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*[=;{]")
_BRACE_OR_END = re.compile(r"[{};]")


class _Declared(NamedTuple):
    library: set[str]
    own: set[str]
    """Every word of the case's own declarations, so that a doubt always ends in the case's favour."""


def mark_library_constants(
    modules: Sequence[Module], products: Mapping[str, Path], own_folders: Sequence[Path]
) -> tuple[Module, ...]:
    """`products` has, by module, the folder in which nvcc kept its preprocessed source. NVRTC has no headers."""
    declared = {}
    for module in modules:
        if module.constants and module.name in products:
            texts = (path.read_text(errors="replace") for path in products[module.name].glob("*.cpp1.ii"))
            declared[module.name] = _declared("".join(texts), own_folders)
    declared[LINKED] = _Declared(
        {name for each in declared.values() for name in each.library},
        {name for each in declared.values() for name in each.own},
    )

    def marked(module: Module) -> Module:
        library, own = declared.get(module.name, (set(), set()))
        names = library - own
        constants = tuple(replace(c, from_library=_identifier(c.symbol) in names) for c in module.constants)
        return replace(module, constants=constants)

    return tuple(map(marked, modules))


def _declared(preprocessed: str, own_folders: Sequence[Path]) -> _Declared:
    declared = _Declared(set(), set())
    # Only #include moves between files here: a #line directive can name any path.
    files: list[str] = []
    pieces = [".", _INCLUDE, *_INCLUDE_OR_RETURN.split(preprocessed)]
    for file, action, text in zip(pieces[0::3], pieces[1::3], pieces[2::3], strict=True):
        if action == _INCLUDE:
            files.append(file)
        elif len(files) > 1:
            files.pop()
        for statement in _statements(text):
            path = Path(os.path.normpath(files[-1]))
            if not path.is_absolute() or any(path.is_relative_to(folder) for folder in own_folders):
                declared.own.update(re.findall(r"[\w$]+", statement))
            elif name := _DECLARED_NAME.search(statement.partition(_CONSTANT)[2]):
                declared.library.add(name[1])
    return declared


def _statements(text: str) -> Iterator[str]:
    """Each declaration of constants, with any struct body and initializers."""
    end = 0
    while (start := text.find(_CONSTANT, end)) >= 0:
        begin, end, depth = max(end, text.rfind(";", end, start) + 1), len(text), 0
        for mark in _BRACE_OR_END.finditer(text, start):
            if mark[0] == "{":
                depth += 1
            elif mark[0] == "}":
                depth -= 1
            elif depth <= 0:
                end = mark.end()
                break
        yield text[begin:end]


def _identifier(symbol: str) -> str:
    symbol = without_static_prefix(symbol)
    name, replaced = demangle(symbol) or symbol, 1
    while replaced:
        name, replaced = re.subn(r"<[^<>]*>", "", name)
    return name.rpartition("::")[2]
