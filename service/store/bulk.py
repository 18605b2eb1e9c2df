"""Set-based SQL over many rows at once, straight through the driver."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, cast

import msgspec
import psycopg
from sqlalchemy import Connection

Row = tuple[Any, ...]

PLAIN_TYPES = ("int2", "int4", "int8", "bool")


class Given(NamedTuple):
    """Rows that a statement reads as the table `given`, wherever it says {given}."""

    columns: str  # such as "id int8, name text"
    rows: Collection[Sequence[Any]]


def run(connection: Connection, statement: str, given: Given | None = None, **parameters: Any) -> list[Row]:
    """With no given rows, nothing is run."""
    if given is not None:
        if not given.rows:
            return []
        table, arrays = _unnest(given)
        statement, parameters = statement.replace("{given}", table), parameters | arrays
    with _cursor(connection) as cursor:
        cursor.execute(statement, parameters, binary=True)
        return cursor.fetchall() if cursor.description else []


def copy(connection: Connection, table: str, columns: str, rows: Iterable[Sequence[Any]]) -> None:
    names, types = _split(columns)
    with _cursor(connection) as cursor, cursor.copy(f"COPY {table} ({', '.join(names)}) FROM STDIN BINARY") as stream:
        stream.set_types(types)
        for row in rows:
            stream.write_row(row)


def array_literal(values: Iterable[int | None]) -> str:
    """For numbers and booleans, Postgres' syntax is JSON's in braces. The driver is twenty times slower at it."""
    return f"{{{msgspec.json.encode(list(values)).decode()[1:-1]}}}"


def _unnest(given: Given) -> tuple[str, dict[str, Any]]:
    names, types = _split(given.columns)
    arguments, arrays = [], {}
    for name, type_, values in zip(names, types, zip(*given.rows, strict=True), strict=True):
        plain = type_ in PLAIN_TYPES
        arguments.append(f"%(given_{name}){'s' if plain else 'b'}::{type_}[]")
        arrays[f"given_{name}"] = array_literal(values) if plain else list(values)
    return f"unnest({', '.join(arguments)}) AS given({', '.join(names)})", arrays


def _split(columns: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    names, types = zip(*(column.split() for column in columns.split(",")), strict=True)
    return names, types


def _cursor(connection: Connection) -> psycopg.Cursor[Row]:
    return cast(psycopg.Connection[Row], connection.connection.driver_connection).cursor()
