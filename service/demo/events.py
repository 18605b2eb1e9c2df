"""A demo cluster's history, as the watch events that a collector would have sent."""

import uuid
from collections.abc import Iterator
from random import Random

from service.demo.controllers import daemon_pods, pods_to_schedule
from service.demo.model import POOL_LABEL, Cluster, DaemonSet, Json, Namespace, Node, Pod, Workload
from service.demo.period import Period
from service.demo.quotas import quota_statuses
from service.demo.scheduler import schedule
from service.kube.resources import add
from service.kube.times import format_time

NAME_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"


def events_of(cluster: Cluster, period: Period) -> Iterator[Json]:
    random = Random(cluster.name)
    pods = pods_to_schedule(cluster.workloads, period, random)
    daemon_sets = [each for each in cluster.workloads if isinstance(each, DaemonSet)]
    daemons = add(*(each.template_at(period.start).requests for each in daemon_sets))
    nodes = [
        node
        for pool in cluster.pools
        for node in schedule(pool, (pod for pod in pods if pod.workload.pool == pool.name), daemons, period.start)
    ]
    pods += daemon_pods(daemon_sets, nodes)
    for node in nodes:
        yield from _node_events(node, period, random)
    for namespace in cluster.namespaces:
        yield from _namespace_events(namespace, period, random)
        if namespace.quota_peaks:
            yield from _quota_events(
                namespace, [pod for pod in pods if pod.workload.namespace == namespace.name], period
            )
    for workload in cluster.workloads:
        yield _workload_event(workload, period, random)
    for pod in pods:
        yield from _pod_events(pod, period, random)


def _node_events(node: Node, period: Period, random: Random) -> Iterator[Json]:
    metadata = _metadata(node.name, node.start, random) | {"labels": {POOL_LABEL: node.pool.name}}
    body = {"kind": "Node", "metadata": metadata, "status": {"allocatable": node.pool.allocatable}}
    yield _event("ADDED", node.start, body)
    if node.end <= period.now:
        yield _event("DELETED", node.end, body)


def _namespace_events(namespace: Namespace, period: Period, random: Random) -> Iterator[Json]:
    metadata = _metadata(namespace.name, period.start, random)
    for since, team in namespace.teams.items():
        body = {"kind": "Namespace", "metadata": metadata | {"labels": {"team": team}}}
        yield _event("MODIFIED", max(since, period.start), body)


def _quota_events(namespace: Namespace, pods: list[Pod], period: Period) -> Iterator[Json]:
    metadata = {"name": "compute", "namespace": namespace.name}
    for time, status in quota_statuses(namespace.quota_peaks, pods, period).items():
        yield _event("MODIFIED", time, {"kind": "ResourceQuota", "metadata": metadata, "status": status})


def _workload_event(workload: Workload, period: Period, random: Random) -> Json:
    """Has no spec, so it gives labels and makes no declaration."""
    created = max(min(workload.templates), period.start)
    labels = {"app": workload.name} | ({"team": workload.team} if workload.team else {})
    metadata = _metadata(workload.name, created, random) | {"namespace": workload.namespace, "labels": labels}
    return _event("ADDED", created, {"kind": workload.kind, "metadata": metadata})


def _pod_events(pod: Pod, period: Period, random: Random) -> Iterator[Json]:
    """A pod's status tells when it started, so one that is never resized needs only its last event."""
    workload, (owner_kind, owner_name) = pod.workload, pod.owner
    name = pod.name or f"{owner_name}-{''.join(random.choices(NAME_SUFFIX_LETTERS, k=5))}"
    metadata = _metadata(name, pod.start, random) | {
        "namespace": workload.namespace,
        "labels": {"app": workload.name, **pod.labels},
        "annotations": workload.annotations or None,
        "ownerReferences": [{"kind": owner_kind, "name": owner_name, "controller": True}],
    }

    def body(spec: Json) -> Json:
        placed = spec | {"nodeName": pod.node}
        return {"kind": "Pod", "metadata": metadata, "spec": placed, "status": _pod_status(pod, spec)}

    if len(pod.templates) > 1:
        yield from (_event("MODIFIED", since, body(template.spec)) for since, template in pod.templates.items())
    last = body(pod.templates[max(pod.templates)].spec)
    yield _event("DELETED" if pod.end <= period.now else "MODIFIED", min(pod.end, period.now), last)


def _pod_status(pod: Pod, spec: Json) -> Json:
    if pod.node is None:
        unschedulable = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        return {"phase": "Pending", "conditions": [unschedulable]}
    running = {"running": {"startedAt": format_time(pod.start + 20 * len(spec.get("initContainers", ())))}}
    statuses = [{"name": container["name"], "state": running} for container in spec["containers"]]
    return {"phase": "Running", "containerStatuses": statuses}


def _metadata(name: str, created: int, random: Random) -> Json:
    uid = uuid.UUID(int=random.getrandbits(128), version=4)
    return {"name": name, "uid": str(uid), "creationTimestamp": format_time(created)}


def _event(kind: str, time: int, body: Json) -> Json:
    return {"type": kind, "observed_at": time, "object": body}
