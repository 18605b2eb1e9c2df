"""The kinds that are collected, and the part of each object that is sent."""

from typing import Any, NamedTuple

from service.parsing.redaction import drop_bookkeeping, redact_pod_spec


class ResourceKind(NamedTuple):
    name: str
    api_path: str
    plural: str
    namespaced: bool
    snapshot_field: str | None = None  # where a snapshot's body lists its names

    def path(self, namespace: str | None) -> str:
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{self.api_path}{scope}/{self.plural}"


POD = ResourceKind("Pod", "/api/v1", "pods", namespaced=True)
NODE = ResourceKind("Node", "/api/v1", "nodes", namespaced=False)
LIMIT_RANGE = ResourceKind("LimitRange", "/api/v1", "limitranges", namespaced=True, snapshot_field="limit_ranges")
RUNTIME_CLASS = ResourceKind(
    "RuntimeClass", "/apis/node.k8s.io/v1", "runtimeclasses", namespaced=False, snapshot_field="runtime_classes"
)
CLUSTER_OBJECT_KINDS = (NODE, LIMIT_RANGE, RUNTIME_CLASS)


def trim(kind: ResourceKind, item: dict[str, Any]) -> dict[str, Any]:
    """Drops what the service would drop, so that it neither fills the buffer nor leaves the cluster."""
    item["kind"] = kind.name  # the items of a list have none
    metadata = item["metadata"]
    if kind is POD:
        drop_bookkeeping(metadata)
        redact_pod_spec(item["spec"])
        return item
    item["metadata"] = {key: metadata[key] for key in ("name", "namespace") if key in metadata}
    if kind is NODE:
        status = item.get("status") or {}
        size = {"allocatable": status.get("allocatable") or status.get("capacity")}
        return {"kind": kind.name, "metadata": item["metadata"], "status": size}
    return item
