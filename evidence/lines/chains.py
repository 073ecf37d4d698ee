"""From a compiler's paths and symbols to chains of calls in the user's own file and function names."""

import os
import re
from collections import deque
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from ...collector.names.naming import function_name
from ...collector.readers.ptx_lines import inlined_functions
from ...collector.readers.sass import Instruction, Place
from ...db.lines import Chain, Frame
from ..rebuild.stored_build import BuildInputs

_LONGEST_TEXT = 200
# caf\303\251.cu, which ptxas makes caf\303/251.cu, taking the last backslash for the end of a folder
_ESCAPED_BYTE = re.compile(rb"\\([0-3][0-7]{2})|(?<=\\[0-7]{3})/(2[0-7]{2})(?=[^/]*$)")


def own_symbol(function: str) -> str:
    """`$kernel$function` is a kernel's private copy of a function, and `function$1` is a clone."""
    head, _, tail = function.rpartition("$")
    return own_symbol(head) if head and tail.isdigit() else tail


class Chains:
    def __init__(self, stored: BuildInputs, ptx: Iterable[str]) -> None:
        self._stored, self._sources = stored, stored.sources()
        self._name_of = cache(self._file_name)
        self._lines_of = cache(self._file_lines)
        self._inlined: dict[tuple[Place, ...], set[str]] = {}
        for text in ptx:
            for places, symbols in inlined_functions(text).items():
                self._inlined.setdefault(self._named(places), set()).update(symbols)

    def within(self, function: str, places: Sequence[Place]) -> Chain:
        """The chain of inlined calls, up to the function that was not inlined."""
        name = function_name(own_symbol(function))
        if not places:
            return (Frame(name, None, None, None, inlined=False),)
        named = self._named(places)
        inlined = [self._frame(self._holder(named[i : i + 2]), named[i], True) for i in range(len(named) - 1)]
        return (*inlined, self._frame(name, named[-1], False))

    def callers(self, kernel: str, instructions: Iterable[Instruction]) -> dict[str, Chain]:
        """For each function that direct calls reach, the shortest chain from a call of it to the kernel."""
        calls: dict[str, list[tuple[str, Instruction]]] = {}
        for instruction in instructions:
            if callee := instruction.callee:
                calls.setdefault(instruction.function, []).append((callee, instruction))
        reached: dict[str, Chain] = {kernel: ()}
        waiting = deque([kernel])
        while waiting:
            caller = waiting.popleft()
            for callee, call in calls.get(caller, ()):
                if callee not in reached:
                    reached[callee] = self.within(caller, call.places) + reached[caller]
                    waiting.append(callee)
        return reached

    def _frame(self, function: str | None, place: Place, inlined: bool) -> Frame:
        lines = self._lines_of(place.file)
        text = lines[place.line - 1].decode("utf-8-sig", "replace") if 0 < place.line <= len(lines) else None
        return Frame(function, place.file, place.line, text and " ".join(text.split())[:_LONGEST_TEXT], inlined)

    def _holder(self, line_and_call: tuple[Place, ...]) -> str | None:
        names = set(map(function_name, self._inlined.get(line_and_call, ())))
        if len(names) > 1:  # Instantiations of one template share their lines.
            names = {re.sub("<.*>", "<...>", name) for name in names}
        return " or ".join(sorted(names)) or None

    def _named(self, places: Iterable[Place]) -> tuple[Place, ...]:
        return tuple(Place(self._name_of(place.file), place.line) for place in places)

    def _file_name(self, printed: str) -> str:
        """The case's files as its recipe names them, and the toolkit's as they are included."""
        plain = _ESCAPED_BYTE.sub(lambda match: bytes([int(match[1] or match[2], 8)]), printed.encode())
        path = Path(os.path.normpath(self._sources / self._stored.recipe.directory / plain.decode(errors="replace")))
        if path.is_relative_to(self._sources):
            return str(path.relative_to(self._sources))
        _, is_header, included = str(path).rpartition("/include/")
        return f"<{included}>" if is_header else str(path)

    def _file_lines(self, name: str) -> list[bytes]:
        key = self._stored.recipe.files.get(name)
        return self._stored.contents[key].splitlines() if key else []
