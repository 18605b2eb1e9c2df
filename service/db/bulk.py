"""Set-based SQL over many rows at once, straight through the driver."""

import struct
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, cast

import msgspec
import psycopg
from psycopg.adapt import Dumper
from sqlalchemy import Connection

Row = tuple[Any, ...]


class _ByteaArray(tuple[bytes, ...]):
    element = "bytea"


class _TextArray(_ByteaArray):
    element = "text"


def _dumper(array: type[_ByteaArray]) -> type[Dumper]:
    """The driver inspects each element of a list in Python, which takes longer than the statements do."""
    element = psycopg.postgres.types[array.element]

    class ArrayDumper(Dumper):
        format, oid = psycopg.pq.Format.BINARY, element.array_oid

        def dump(self, obj: _ByteaArray) -> bytes:
            header = struct.pack("!5i", 1, 0, element.oid, len(obj), 1)  # one dimension, no nulls, counted from 1
            return header + b"".join([len(value).to_bytes(4) + value for value in obj])

    return ArrayDumper


_DUMPERS = {array: _dumper(array) for array in (_ByteaArray, _TextArray)}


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
        for array, dumper in _DUMPERS.items():
            cursor.adapters.register_dumper(array, dumper)
        cursor.execute(statement, parameters, binary=True)
        return cursor.fetchall() if cursor.description else []


def look_up(connection: Connection, table: str, columns: str, keys: Given) -> list[Row]:
    """These columns of the rows that have the keys, which are named like the table's own columns."""
    return run(connection, _by_key(table, columns, keys), keys)


def remove(connection: Connection, table: str, keys: Given) -> None:
    run(connection, f"DELETE FROM {table} WHERE ctid = ANY(ARRAY({_by_key(table, 'ctid', keys)}))", keys)


def _by_key(table: str, columns: str, keys: Given) -> str:
    # One index probe per key. As a plain join, stale statistics can make it compare every key with every row.
    condition = " AND ".join(f"{name} = given.{name}" for name in _split(keys.columns)[0])
    return f"SELECT found.* FROM {{given}}, LATERAL (SELECT {columns} FROM {table} WHERE {condition} OFFSET 0) found"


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
    arguments: list[str] = []
    arrays: dict[str, Any] = {}
    for name, type_, values in zip(names, types, zip(*given.rows, strict=True), strict=True):
        arguments.append(f"%(given_{name})s::{type_}[]")
        if type_ == "text":
            arrays[f"given_{name}"] = _TextArray(value.encode() for value in values)
        else:
            arrays[f"given_{name}"] = _ByteaArray(values) if type_ == "bytea" else array_literal(values)
    return f"unnest({', '.join(arguments)}) AS given({', '.join(names)})", arrays


def _split(columns: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    names, types = zip(*(column.split() for column in columns.split(",")), strict=True)
    return names, types


def _cursor(connection: Connection) -> psycopg.Cursor[Row]:
    return cast(psycopg.Connection[Row], connection.connection.driver_connection).cursor()
