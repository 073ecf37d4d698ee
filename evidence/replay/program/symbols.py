"""Matches the program's symbols with those of the packed cubins, which another toolkit built in another folder."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ....collector.names.mangled import stable_symbol, without_static_prefix


def identity(symbol: str) -> str:
    return stable_symbol(without_static_prefix(symbol))


def same_variable(symbol: str, among: Iterable[str]) -> str | None:
    """Static variables of several linked files can share an identity. The file's name then tells them apart."""
    found = [each for each in among if identity(each) == identity(symbol)]
    if len(found) > 1:
        found = [each for each in found if _without_hashes(each) == _without_hashes(symbol)]
    return found[0] if len(found) == 1 else None


def _without_hashes(symbol: str) -> str:
    return re.sub(r"_[0-9a-f]{8}(?=_)", "", symbol)
