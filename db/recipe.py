"""A revision's content: all that is needed to build it again, with no path of the machine that it came from."""

import hashlib
import json
import posixpath
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

_encode = json.JSONEncoder(sort_keys=True).encode
_HASHED_IF_SET = ("libraries", "live", "redirects", "twins")


def digest(*parts: object) -> str:
    return hashlib.sha256(_encode(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Unit:
    """How one module is compiled. Its paths are relative to the recipe's `directory`."""

    source: str
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    units: tuple[Unit, ...]
    files: dict[str, str]
    """The hash of each source and header, by its path in the snapshot."""
    directory: str = "."
    """The compiler's working folder in the snapshot."""
    folders: tuple[str, ...] = ()
    """Folders that the snapshot needs even when they are empty."""
    separate: bool = False
    """Whether the modules are compiled as relocatable code and linked."""
    outside: tuple[str, ...] = ()
    """The folders of the `live` files."""
    libraries: tuple[str, ...] = ()
    """The CUDA libraries whose headers each toolkit must supply, such as `cublas`."""
    live: dict[str, str] = field(default_factory=dict)
    """By absolute path, the hash of each header that a macro names so. A snapshot cannot stand in for these."""
    redirects: dict[str, dict[str, str]] = field(default_factory=dict)
    """By file, the operands of includes that would lead elsewhere in the snapshot, each with the file that it means."""
    twins: dict[str, int] = field(default_factory=dict)
    """A number for each file that `#pragma once` must not take for another with the same content."""

    @cached_property
    def hash(self) -> str:
        parts = {each.name: getattr(self, each.name) for each in fields(self)} | {"units": [*map(vars, self.units)]}
        return digest({name: value for name, value in parts.items() if value or name not in _HASHED_IF_SET})

    @property
    def optimizes_at_link(self) -> bool:
        return any("-dlto" in unit.flags for unit in self.units)

    @property
    def flags_of_all_units(self) -> list[str]:
        return [flag for unit in self.units for flag in unit.flags]

    def path_of(self, unit: Unit) -> str:
        """The unit's source as `files` names it."""
        return self.place_of(unit.source)

    def place_of(self, path: str) -> str:
        """A path that the compiler uses, as `files` names it."""
        return posixpath.normpath(posixpath.join(self.directory, path))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Recipe":
        units = tuple(Unit(unit["source"], tuple(unit["flags"])) for unit in data["units"])
        parts: dict[str, Any] = {name: tuple(each) if isinstance(each, list) else each for name, each in data.items()}
        parts["units"] = units
        return cls(**parts)


@dataclass(frozen=True)
class Reads:
    """What a compiler says that it included."""

    own: frozenset[str] = frozenset()
    """The revision's files, by the compiler's paths."""
    toolkit_names: frozenset[str] = frozenset()
    """The toolkit's headers, as an #include names them."""
    foreign: frozenset[str] = frozenset()
    """The absolute paths of any others. With one of these, the build does not count."""
    missing: frozenset[str] = frozenset()
    """The names that it did not find."""
