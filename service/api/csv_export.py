"""Replies as CSV that a spreadsheet opens as it should."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import msgspec
from flask import Response, request

from service.inventory.paging import Listing
from service.json_codec import to_plain

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def csv_response(name: str, rows: Sequence[Mapping[str, Any]], template: Mapping[str, Any]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(_to_csv(rows, template), headers=headers, mimetype="text/csv")


def listing_csv(name: str, listing: Listing[Any], columns: Sequence[str]) -> Response:
    """Writes these fields of the items, empty where one has none, with the next page in a Link header."""
    rows = [{column: to_plain(getattr(item, column, None)) for column in columns} for item in listing.items]
    response = csv_response(name, rows, dict.fromkeys(columns))
    if listing.next:
        response.headers["Link"] = f'<?{urlencode(request.args.to_dict() | {"cursor": listing.next})}>; rel="next"'
    return response


def _to_csv(rows: Sequence[Mapping[str, Any]], template: Mapping[str, Any]) -> str:
    """Writes nested fields as columns such as `cpu.request_hours`. With no rows, the template gives the header."""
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
