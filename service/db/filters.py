"""Which workloads and labels a listing or a report covers."""

from dataclasses import dataclass

from sqlalchemy import BigInteger, ColumnElement, case, cast, func, select

from service.db.tables import clusters, label_sets, workloads
from service.kube.selectors import Requirement

NameFilter = tuple[str, ...] | None
"""None is any name. An empty tuple is none at all."""


@dataclass(frozen=True, slots=True)
class Filters:
    clusters: NameFilter = None
    namespaces: NameFilter = None
    kinds: NameFilter = None
    names: NameFilter = None
    search: str | None = None
    selector: tuple[Requirement, ...] = ()
    sources: NameFilter = None  # only reports apply it

    @property
    def splits_workloads(self) -> bool:
        """Whether some pods of a workload may be left out."""
        return bool(self.selector) or self.sources is not None

    @property
    def picks_workloads(self) -> bool:
        """Whether some workloads of a namespace may be left out."""
        return self.kinds is not None or self.names is not None or bool(self.search)

    def on_workloads(self) -> list[ColumnElement[bool]]:
        wanted = {workloads.c.namespace: self.namespaces, workloads.c.kind: self.kinds, workloads.c.name: self.names}
        conditions: list[ColumnElement[bool]] = [c.in_(names) for c, names in wanted.items() if names is not None]
        if self.clusters is not None:
            named = select(clusters.c.id).where(clusters.c.name.in_(self.clusters)).correlate(None)
            conditions.append(workloads.c.cluster_id.in_(named))
        if self.search:
            conditions.append((workloads.c.namespace + "/" + workloads.c.name).icontains(self.search, autoescape=True))
        return conditions

    def on_labels(self) -> list[ColumnElement[bool]]:
        return [_matches(requirement) for requirement in self.selector]


def _matches(requirement: Requirement) -> ColumnElement[bool]:
    value: ColumnElement[str] = label_sets.c.labels[requirement.key].astext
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
