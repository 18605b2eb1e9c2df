"""The labels that a pod can be found by: its own, and those of its workload, its namespace and its node."""

from typing import Literal, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, FromClause, case, cast, func

from service.db.tables import cluster_objects, label_sets, node_states
from service.kube.selectors import Requirement

LabelKind = Literal["label", "namespace_label", "workload_label", "inherited_label", "node_label"]

namespace_objects = cluster_objects.alias("namespace_objects")
workload_objects = cluster_objects.alias("workload_objects")

# The first of its tables that has the key gives the value.
LABEL_TABLES: dict[LabelKind, tuple[FromClause, ...]] = {
    "label": (label_sets,),
    "namespace_label": (namespace_objects,),
    "workload_label": (workload_objects,),
    "inherited_label": (label_sets, workload_objects, namespace_objects),
    "node_label": (node_states,),
}


class Label(NamedTuple):
    kind: LabelKind
    key: str

    @property
    def tables(self) -> tuple[FromClause, ...]:
        return LABEL_TABLES[self.kind]

    @property
    def value(self) -> ColumnElement[str]:
        first, *others = (table.c.labels[self.key].astext for table in self.tables)
        return func.coalesce(first, *others) if others else first


def matches(kind: LabelKind, requirement: Requirement) -> ColumnElement[bool]:
    value = Label(kind, requirement.key).value
    match requirement.operator:
        case "in":
            return value.in_(requirement.values)
        case "notin":
            return func.coalesce(value.not_in(requirement.values), True)
        case "exists":
            return value.is_not(None)
        case "absent":
            return value.is_(None)
    number, bound = case((value.regexp_match("^[0-9]{1,18}$"), cast(value, BigInteger))), int(requirement.values[0])
    return number < bound if requirement.operator == "<" else number > bound
