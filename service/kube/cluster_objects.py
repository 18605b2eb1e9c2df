"""A Node, LimitRange or RuntimeClass, cut down to the part that bears on pods."""

from typing import NamedTuple

CLUSTER_WIDE = ""


class ClusterObject(NamedTuple):
    kind: str
    namespace: str
    name: str
    body: str | None  # JSON: allocatable, the spec or the overhead. None once deleted
