"""Takes the folders that it knows out of a text that others will read. Any other slash stays as it is."""

import getpass
import os
import re
import socket
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .locations import cache_folder

_START, _END = r"(?:(?<![\w./~+)\]-])|(?<=-[IL]))", r"(?![\w+-]|\.\w)"
_COMPONENT = r"[\w.@+-]+"
_SYSTEM = re.compile(r"/(?:(?:usr|bin|sbin|lib|lib64|etc|dev|proc|sys)(?:/.*)?|tmp|opt|var|home)?")
# Figures can come from another machine or user, whose folders are known only by their shape.
# /home/ada      /Users/ada      C:\Users\Ann Lee\
_HOMES = (
    rf"(?:[A-Za-z]:)?/(?:home|Users)/{_COMPONENT}",
    rf"[A-Za-z]:\\+Users\\+{_COMPONENT}(?:(?: {_COMPONENT}){{1,3}}(?=\\))?",
)
_SHORTEST_PATH = 6

Places = Mapping[Path | str, str]
"""Folders, with what to call them."""


class PathScrubber:
    """It knows the `places`, anyone's home folder, and any folder that is named after this user or host."""

    def __init__(self, places: Places) -> None:
        self.names = own_names()
        self._renamed: dict[str, str] = {}
        named = {str(place): label for place, label in places.items()}
        resolved = {os.path.realpath(path): label for path, label in named.items()}
        self._labels = {
            path.rstrip("/"): label for path, label in (resolved | named).items() if not _SYSTEM.fullmatch(path)
        }
        known = map(re.escape, sorted(self._labels, key=len, reverse=True))
        own = (rf"(?:/{_COMPONENT})+/{re.escape(name)}" for name in self.names)
        self._paths = re.compile(rf"{_START}(?:{'|'.join([*known, *_HOMES, *own])}){_END}")

    def rename(self, folder: str, to: str) -> None:
        """Replaces `folder` wherever a relative path starts with it."""
        self._renamed[folder] = to

    def hide_user_in(self, case: str) -> None:
        """A case may be named after its file's path, such as `ada/scan.cu`."""
        *folders, file = case.split("/")
        if not case.startswith("/") and not self.names.isdisjoint(folders):
            self.rename(case, "/".join([*("user" if folder in self.names else folder for folder in folders), file]))

    def paths(self, text: str) -> str:
        if "/" not in text and "\\" not in text:
            return text
        text = self._paths.sub(lambda path: self._labels.get(path[0], "<home>"), text)
        for folder, to in self._renamed.items():
            if folder in text:
                text = re.sub(rf"(?<![\w.-]){re.escape(folder)}", to.replace("\\", r"\\"), text)
        return text


def machine_folders() -> dict[Path | str, str]:
    """The home, working, cache and temporary folders, and those that the environment names."""
    values = [value for value in os.environ.values() if len(value) >= _SHORTEST_PATH]
    return {
        **{path: "<path>" for value in values for path in value.split(":") if path.startswith("/")},
        tempfile.gettempdir(): "<tmp>",
        str(Path.cwd()): "<path>",
        str(cache_folder()): "<cache>",
        str(Path.home()): "<home>",
    }


def own_names() -> set[str]:
    """Of the user and the host."""
    names = {os.environ.get(name, "") for name in ("USER", "LOGNAME", "SUDO_USER", "HOSTNAME")}
    with suppress(KeyError, OSError):
        names.add(getpass.getuser())
    host = socket.gethostname()
    return {*names, host, host.partition(".")[0]} - {""}
