"""Answers are kept until the database changes, so that paging through one is cheap."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from sqlalchemy import Connection

from .queries import stamp

T = TypeVar("T")

_MOST_KEPT = 16
_kept: dict[Hashable, Any] = {}


def remembered(connection: Connection, question: Hashable, answer: Callable[[], T]) -> T:
    key = stamp(connection), question
    found = _kept.pop(key, None) or answer()
    _kept[key] = found
    for oldest in list(_kept)[:-_MOST_KEPT]:
        _kept.pop(oldest, None)
    return found
