"""What a report can be grouped by. A new dimension is an entry in DIMENSIONS, and its field in GroupNames."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypedDict, cast

from msgspec import Meta
from sqlalchemy import ColumnElement, Text, column

from service.db.tables import clusters, label_sets, nodes, workloads
from service.db.workloads import PATH, WorkloadPath
from service.errors import quoted
from service.kube.names import is_qualified_name

LABEL = "label:"
MAX_DIMENSIONS = 8

IdColumn = Literal["cluster_id", "workload_id", "label_set_id", "node_id", "source"]


class GroupNames(TypedDict, total=False):
    """The fields that say which group a row is of. Replies, CSV and `sort` take them from here."""

    cluster: str
    namespace: str
    kind: str
    name: str
    node: Annotated[str | None, Meta(description="Null for declared pods.")]
    source: Literal["observed", "declared"]
    labels: dict[str, str | None]


@dataclass(frozen=True, slots=True)
class Dimension:
    name: str  # as `group_by` spells it
    id_column: IdColumn = field(compare=False)  # of `holds`, which leads to the table that has its fields
    fields: Mapping[str, ColumnElement[Any]] = field(compare=False)
    by_id: bool = field(default=False, compare=False)  # each id is a group; otherwise each value of its one field is

    @property
    def splits_workloads(self) -> bool:
        """Whether the pods of one workload can differ in it."""
        return self.id_column not in ("cluster_id", "workload_id")


CLUSTER = Dimension("cluster", "cluster_id", {"cluster": clusters.c.name}, by_id=True)
NAMESPACE = Dimension("namespace", "workload_id", {"namespace": workloads.c.namespace})
WORKLOAD = Dimension("workload", "workload_id", dict(zip(WorkloadPath._fields, PATH, strict=True)), by_id=True)
KIND = Dimension("kind", "workload_id", {"kind": workloads.c.kind})
NODE = Dimension("node", "node_id", {"node": nodes.c.name}, by_id=True)
SOURCE = Dimension("source", "source", {"source": column("source", Text)})

DIMENSIONS = {dimension.name: dimension for dimension in (CLUSTER, NAMESPACE, WORKLOAD, KIND, NODE, SOURCE)}


def label_keys(dimensions: Iterable[Dimension]) -> list[str]:
    return [each.name.removeprefix(LABEL) for each in dimensions if each.name.startswith(LABEL)]


def label(key: str) -> Dimension:
    return Dimension(LABEL + key, "label_set_id", {LABEL + key: label_sets.c.labels[key].astext.collate("C")})


def parse_dimensions(names: Collection[str]) -> tuple[Dimension, ...]:
    if not 0 < len(names) <= MAX_DIMENSIONS:
        raise ValueError(f"must name from 1 to {MAX_DIMENSIONS} things to group by")
    return tuple(map(_parse_dimension, dict.fromkeys(names)))


def _parse_dimension(name: str) -> Dimension:
    if name in DIMENSIONS:
        return DIMENSIONS[name]
    if name.startswith(LABEL) and is_qualified_name(key := name.removeprefix(LABEL)):
        return label(key)
    raise ValueError(f"{quoted(name)} must be one of {', '.join(DIMENSIONS)} or label:KEY")


def fields_of(dimensions: Iterable[Dimension]) -> dict[str, Dimension]:
    """Lists the fields of a row in order, each with a dimension that has it."""
    in_order = sorted(dimensions, key=lambda dimension: dimension != CLUSTER)
    return {name: dimension for dimension in in_order for name in dimension.fields}


def group_names(fields: Iterable[str], values: Sequence[str | None]) -> GroupNames:
    """Puts the values of `fields_of` together, with the labels in a mapping of their own."""
    names: dict[str, Any] = {}
    for name, value in zip(fields, values, strict=True):
        if name.startswith(LABEL):
            names.setdefault("labels", {})[name.removeprefix(LABEL)] = value
        else:
            names[name] = value and sys.intern(value)  # most repeat in many groups
    return cast(GroupNames, names)
