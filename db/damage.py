"""Damage inside a stored value, which SQLite's own checks do not see."""

import contextlib
import json
import zlib
from collections.abc import Iterator
from typing import Any

from ..common.errors import WorkError


class DamagedValue(WorkError):
    """`Database` adds the file's name."""


@contextlib.contextmanager
def decoding(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, zlib.error) as error:
        raise DamagedValue(f"{what} cannot be read ({type(error).__name__}: {error})") from error


def decode_json(text: str) -> Any:
    with decoding("a stored JSON value"):
        return json.loads(text)
