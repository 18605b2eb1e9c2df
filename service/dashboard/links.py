"""Links between pages. All that a page shows is decided by its URL."""

from typing import Any
from urllib.parse import quote, urlencode

from flask import g, request, url_for

from service.db.workloads import WorkloadPath

CARRIED = ("window", "from", "to", "through", "tz", "prices")  # from one page to the next


def given(*names: str) -> dict[str, str]:
    return {name: text for name in names if (text := request.args.get(name, "").strip())}


def carry(values: dict[str, str]) -> None:
    """Has this page's links pass on these values, where they are not in its URL."""
    g.carried = values


def link(page: str, **values: Any) -> str:
    return url_for(f"dashboard.{page}", **{**g.get("carried", {}), **given(*CARRIED), **values})


def menu_link(page: str) -> str:
    """Leaves the other page its own default window."""
    return url_for(f"dashboard.{page}", **dict[str, Any](given(*CARRIED)))


def workload_link(path: WorkloadPath) -> str:
    return link("workload", **path._asdict())


def same_page(changed: dict[str, Any], fragment: str | None = None) -> str:
    """This page with other values for some parameters. None removes one."""
    query = {name: value for name, value in (request.args.to_dict() | changed).items() if value is not None}
    return (
        quote(request.script_root + request.path)
        + (f"?{urlencode(query)}" if query else "")
        + (f"#{fragment}" if fragment else "")
    )
