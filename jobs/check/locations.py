"""Where in the user's files a check's complaint belongs. A line is given only if there is no doubt about it."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from ...analysis.rules.pairing import without_parameters
from ...collector.sources.revision import Revision
from ...evidence.syntax.lexing import without_comments
from .report import Location
from .verdicts import Item

# __global__ void __launch_bounds__(256) scale(float* x) {
_DEFINITION = re.compile(rb"\b__global__\b[^;{}]{0,2000}\{")
# no longer builds: src/k.cu(3): error: ...        does not build: src/k.cu:3:10: fatal error: ...
_ERROR_AT = re.compile(r": (.+?)(?:\((\d+)\)|:(\d+)(?::\d+)?):")
_BEFORE_PARENTHESIS = re.compile(rb"\b(\w+)\s*(?:<[^()]*>\s*)?\(")


class Locator:
    def __init__(self, revision: Revision, top: Path) -> None:
        """Paths are given from `top`."""
        self._revision, self._recipe, self._top = revision, revision.recipe, top
        self._modules = {unit.source: self._recipe.path_of(unit) for unit in self._recipe.units}

    def locate(self, item: Item) -> Location:
        module = self._modules.get(item.module or "")
        if item.kind == "build" and (error := _ERROR_AT.search(item.text)):
            place = posixpath.normpath(posixpath.join(self._recipe.directory, error[1]))
            if found := self._at(place, int(error[2] or error[3])):
                return found
        if item.kernel and item.outcome != "gone" and (found := self._definition(item.kernel, module)):
            return found
        return self._at(module or next(iter(self._modules.values()))) or Location()

    def _definition(self, kernel: str, module: str | None) -> Location | None:
        name = without_parameters(kernel).partition("<")[0].rpartition("::")[2].encode()
        other_modules = set(self._modules.values()) - {module} if module else ()
        found = [(place, offset) for place, offset in self._definitions.get(name, ()) if place not in other_modules]
        if len({place for place, _ in found}) != 1:
            return None
        place, offset = found[0]
        line = self._revision.content_at(place).count(b"\n", 0, offset) + 1
        return self._at(place, line if len(found) == 1 else None)

    @cached_property
    def _definitions(self) -> dict[bytes, list[tuple[str, int]]]:
        """By name, each file and offset."""
        found = defaultdict(list)
        for place in self._recipe.files:
            if b"__global__" in (content := self._revision.content_at(place)):
                for head in _DEFINITION.finditer(without_comments(content)):
                    for name in _BEFORE_PARENTHESIS.finditer(head[0]):
                        found[name[1]].append((place, head.start() + name.start()))
        return found

    def _at(self, place: str, line: int | None = None) -> Location | None:
        if (path := self._revision.origins.get(place)) is None:
            return None
        path = path.resolve()
        return Location(str(path.relative_to(self._top)), line) if path.is_relative_to(self._top) else None
