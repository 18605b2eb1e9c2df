"""Which workload a pod belongs to, from the pod alone."""

import re
from typing import NamedTuple

from msgspec import Struct

from service.kube.objects import Metadata

HASH_LABELS = {"pod-template-hash": "Deployment", "rollouts-pod-template-hash": "Rollout"}
MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
CONFIG_ANNOTATION = "openshift.io/deployment-config.name"
NUMBERED_ROLLOUT = re.compile(r"(.+)-[0-9]+")
CRON_RUN = re.compile(r"(.+)-([0-9]{8,9})")
LATEST_CRON_START = 30 * 86400

# Labels that differ per pod, run or rollout. Grouping history by them would make a group of each pod.
VOLATILE_LABELS = frozenset(
    {
        *HASH_LABELS,
        "controller-revision-hash",
        "pod-template-generation",
        "controller-uid",
        "job-name",
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-name",
        "batch.kubernetes.io/job-completion-index",
        "apps.kubernetes.io/pod-index",
        "statefulset.kubernetes.io/pod-name",
        "spark-app-selector",
        "spark-exec-id",
    }
)


class Workload(NamedTuple):
    namespace: str
    kind: str
    name: str


class WorkloadName(Struct, frozen=True):
    """A workload within its namespace."""

    kind: str
    name: str


def workload_of(metadata: Metadata, namespace: str, name: str, node: str | None, created: int | None) -> Workload:
    owner = metadata.controller
    if (owner and owner.kind == "Node") or MIRROR_ANNOTATION in (metadata.annotations or ()):
        return Workload(namespace, "StaticPod", name.removesuffix(f"-{node or (owner and owner.name)}") or name)
    if not (owner and owner.kind and owner.name):
        return Workload(namespace, "Pod", name)
    if owner.kind == "ReplicaSet" and metadata.labels:
        for label, kind in HASH_LABELS.items():
            suffix = f"-{metadata.labels.get(label)}"
            if label in metadata.labels and owner.name[1:].endswith(suffix):
                return Workload(namespace, kind, owner.name.removesuffix(suffix))
    if owner.kind == "ReplicationController" and (rollout := NUMBERED_ROLLOUT.fullmatch(owner.name)):
        named = (metadata.labels or {}).get("deploymentconfig"), (metadata.annotations or {}).get(CONFIG_ANNOTATION)
        if rollout[1] in named:
            return Workload(namespace, "DeploymentConfig", rollout[1])
    # A CronJob names each Job after the minute it was due. Only the Job links to it, so this is a guess.
    if owner.kind == "Job" and created is not None:
        run = CRON_RUN.fullmatch(owner.name)
        if run and 0 <= created - 60 * int(run[2]) <= LATEST_CRON_START:
            return Workload(namespace, "CronJob", run[1])
    return Workload(namespace, owner.kind, owner.name)


def is_scheduled_run(job: Metadata) -> bool:
    """Whether a CronJob made the Job on schedule. The pods of one that was started by hand count as the Job's own."""
    owner, run = job.controller, CRON_RUN.fullmatch(job.name or "")
    return bool(owner and run and (owner.kind, owner.name) == ("CronJob", run[1]))


def is_part_of_owner(kind: str, metadata: Metadata) -> bool:
    """Whether the object's pods count as its owner's, so that it is no workload itself."""
    if kind in ("ReplicaSet", "ReplicationController"):
        return metadata.controller is not None
    return kind == "Job" and is_scheduled_run(metadata)


def lasting_labels(metadata: Metadata) -> dict[str, str]:
    return {key: value or "" for key, value in (metadata.labels or {}).items() if key not in VOLATILE_LABELS}
