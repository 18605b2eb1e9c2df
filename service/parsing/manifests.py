"""Pods, and objects with a pod template, as typed values."""

from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

import msgspec
from msgspec import Raw, Struct

from service.errors import FieldError, InvalidError, WarningMessage, quoted
from service.kube import names
from service.kube.breakdown import PodInput
from service.kube.lifecycle import Lifecycle, read_lifecycle
from service.kube.objects import Metadata, PodSpec, PodStatus, PodTemplate
from service.kube.owners import Workload, lasting_labels, workload_of
from service.kube.replicas import RUN_TO_COMPLETION, Replicas, dig, replicas_of
from service.kube.resize import essentials
from service.kube.startup import ANNOTATION_PREFIXES
from service.parsing import limits
from service.parsing.decoding import NULL, convert, decoder
from service.parsing.documents import NO_KIND, Document

TEMPLATE_PATHS = {
    **dict.fromkeys(
        ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"), "spec.template"
    ),
    "CronJob": "spec.jobTemplate.spec.template",
    "PodTemplate": "template",
}
KNOWN_KINDS = {kind.lower(): kind for kind in ("Pod", *TEMPLATE_PATHS)}
WATCHED_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job")
OWNED_RUNS = (("Job", "CronJob"), ("ReplicationController", "DeploymentConfig"))
NEVER_READ = ("Secret", "ConfigMap", NO_KIND)
ONE_POD = Replicas(1, 1)
HELM_HOOK = "helm.sh/hook"
MAX_NAME = 253
STORABLE_RULE = f"must be up to {MAX_NAME} printable characters"


class Defaults(Struct, frozen=True):
    """What the caller says about objects that do not say it themselves."""

    namespace: str = "default"
    name: str | None = None
    nodes: int | None = None


class Manifest(Struct, gc=False):
    document: Document
    name: str
    workload: Workload
    metadata: Metadata
    labels: dict[str, str]  # the pods', without those that differ per pod
    pod: PodInput
    replicas: Replicas
    warnings: list[WarningMessage]
    errors: list[FieldError]  # that did not stop the reading. The calculator raises them together with its own
    node: str | None = None
    lifecycle: Lifecycle | None = None  # of a Pod

    @property
    def owned(self) -> bool:
        """A template that a controller stamps out, such as a Deployment's ReplicaSet."""
        return self.document.kind != "Pod" and self.metadata.controller is not None

    @property
    def keeps_running(self) -> bool:
        """False for a Job or a Helm hook, whose manifest does not say for how long it runs."""
        return self.workload.kind not in RUN_TO_COMPLETION and HELM_HOOK not in (self.metadata.annotations or ())


class _CustomPodSpec(Struct):
    containers: list[Raw]


class _CustomTemplate(Struct):
    spec: _CustomPodSpec


class _CustomSpec(Struct):
    template: _CustomTemplate


_decode_custom = msgspec.json.Decoder(_CustomSpec).decode
decode_metadata = decoder(Metadata, "metadata")
_decode_fields = decoder(dict[str, Raw], "metadata")
_decode_spec = decoder(PodSpec, "spec")
_decode_status = decoder(PodStatus, "status")
_decode_object = decoder(dict[str, Any], "")


def _intended_kind(kind: str) -> str | None:
    """The known kind that this one is, or is a misspelling of. A misspelt kind is refused instead of skipped."""
    return KNOWN_KINDS.get(kind.lower()) or KNOWN_KINDS.get(
        "".join(filter(str.isalnum, normalize("NFKC", kind[:100]))).lower()
    )


def has_only_labels(document: Document) -> bool:
    """True for a workload as the collector sends it: from a cluster, and without its spec."""
    return document.kind in WATCHED_KINDS and document.uid is not None and document.spec == NULL


def has_pods(document: Document) -> bool:
    if document.event in ("BOOKMARK", "ERROR") or document.kind in NEVER_READ or has_only_labels(document):
        return False
    if _intended_kind(document.kind):
        return True
    try:
        return bool(_decode_custom(document.spec).template.spec.containers)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False


def read_manifest(document: Document, defaults: Defaults, seen_at: int) -> Manifest:
    """Decodes a Pod or a pod template. Raises InvalidError for an error that stops the reading."""
    if len(document.raw) > limits.OBJECT_BYTES:
        raise InvalidError(f"is over {limits.OBJECT_BYTES // limits.MIB} MiB, which the API server would refuse too")
    if (kind := _intended_kind(document.kind) or document.kind) != document.kind:
        raise InvalidError(f"{quoted(document.kind)} is not a kind: did you mean {kind}?", "kind")
    fields = _decode_fields(document.metadata)
    if fields.pop("managedFields", None) is not None:  # half of a pod's bytes: never go through them again
        document.metadata = Raw(msgspec.json.encode(fields))
    metadata = decode_metadata(document.metadata)
    namespace = metadata.namespace or defaults.namespace
    name = metadata.name or (metadata.generate_name or "").rstrip("-.") or defaults.name or ""
    own = Workload(namespace, kind, name)
    if kind == "Pod":
        manifest = _read_pod(document, metadata, own, seen_at)
    else:
        manifest = _read_template(document, metadata, own, defaults.nodes)
    manifest.errors.extend(_name_errors(manifest))
    return manifest


def _read_pod(document: Document, metadata: Metadata, own: Workload, seen_at: int) -> Manifest:
    spec, status = _decode_spec(document.spec), _decode_status(document.status)
    lifecycle = read_lifecycle(metadata, spec, status, seen_at)
    node, spec.node_name = spec.node_name or None, None  # so that pods on different nodes share a breakdown
    workload = workload_of(metadata, own.namespace, own.name, node, lifecycle.created)
    pod = PodInput(spec, essentials(status), _startup_annotations(metadata))
    return Manifest(
        document, own.name, workload, metadata, lasting_labels(metadata), pod, ONE_POD, [], [], node, lifecycle
    )


def _read_template(document: Document, metadata: Metadata, own: Workload, nodes: int | None) -> Manifest:
    whole, path = _decode_object(document.raw), TEMPLATE_PATHS.get(own.kind, "spec.template")
    if dig(whole, path) is None:
        raise InvalidError(f"a {own.kind} needs a pod template here: check the indentation", path)
    template = convert(dig(whole, path), PodTemplate, path)
    spec, pod_metadata = template.spec or PodSpec(), template.metadata or Metadata()
    if own.kind not in TEMPLATE_PATHS:  # Knative and others name the containers themselves
        for index, container in enumerate(spec.containers or ()):
            container.name = container.name or f"container-{index}"
    warnings: list[WarningMessage] = []
    errors: list[FieldError] = []
    replicas = replicas_of(own.kind, whole, nodes, errors, warnings)
    workload, owner = own, metadata.controller
    if owner and (own.kind == "ReplicaSet" or (own.kind, owner.kind) in OWNED_RUNS):
        workload = Workload(own.namespace, owner.kind or "", owner.name or "")
    pod = PodInput(spec, None, _startup_annotations(pod_metadata), f"{path}.")
    return Manifest(
        document, own.name, workload, metadata, lasting_labels(pod_metadata), pod, replicas, warnings, errors
    )


def _startup_annotations(metadata: Metadata) -> dict[str, str]:
    annotations = metadata.annotations or {}
    return {key: value for key, value in annotations.items() if value and key.startswith(ANNOTATION_PREFIXES)}


def _name_errors(manifest: Manifest) -> Iterator[FieldError]:
    document, workload = manifest.document, manifest.workload
    if not manifest.name:
        yield FieldError("metadata.name", "is missing: set it, or give the name parameter")
    elif not document.is_observed_pod and not names.is_dns_subdomain(manifest.name):
        yield FieldError("metadata.name", f"{quoted(manifest.name)} must be {names.DNS_SUBDOMAIN_RULE}")
    elif not is_storable(manifest.name):
        yield FieldError("metadata.name", STORABLE_RULE)
    elif not (is_storable(workload.kind) and is_storable(workload.name)) or "/" in workload.kind:
        yield FieldError("metadata.ownerReferences" if manifest.metadata.controller else "kind", STORABLE_RULE)
    if not names.is_dns_label(workload.namespace):
        yield FieldError("metadata.namespace", f"{quoted(workload.namespace)} must be {names.DNS_LABEL_RULE}")
    for field, text in (("metadata.uid", document.uid), ("spec.nodeName", manifest.node)):
        if text and not is_storable(text):
            yield FieldError(field, STORABLE_RULE)
    if "\0" in "".join((*manifest.labels, *manifest.labels.values())):
        yield FieldError(f"{manifest.pod.prefix}metadata.labels", "must not hold a NUL character")


def is_storable(text: str) -> bool:
    return len(text) <= MAX_NAME and text.isprintable()
