"""Whether a reply still gives all that it gave. Each function yields what has been lost or changed."""

import csv
import io
import json
from collections import Counter

WORDING = {"message", "detail"}
AS_SENT = {"metadata", "spec"}
# Their keys are data, so one more is another answer and not a new field.
MAPS = {
    *("requests", "limits", "peak_requests", "peak_limits", "overhead", "steady", "releasable", "allocatable"),
    *("resources", "labels", "defaulted", "downward", "skipped", "exceeded"),
}
BOM = "\ufeff"


def reply_losses(old, new):
    if new["status"] != old["status"]:
        yield f"status: {old['status']} became {new['status']}: {new['body']}"
        return
    yield from json_losses(old["headers"], new["headers"], "headers")
    is_csv = old["headers"].get("Content-Type", "").startswith("text/csv")
    yield from (csv_losses if is_csv else json_losses)(old["body"], new["body"])


def json_losses(old, new, path="body", field=None):
    """Objects may gain fields, and messages may be reworded. 1.0 may be written 1, but an integer must stay one."""
    if type(new) is not type(old) and (type(old), type(new)) != (float, int):
        yield f"{path}: {old!r} became {new!r}"
    elif field in AS_SENT:
        if json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True):
            yield f"{path}: {old!r} became {new!r}"
    elif isinstance(old, dict):
        yield from (f"{path}.{key} is gone" for key in old if key not in new)
        yield from (f"{path}.{key} was not there" for key in new if field in MAPS and key not in old)
        for key in filter(new.__contains__, old):
            yield from json_losses(old[key], new[key], f"{path}.{key}", None if field in MAPS else key)
    elif isinstance(old, list):
        if len(old) != len(new):
            yield f"{path}: {len(old)} items became {len(new)}"
        else:
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from json_losses(*pair, f"{path}[{index}]")
    elif old != new and field not in WORDING:
        yield f"{path}: {old!r} became {new!r}"


def csv_losses(old, new):
    """Columns may be added after the old ones. A cell that holds a JSON list is compared as JSON."""
    if old.startswith(BOM) and not new.startswith(BOM):
        yield "the byte order mark is gone"
    (header, *old_rows), (new_header, *new_rows) = (
        csv.reader(io.StringIO(text.removeprefix(BOM))) for text in (old, new)
    )
    if new_header[: len(header)] != header:
        yield f"header: {header} became {new_header}"
        return
    old_cells, new_cells = (
        [
            {name: json.loads(cell) if cell.startswith("[") else cell for name, cell in zip(header, row, strict=False)}
            for row in rows
        ]
        for rows in (old_rows, new_rows)
    )
    yield from json_losses(old_cells, new_cells, "rows")


def view_losses(old, new):
    """Views and columns may be added. Rows have no order, but each must come as often as it did."""
    for name, view in old.items():
        columns = new.get(name, {}).get("columns", {})
        if lost := list(json_losses(view["columns"], columns, name)):
            yield from lost
            continue
        places = [list(columns).index(column) for column in view["columns"]]
        before = Counter(json.dumps(row) for row in view["rows"])
        after = Counter(json.dumps([row[place] for place in places]) for row in new[name]["rows"])
        yield from (f"{name}: the row {row} is gone" for row in before - after)
        yield from (f"{name}: the row {row} was not there" for row in after - before)
