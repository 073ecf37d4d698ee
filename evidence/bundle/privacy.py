"""Takes this machine's paths and names out of a bundle or a site, and leaves code and ordinary words alone."""

import getpass
import os
import re
import socket
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from ...common.locations import cache_folder

_START, _END = r"(?:(?<![\w./~+)\]-])|(?<=-[IL]))", r"(?![\w+-]|\.\w)"
_COMPONENT = r"[\w.@+-]+"
_SYSTEM = re.compile(r"/(?:(?:usr|bin|sbin|lib|lib64|etc|dev|proc|sys)(?:/.*)?|tmp|opt|var|home)?")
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


class Scrubber:
    """A name is replaced only where it cannot be a word of the code: in a path, or in the value of a macro."""

    def __init__(self, places: Mapping[Path | str, str], sources: Iterable[bytes]) -> None:
        """`places` are folders with what to call them. `sources` are the user's files."""
        self._words = {word for content in sources for word in re.findall(r"\w+", content.decode("latin-1"))}
        self.names = _own_names()
        self._values = {value for value in os.environ.values() if len(value) >= _SHORTEST_SECRET}
        self._hidden: set[str] = set()
        self._renamed: dict[str, str] = {}
        named = {path: "<path>" for value in self._values for path in value.split(":") if path.startswith("/")}
        named |= {tempfile.gettempdir(): "<tmp>", os.getcwd(): "<path>", str(cache_folder()): "<cache>"}  # noqa: PTH109
        named |= {str(Path.home()): "<home>"} | {str(place): label for place, label in places.items()}
        resolved = {os.path.realpath(path): label for path, label in named.items()}
        self._labels = {
            path.rstrip("/"): label for path, label in (resolved | named).items() if not _SYSTEM.fullmatch(path)
        }
        known = map(re.escape, sorted(self._labels, key=len, reverse=True))
        # Figures can come from another machine or user, whose folders are known only by their shape.
        homes = [rf"/(?:home|Users)/{_COMPONENT}", *(rf"(?:/{_COMPONENT})+/{re.escape(name)}" for name in self.names)]
        homes.append(rf"[A-Za-z]:\\+Users\\+{_COMPONENT}")
        self._paths = re.compile(rf"{_START}(?:{'|'.join([*known, *homes])}){_END}")
        hosts = {
            urlsplit(value).hostname or "" for value in self._values if _ADDRESS.fullmatch(value) and "[" not in value
        }
        # No ordinary word has a digit or a sign among its letters.
        odd = [n for n in self.names | hosts if re.fullmatch(r"(?=.*[a-z]{2})(?=.*[\d._-]).{5,}|[\d.]{11,}", n, re.I)]
        odd = [name for name in odd if name not in self._words]
        self._odd_names = re.compile("|".join(rf"\b{re.escape(name)}\b" for name in odd) or r"(?!)")

    def rename(self, folder: str, to: str) -> None:
        """Replaces `folder` wherever a relative path starts with it."""
        self._renamed[folder] = to

    def paths(self, text: str) -> str:
        """Replaces the folders that it knows, and home folders. Addresses and other slashes stay as they are."""
        if "/" not in text and "\\" not in text:
            return text
        return self._paths.sub(lambda path: self._labels.get(path[0], "<home>"), text)

    def text(self, text: str) -> str:
        """Scrubs text that a compiler or ptxwatch wrote."""
        text = self.paths(_ADDRESS.sub("<address>", text))
        for folder, to in self._renamed.items():
            text = re.sub(rf"(?<![\w.-]){re.escape(folder)}", to.replace("\\", r"\\"), text)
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


def _own_names() -> set[str]:
    names = {os.environ.get(name, "") for name in ("USER", "LOGNAME", "SUDO_USER", "HOSTNAME")}
    with suppress(KeyError, OSError):
        names.add(getpass.getuser())
    host = socket.gethostname()
    return {*names, host, host.partition(".")[0]} - {""}
