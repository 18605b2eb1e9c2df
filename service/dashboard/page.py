"""What every page shares: its parameters, which all live in the URL, and its links."""

from datetime import UTC, datetime
from typing import Any

from flask import render_template, request, url_for
from marshmallow import Schema, ValidationError
from werkzeug.datastructures import MultiDict

from service.api.parameters import Arguments, zone_names
from service.api.request_context import context
from service.dashboard.units import ago
from service.db.workloads import WorkloadPath
from service.errors import FieldError, InvalidError
from service.inventory.clusters import Cluster, list_clusters

CARRIED = ("window", "from", "to", "tz", "prices")  # from one page to the next


def arguments_of(schema: type[Schema]) -> Arguments:
    """Reads the API's parameters from the URL. Others, such as a table's sorting, are left to the page."""
    parameters = schema()
    known = {field.data_key or name for name, field in parameters.fields.items()}
    query = MultiDict(given(*known))
    if "from" in query:  # without scripts, the form sends both
        query.pop("window", None)
    try:
        arguments: Arguments = parameters.load(query)
    except ValidationError as error:
        raise InvalidError(FieldError(name, messages[0]) for name, messages in error.messages_dict.items()) from None
    return arguments


def given(*names: str) -> dict[str, str]:
    return {name: request.args[name] for name in names if request.args.get(name)}


def link(endpoint: str, **values: Any) -> str:
    return url_for(endpoint, **{**given(*CARRIED), **values})


def workload_link(path: WorkloadPath) -> str:
    return link("dashboard.workload", **path._asdict())


def local(time: datetime | None, arguments: Arguments) -> str:
    """The time in the page's zone."""
    return time.astimezone(arguments.get("tz", UTC)).strftime("%Y-%m-%d %H:%M:%S") if time else ""


def render(template: str, arguments: Arguments, only_cluster: str | None = None, **values: Any) -> str:
    """Renders a page, with a warning for each cluster or namespace on it that has stopped reporting."""
    clusters = list_clusters(context()).items
    shown = (only_cluster,) if only_cluster else arguments.get("cluster")
    silent = [
        {"cluster": cluster.name, "namespace": namespace, "since": local(as_of, arguments), "ago": ago(age)}
        for cluster in clusters
        if not cluster.retired and (not shown or cluster.name in shown)
        for namespace, as_of in _senders(cluster)
        if (age := context().now - int(as_of.timestamp())) > context().gap_seconds
    ]
    return render_template(template, clusters=clusters, silent=silent, zones=zone_names(), **values)


def _senders(cluster: Cluster) -> list[tuple[str | None, datetime]]:
    """Gives the `as_of` of each namespace with a sender of its own, and with None that of the rest if it is older."""
    own: list[tuple[str | None, datetime]] = [(each.name, each.as_of) for each in cluster.namespaces]
    return [(None, cluster.as_of), *own] if cluster.as_of and all(cluster.as_of < as_of for _, as_of in own) else own
