"""What a report can be grouped by. A new dimension is an entry in DIMENSIONS, and its field in GroupNames."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, TypedDict

from msgspec import Meta
from sqlalchemy import ColumnElement, Connection, Subquery, Table, select

from service.db import bulk
from service.db.tables import clusters, nodes, series, workloads
from service.db.workloads import WorkloadPath, paths_by_id
from service.errors import quoted
from service.kube.names import is_qualified_name

LABEL = "label:"
MAX_DIMENSIONS = 8


class GroupNames(TypedDict, total=False):
    """The fields that say which group a row is of. Replies, CSV and `sort` take them from here."""

    cluster: str
    namespace: str
    kind: str
    name: str
    node: Annotated[str | None, Meta(description="Null for declared pods.")]
    labels: dict[str, str | None]


NameLookup = Callable[[Connection, Collection[Any]], Mapping[Any, GroupNames]]


@dataclass(frozen=True, slots=True)
class Dimension:
    name: str  # as `group_by` spells it
    # What the query groups by: a column of `series`, of `workloads`, or of the sums that it is given.
    key: Callable[[Subquery], ColumnElement[Any]] = field(compare=False)
    # The row's fields for each value of that key.
    names: NameLookup = field(compare=False)
    # Whether the pods of one workload can differ in it. If so its groups have no peaks.
    splits_workloads: bool = field(compare=False)


def workload_names(path: WorkloadPath) -> GroupNames:
    return {"cluster": path.cluster, "namespace": path.namespace, "kind": path.kind, "name": path.name}


def _as_is(names: Callable[[Any], GroupNames]) -> NameLookup:
    """For a key that is its own name."""
    return lambda _, keys: {key: names(key) for key in keys}


def _from_table(table: Table, names: Callable[[Any], GroupNames]) -> NameLookup:
    """For a key that is an id in a table with names."""

    def look_up(connection: Connection, ids: Collection[int | None]) -> dict[int | None, GroupNames]:
        found = dict(connection.execute(select(table.c.id, table.c.name).where(bulk.is_any(table.c.id, ids))).all())
        return {id_: names(found.get(id_)) for id_ in ids}

    return look_up


def _workloads(connection: Connection, ids: Collection[int]) -> dict[int, GroupNames]:
    return {id_: workload_names(path) for id_, path in paths_by_id(connection, ids).items()}


CLUSTER = Dimension("cluster", lambda sums: sums.c.cluster_id, _from_table(clusters, lambda n: {"cluster": n}), False)
NAMESPACE = Dimension("namespace", lambda _: workloads.c.namespace, _as_is(lambda n: {"namespace": n}), False)
WORKLOAD = Dimension("workload", lambda _: series.c.workload_id, _workloads, False)
KIND = Dimension("kind", lambda _: workloads.c.kind, _as_is(lambda kind: {"kind": kind}), False)
NODE = Dimension("node", lambda sums: sums.c.node_id, _from_table(nodes, lambda name: {"node": name}), True)

DIMENSIONS = {dimension.name: dimension for dimension in (CLUSTER, NAMESPACE, WORKLOAD, KIND, NODE)}


def label(key: str) -> Dimension:
    return Dimension(LABEL + key, lambda _: series.c.labels[key].astext, _as_is(lambda v: {"labels": {key: v}}), True)


def parse_dimensions(names: Collection[str]) -> tuple[Dimension, ...]:
    dimensions = tuple(map(_parse_dimension, names))
    if not 0 < len(dimensions) <= MAX_DIMENSIONS:
        raise ValueError(f"must name from 1 to {MAX_DIMENSIONS} things to group by")
    return dimensions


def _parse_dimension(name: str) -> Dimension:
    if name in DIMENSIONS:
        return DIMENSIONS[name]
    if name.startswith(LABEL) and is_qualified_name(key := name.removeprefix(LABEL)):
        return label(key)
    raise ValueError(f"{quoted(name)} must be one of {', '.join(DIMENSIONS)} or label:KEY")


def merged_names(first: GroupNames, second: GroupNames) -> GroupNames:
    merged = first | second
    if "labels" in first and "labels" in second:
        merged["labels"] = first["labels"] | second["labels"]
    return merged
