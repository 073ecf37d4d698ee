"""Takes this machine's paths and names out of a bundle, and leaves code and ordinary words alone."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self
from urllib.parse import urlsplit

from ...common.private_paths import PathScrubber, Places, machine_folders

_ADDRESS = re.compile(r"\b(?:https?|file|unix|tcp|ssh)://[^\s'\")]*[^\s'\").,:;]")
# .b8 $str[9] = {47, 104, 111, ...};        and, in debug sections, a `.b8 47` to a line
_BYTE_RUN = re.compile(r"(?:(?<=\{)|(?<=\.b8 ))\d{1,3}(?:(?:, ?|\n\.b8 )\d{1,3}\b){3,}")
_SHORTEST_SECRET = 6


class Clean(str):
    """Code that has been through `Scrubber.source`, and must not be treated as prose."""

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls(content.decode("utf-8-sig", "replace"))


def each_string(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return value if isinstance(value, Clean) else change(value)
    if isinstance(value, dict):
        return {key: each_string(item, change) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    items = [each_string(item, change) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else items


class Scrubber(PathScrubber):
    """A name is replaced only where it cannot be a word of the code: in a path, or in the value of a macro."""

    def __init__(self, places: Places, sources: Iterable[bytes]) -> None:
        """`sources` are the user's files."""
        super().__init__({**machine_folders(), **places})
        self._words = {word for content in sources for word in re.findall(r"\w+", content.decode("latin-1"))}
        self._values = {value for value in os.environ.values() if len(value) >= _SHORTEST_SECRET}
        self._hidden: set[str] = set()
        hosts = {
            urlsplit(value).hostname or "" for value in self._values if _ADDRESS.fullmatch(value) and "[" not in value
        }
        # No ordinary word has a digit or a sign among its letters.
        odd = [n for n in self.names | hosts if re.fullmatch(r"(?=.*[a-z]{2})(?=.*[\d._-]).{5,}|[\d.]{11,}", n, re.I)]
        odd = [name for name in odd if name not in self._words]
        self._odd_names = re.compile("|".join(rf"\b{re.escape(name)}\b" for name in odd) or r"(?!)")

    def text(self, text: str) -> str:
        """Scrubs text that a compiler or ptxwatch wrote."""
        text = self.paths(_ADDRESS.sub("<address>", text))
        return self._without_hidden(self._odd_names.sub("<name>", text), _SHORTEST_SECRET)

    def data(self, value: Any) -> Any:
        """`text`, on every string in lists, tuples and dictionaries."""
        return each_string(value, self.text)

    def source(self, content: bytes) -> bytes:
        """Masks only this machine's folders. They keep their length, so that no string changes its size."""
        return os.fsencode(self._paths.sub(self._blank_if_a_path, os.fsdecode(content)))

    def ptx(self, text: str) -> str:
        """Strings, such as the __FILE__ of an assert, stand in PTX as lists of numbers."""

        def in_numbers(run: re.Match[str]) -> str:
            numbers = [int(number) for number in re.findall(r"\b\d+", run[0])]
            if max(numbers) > 255:
                return run[0]
            before = os.fsdecode(bytes(numbers))
            after = self._without_hidden(self._paths.sub(lambda path: _blank(path[0]), before))
            new = iter(os.fsencode(after))
            return run[0] if after == before else re.sub(r"\b\d+", lambda _: str(next(new)), run[0])

        return self.text(_BYTE_RUN.sub(in_numbers, text))

    def flags(self, flags: Sequence[str]) -> tuple[str, ...]:
        """A macro loses a private value where that cannot change the code: in a string, or if no source uses it."""
        return tuple(map(self._flag, flags))

    def names_in(self, text: str) -> bool:
        return any(re.search(rf"\b{re.escape(name)}\b", text) for name in self.names)

    def _flag(self, flag: str) -> str:
        name, _, value = flag.partition("=")
        if name.startswith("-D") and ('"' in value or name[2:] not in self._words):
            secrets = [each for each in self._values if len(each) >= 2 * _SHORTEST_SECRET or each == value.strip('\\"')]
            for secret in sorted({*secrets, *self.names}, key=len, reverse=True):
                if '"' not in secret and not re.fullmatch(r"[\d.]+", secret):
                    value, count = re.subn(rf"(?<!\w){re.escape(secret)}(?!\w)", _blank(secret), value)
                    if count and secret not in self._words:
                        self._hidden.add(secret)
            flag = f"{name}={value}" if "=" in flag else flag
        return self._paths.sub(lambda path: _blank(path[0]), flag)

    def _without_hidden(self, text: str, shortest: int = 1) -> str:
        for secret in sorted((each for each in self._hidden if len(each) >= shortest), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", _blank(secret), text)
        return text

    def _blank_if_a_path(self, path: re.Match[str]) -> str:
        """Outside a string or a comment, `sum /root` and `a /b/max` are divisions."""
        line = path.string[path.string.rfind("\n", 0, path.start()) + 1 : path.start()]
        in_text = line.count('"') % 2 or "//" in line or "/*" in line or line.lstrip().startswith("* ")
        unmistakable = path[0].startswith(("/home/", "/Users/")) or (path[0] in self._labels and path[0].count("/") > 1)
        return _blank(path[0]) if in_text or unmistakable else path[0]


def _blank(text: str) -> str:
    return re.sub(r"[^/]", lambda character: "x" * len(os.fsencode(character[0])), text)
