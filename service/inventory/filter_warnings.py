"""Warnings for the filters and groupings that leave more out than they seem to."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from service.auth.grants import Grant
from service.db import clusters
from service.db.filters import Filters
from service.db.tables import namespaces, workloads
from service.errors import WarningMessage, quoted
from service.kube.owners import VOLATILE_LABELS

MAX_NAMES_SHOWN = 10


def filter_warnings(
    connection: Connection, grant: Grant, filters: Filters, label_keys: Iterable[str] = ()
) -> list[WarningMessage]:
    """`filters` are as the caller gave them. What the token may not see gets the same words as what does not exist."""
    warnings = []
    if filters.clusters is not None:
        seen = {cluster.name for cluster in clusters.matching(connection, grant.narrow(Filters(filters.clusters)))}
        warnings += _unknown("cluster", [name for name in filters.clusters if name not in seen], "/v1/clusters")
    if filters.namespaces is not None:
        n, w, reach = namespaces.c, workloads.c, grant.narrow(Filters(filters.clusters, filters.namespaces))
        in_use = select(w.id).where(w.cluster_id == n.cluster_id, w.namespace == n.name, *reach.on_workloads())
        seen = set(connection.scalars(select(n.name).where(n.name.in_(reach.namespaces or ()), in_use.exists())))
        warnings += _unknown("namespace", [name for name in filters.namespaces if name not in seen], "/v1/workloads")
    for key in sorted(VOLATILE_LABELS.intersection([*label_keys, *(each.key for each in filters.selector)])):
        message = f"history leaves out the label {key}, since it differs per pod, run or rollout: no pod has it here"
        warnings.append(WarningMessage("label-not-kept", message))
    return warnings


def partial_view(grant: Grant) -> list[WarningMessage]:
    """Warns that a node has more on it than a token that is limited to namespaces can see."""
    if grant.namespaces is None:
        return []
    return [WarningMessage("partial-view", f"a node's totals count only the namespaces {', '.join(grant.namespaces)}")]


def _unknown(noun: str, names: list[str], listing: str) -> list[WarningMessage]:
    shown = ", ".join(map(quoted, names[:MAX_NAMES_SHOWN])) + (" and others" if names[MAX_NAMES_SHOWN:] else "")
    return [WarningMessage("unknown-name", f"no {noun} is called {shown}: see GET {listing}")] if names else []
