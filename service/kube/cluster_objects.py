"""The objects around pods, each cut down to the part that is kept."""

from typing import NamedTuple

CLUSTER_WIDE = ""

NODE, NAMESPACE, RESOURCE_QUOTA = "Node", "Namespace", "ResourceQuota"
POLICY_KINDS = ("LimitRange", "RuntimeClass")
HOSTNAME_LABEL = "kubernetes.io/hostname"


class ObjectKey(NamedTuple):
    kind: str
    namespace: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class ObjectState(NamedTuple):
    """What one sighting showed. With neither a body nor labels, the object was gone."""

    body: str | None = None  # JSON: a Node's allocatable, a quota's status, a LimitRange's spec or the overhead
    labels: str | None = None  # canonical JSON. None for a Node whose sender left them out
    created: int | None = None
    declared: bool = False  # from a manifest, which has no uid
    imported: bool = False

    @property
    def is_gone(self) -> bool:
        return self.body is None and self.labels is None


GONE = ObjectState()


class ClusterObject(NamedTuple):
    key: ObjectKey
    state: ObjectState
    version: int | None = None  # the resourceVersion
    last_state: ObjectState | None = None  # what a Node's DELETED event showed, which may be all that is seen of it
