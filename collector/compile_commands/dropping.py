"""Leaves out the flags that `drop_flags` names."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..sources.flags import Flag, spellings


class FlagFilter:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self.unused = list(patterns)

    def kept(self, flags: Iterable[Flag]) -> tuple[Flag, ...]:
        return tuple(flag for flag in flags if not self._drops(flag))

    def _drops(self, flag: Flag) -> bool:
        matching = [pattern for pattern in self._patterns if any(_matches(text, pattern) for text in _texts(flag))]
        self.unused = [pattern for pattern in self.unused if pattern not in matching]
        return bool(matching)


def _texts(flag: Flag) -> list[str]:
    """The ways to name it: `-Xcompiler`, `--compiler-options=-fopenmp`, `-fopenmp`, and `-DN` for `-DN=4`."""
    texts = [*flag.words, *spellings(flag.name)]
    if flag.value is not None:
        texts += [f"{name}{joint}{flag.value}" for name in spellings(flag.name) for joint in "= "]
        if flag.value.startswith("-"):
            texts.append(flag.value)
    return texts + [text.rpartition("=")[0] for text in texts if "=" in text]


def _matches(text: str, pattern: str) -> bool:
    return fnmatchcase(text.lstrip("-"), pattern.lstrip("-"))
