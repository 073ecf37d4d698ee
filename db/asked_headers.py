"""The names of headers that only a compiler could tell, kept so that a later run need not compile to learn them."""

import os
from collections.abc import Iterable

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from .schema import asked_headers


def store_asked_headers(connection: Connection, key: str, names: Iterable[str]) -> None:
    rows = [{"key": key, "name": os.fsencode(name)} for name in names]
    connection.execute(insert(asked_headers).on_conflict_do_nothing(), rows)


def load_asked_headers(connection: Connection, key: str) -> list[str]:
    return list(map(os.fsdecode, connection.scalars(select(asked_headers.c.name).filter_by(key=key))))


def has_asked_headers(connection: Connection) -> bool:
    return connection.scalar(select(asked_headers.c.key).limit(1)) is not None
