"""Statements over many rows at once. Each column's values travel as one array, typed as the table has it.

`look_up`, `delete_by_key` and `copy` are most of ingest's time in the database, so they go straight to the driver.
"""

import struct
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import msgspec
import psycopg
from psycopg.adapt import Dumper
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Dialect,
    Integer,
    LargeBinary,
    SmallInteger,
    TableValuedAlias,
    Text,
    any_,
    cast,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import JSONB, Insert, insert
from sqlalchemy.types import UserDefinedType

Row = tuple[Any, ...]
Rows = Collection[Sequence[Any]]
Columns = Sequence[Column[Any]]

TYPE_NAMES: dict[type, str] = {
    SmallInteger: "int2",
    Integer: "int4",
    BigInteger: "int8",
    Boolean: "bool",
    LargeBinary: "bytea",
    Text: "text",
    JSONB: "jsonb",
}
NULL_ELEMENT = (-1).to_bytes(4, signed=True)


def unnest(columns: Columns, rows: Rows) -> TableValuedAlias:
    """The rows as a table to select from, with the names and types of these columns."""
    arrays = (_array(column, values) for column, values in zip(columns, _transposed(columns, rows), strict=True))
    return func.unnest(*arrays).table_valued(*(column.key for column in columns)).render_derived("given")


def is_any(column: Column[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """Like `in_`, with one parameter however many values there are."""
    return column == any_(_array(column, values))


def insert_rows(columns: Columns, rows: Rows) -> Insert:
    """One INSERT of all the rows, to which the caller can add ON CONFLICT and RETURNING."""
    return insert(columns[0].table).from_select(columns, select(unnest(columns, rows)))


def look_up(connection: Connection, key: Columns, keys: Rows, wanted: Columns) -> list[Row]:
    """The wanted columns of the rows that have one of the keys."""
    return _run_by_key(connection, "{}", key, keys, _names(wanted))


def delete_by_key(connection: Connection, key: Columns, keys: Rows) -> None:
    _run_by_key(connection, f"DELETE FROM {key[0].table.name} WHERE ctid = ANY(ARRAY({{}}))", key, keys, "ctid")


def copy(connection: Connection, columns: Columns, rows: Iterable[Sequence[Any]]) -> None:
    statement = f"COPY {columns[0].table.name} ({_names(columns)}) FROM STDIN BINARY"
    with _cursor(connection) as cursor, cursor.copy(statement) as stream:
        stream.set_types([_type_name(column) for column in columns])
        for row in rows:
            stream.write_row(row)


def array_literal(values: Iterable[int | None]) -> str:
    """An array of numbers or booleans, whose syntax is JSON's in braces. The driver is twenty times slower at it."""
    return f"{{{msgspec.json.encode(list(values)).decode()[1:-1]}}}"


def _run_by_key(connection: Connection, statement: str, key: Columns, keys: Rows, selected: str) -> list[Row]:
    if not keys:
        return []
    types = [_type_name(column) for column in key]
    given = f"unnest({', '.join(f'%s::{name}[]' for name in types)}) AS given({_names(key)})"
    condition = " AND ".join(f"{column.name} = given.{column.name}" for column in key)
    # One index probe per key. As a plain join, stale statistics can make it compare every key with every row.
    probe = f"SELECT {selected} FROM {key[0].table.name} WHERE {condition} OFFSET 0"
    arrays = list(map(_pack, types, _transposed(key, keys)))
    with _cursor(connection) as cursor:
        cursor.execute(statement.format(f"SELECT found.* FROM {given}, LATERAL ({probe}) found"), arrays, binary=True)
        return cursor.fetchall() if cursor.description else []


def _cursor(connection: Connection) -> psycopg.Cursor[Row]:
    driver: Any = connection.connection.driver_connection
    cursor: psycopg.Cursor[Row] = driver.cursor()
    return cursor


def _names(columns: Columns) -> str:
    return ", ".join(column.name for column in columns)


def _type_name(column: Column[Any]) -> str:
    return TYPE_NAMES[type(column.type)]


def _transposed(columns: Columns, rows: Rows) -> Iterable[Sequence[Any]]:
    return zip(*rows, strict=True) if rows else [()] * len(columns)


def _array(column: Column[Any], values: Iterable[Any]) -> ColumnElement[Any]:
    return cast(list(values), _ArrayType(_type_name(column)))


class _ArrayType(UserDefinedType[Any]):
    cache_ok = True

    def __init__(self, element: str) -> None:
        self.element = element

    def get_col_spec(self, **_: Any) -> str:
        return f"{self.element}[]"

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], object]:
        return lambda values: _pack(self.element, values)


def _pack(element: str, values: Iterable[Any]) -> object:
    """The values in a form that the driver need not inspect one by one, which takes longer than the statements do."""
    if element == "bytea":
        return _ByteaArray(values)
    if element in ("text", "jsonb"):
        return _TextArray(None if value is None else value.encode() for value in values)
    return array_literal(values)


class _ByteaArray(tuple[bytes | None, ...]):
    element = psycopg.postgres.types["bytea"]


class _TextArray(_ByteaArray):
    element = psycopg.postgres.types["text"]


def _register_dumper(array: type[_ByteaArray]) -> None:
    class ArrayDumper(Dumper):
        format, oid = psycopg.pq.Format.BINARY, array.element.array_oid

        def dump(self, obj: _ByteaArray) -> bytes:
            header = struct.pack("!5i", 1, 1, array.element.oid, len(obj), 1)  # one dimension, nullable, counted from 1
            return header + b"".join([NULL_ELEMENT if v is None else len(v).to_bytes(4) + v for v in obj])

    psycopg.adapters.register_dumper(array, ArrayDumper)


_register_dumper(_ByteaArray)
_register_dumper(_TextArray)
