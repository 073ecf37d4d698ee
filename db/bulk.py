"""Inserts of many rows, passed straight to the driver: SQLAlchemy's work on each value would triple their time."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, Table


def as_json(value: object) -> str | None:
    """For a JSON column of `insert_rows`. The standard library's encoder takes four times as long."""
    return None if value is None else to_json(value).decode()


def insert_rows(connection: Connection, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
    """A column that is null in every row is left out, as the driver is slowest with None."""
    if rows:
        by_column = zip(columns, zip(*rows, strict=True), strict=True)
        given = {column: values for column, values in by_column if values.count(None) < len(values)}
        names = ", ".join(f'"{table.c[column].name}"' for column in given)
        statement = f"INSERT INTO {table.name} ({names}) VALUES ({', '.join('?' * len(given))})"
        connection.exec_driver_sql(statement, list(zip(*given.values(), strict=True)))
