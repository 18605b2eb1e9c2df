"""Replies as CSV that a spreadsheet opens as it should."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def to_csv(rows: Sequence[Mapping[str, Any]], template: Mapping[str, Any]) -> str:
    """Nested fields become columns such as `cpu.request_hours`. With no rows, the template gives the header."""
    flat = [dict(_flatten(row)) for row in rows]
    columns = list(dict.fromkeys(column for row in flat or [dict(_flatten(template))] for column in row))
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in flat)
    text = output.getvalue()
    # Excel needs the mark to read UTF-8, and it trips up scripts, so only files that need it have it.
    return text if text.isascii() else f"\ufeff{text}"


def _flatten(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flatten(value, {"resources": "", "labels": "label:"}.get(prefix + key, f"{prefix}{key}."))
        else:
            yield prefix + key, value


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return msgspec.json.encode(value).decode()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
