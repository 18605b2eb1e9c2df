"""The objects around pods that bear on them: LimitRanges, RuntimeClasses, ResourceQuotas and Nodes."""

from dataclasses import dataclass, field

from msgspec import Struct

from service.errors import FieldError, InvalidError
from service.json_codec import from_json, to_json
from service.kube.admission import Policies
from service.kube.cluster_objects import CLUSTER_WIDE, ClusterObject
from service.kube.limit_range import Bounds, read_limit_range
from service.kube.objects import LimitRangeSpec, NodeStatus, Overhead, ResourceQuotaSpec
from service.kube.quota import Quota, read_quota
from service.kube.resources import ResourceList, as_stored, ordered, read_resources
from service.parsing.decoding import decoder
from service.parsing.documents import Document
from service.parsing.manifests import STORABLE_RULE, decode_metadata, is_storable

REMEMBERED_KINDS = ("LimitRange", "RuntimeClass", "Node")
MAX_PER_NAMESPACE = 100


class _RuntimeClass(Struct):
    overhead: Overhead | None = None


_decode_limit_range = decoder(LimitRangeSpec, "spec")
_decode_runtime_class = decoder(_RuntimeClass, "")
_decode_node_status = decoder(NodeStatus, "status")
_decode_quota = decoder(ResourceQuotaSpec, "spec")


def read_cluster_object(document: Document, default_namespace: str) -> ClusterObject:
    """Validates a LimitRange, RuntimeClass or Node, and keeps the part that bears on pods."""
    errors: list[FieldError] = []
    namespace, name = _place(document, default_namespace)
    body: object
    if document.kind == "LimitRange":
        read_limit_range(name, body := _decode_limit_range(document.spec), errors)
    elif document.kind == "RuntimeClass":
        overhead = _decode_runtime_class(document.raw).overhead or Overhead()
        body = ordered(as_stored(read_resources(overhead.pod_fixed, "overhead.podFixed", errors)))
    else:
        status = _decode_node_status(document.status)
        allocatable = read_resources(status.allocatable, "status.allocatable", errors)
        body = ordered(as_stored(allocatable or read_resources(status.capacity, "status.capacity", errors)))
    if errors:
        raise InvalidError(errors)
    text = None if document.event == "DELETED" else to_json(body).decode()
    return ClusterObject(document.kind, namespace if document.kind == "LimitRange" else CLUSTER_WIDE, name, text)


def read_resource_quota(document: Document, default_namespace: str) -> Quota:
    errors: list[FieldError] = []
    quota = read_quota(*_place(document, default_namespace), _decode_quota(document.spec), errors)
    if errors:
        raise InvalidError(errors)
    return quota


def _place(document: Document, default_namespace: str) -> tuple[str, str]:
    metadata = decode_metadata(document.metadata)
    namespace, name = metadata.namespace or default_namespace, metadata.name
    if not name:
        raise InvalidError("is missing", "metadata.name")
    if not is_storable(name) or not is_storable(namespace):
        raise InvalidError(f"its name and namespace {STORABLE_RULE}", "metadata")
    return namespace, name


@dataclass(slots=True)
class ClusterPolicies:
    """A cluster's LimitRanges and RuntimeClasses. A later object replaces an earlier one of the same name."""

    limit_ranges: dict[str, dict[str, list[Bounds]]] = field(default_factory=dict)
    runtime_classes: dict[str, ResourceList] = field(default_factory=dict)

    def add(self, found: ClusterObject) -> None:
        if found.kind == "LimitRange":
            in_namespace = self.limit_ranges.setdefault(found.namespace, {})
            in_namespace[found.name] = read_limit_range(
                found.name, _decode_limit_range((found.body or "{}").encode()), []
            )
        elif found.kind == "RuntimeClass" and found.body:
            self.runtime_classes[found.name] = from_json(found.body, ResourceList)
        elif found.kind == "RuntimeClass":
            self.runtime_classes.pop(found.name, None)

    def for_namespace(self, namespace: str) -> Policies:
        # Kubernetes promises no order among LimitRanges. By name, the result is at least always the same.
        by_name = self.limit_ranges.get(namespace, {})
        if len(by_name) > MAX_PER_NAMESPACE:
            raise InvalidError(f"its namespace has more than {MAX_PER_NAMESPACE} LimitRanges, which is the limit")
        return Policies([bounds for name in sorted(by_name) for bounds in by_name[name]], self.runtime_classes)
