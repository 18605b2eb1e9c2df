"""Builders for Kubernetes objects, and the sample files."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

from service.calculator.body import calculate_body
from service.calculator.calculation import calculate
from service.errors import InvalidError
from service.json_codec import to_plain
from service.kube.breakdown import BreakdownOptions
from service.kube.versions import parse_version
from service.parsing.documents import ParsedBody
from service.parsing.manifests import Defaults

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
SIDECAR = (ROOT / "examples" / "sidecar.yaml").read_text()
T0 = int(datetime(2025, 6, 2, tzinfo=UTC).timestamp())  # a Monday


def at(hours=0, seconds=0):
    return stamp(T0 + round(hours * 3600) + seconds)


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def sample(name):
    path = DATA / "cluster" / name
    return path.read_bytes() if path.exists() else gzip.decompress(path.with_name(f"{name}.gz").read_bytes())


def container(name="app", cpu=None, limits=None, requests=None, **fields):
    requests = ({} if cpu is None else {"cpu": cpu}) | (requests or {})
    return {"name": name, "image": "app:1", "resources": {"requests": requests, "limits": limits or {}}, **fields}


def sidecar(name="proxy", cpu=None, **fields):
    return container(name, cpu, restartPolicy="Always", **fields)


def manifest(*containers, init=(), name="web", annotations=None, status=None, **spec):
    """A Pod that no cluster has seen."""
    return {
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"containers": list(containers), "initContainers": list(init), **spec},
        "status": status,
    }


def workload(kind="Deployment", name="web", cpu="1", containers=None, labels=None, pod=None, **spec):
    pod_spec = {"containers": containers or [container(cpu=cpu)], **(pod or {})}
    spec["template"] = {"metadata": {"labels": labels or {}}, "spec": pod_spec}
    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": spec}} if kind == "CronJob" else spec
    return {"kind": kind, "metadata": {"name": name}, "spec": spec}


def template(cpu):
    return {"spec": {"containers": [container(cpu=cpu)]}}


def custom(group_and_kind, name="web", /, **spec):
    group, _, kind = group_and_kind.partition("/")
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def autoscaler(least, most, name="web"):
    target = {"kind": "Deployment", "name": name}
    return custom("autoscaling/HorizontalPodAutoscaler", scaleTargetRef=target, minReplicas=least, maxReplicas=most)


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def pod(name="web-0", cpu="1", start=None, *, uid=None, version=1, owner="web", end=None, labels=None, **more):
    """An observed pod of a StatefulSet. With `end`, one that has Succeeded."""
    start = start or at(0)
    state = {"terminated": {"startedAt": start, "finishedAt": end}} if end else {"running": {"startedAt": start}}
    return {
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": more.get("namespace", "default"),
            "uid": uid or f"uid-{name}",
            "resourceVersion": version and str(version),
            "creationTimestamp": start,
            "deletionTimestamp": more.get("deadline"),
            "labels": labels or {},
            "annotations": more.get("annotations"),
            "ownerReferences": owner and [{"kind": more.get("kind", "StatefulSet"), "name": owner, "controller": True}],
        },
        "spec": {"nodeName": more.get("node", "node-1"), "containers": [container(cpu=cpu)], **more.get("spec", {})},
        "status": {
            "phase": "Succeeded" if end else "Running",
            "conditions": [{"type": "PodScheduled", "status": "True", "lastTransitionTime": start}],
            "containerStatuses": [{"name": "app", "state": state}],
            **more.get("status", {}),
        },
    }


def node(name="node-1", cpu="4", memory="16Gi", labels=None, created=None, **allocatable):
    metadata = {"name": name, "uid": f"uid-{name}", "creationTimestamp": created or at(0), "labels": labels or {}}
    return {
        "kind": "Node",
        "metadata": metadata,
        "status": {"allocatable": {"cpu": cpu, "memory": memory, **allocatable}},
    }


def namespace(name="default", **labels):
    return {"kind": "Namespace", "metadata": {"name": name, "uid": f"uid-{name}", "labels": labels}}


def workload_labels(name="web", kind="StatefulSet", namespace="default", **labels):
    """A workload as the collector sends it."""
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace, "uid": f"uid-{name}", "labels": labels}}


def resource_quota(hard, used, name="compute", namespace="default", version=None):
    metadata = {"name": name, "namespace": namespace, "resourceVersion": version and str(version)}
    return {
        "kind": "ResourceQuota",
        "metadata": metadata,
        "spec": {"hard": hard},
        "status": {"hard": hard, "used": used},
    }


def event(kind, item, observed_at=None):
    return {"type": kind, "object": item, "observed_at": observed_at}


def limit_range(name="limits", kind="Container", **item):
    return {"kind": "LimitRange", "metadata": {"name": name}, "spec": {"limits": [{"type": kind, **item}]}}


def runtime_class(name="kata", **overhead):
    return {"kind": "RuntimeClass", "metadata": {"name": name}, "overhead": {"podFixed": overhead}}


def calculated_body(*documents, kubernetes="1.34", nodes=None, **options):
    body = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in documents)
    chosen = BreakdownOptions(parse_version(kubernetes), **options)
    return calculate_body(ParsedBody().read(body.encode()), chosen, Defaults(nodes=nodes))


def typed_calculation(*documents, **options):
    return calculate(calculated_body(*documents, **options), now=T0 + 86400)


def calculation(*documents, **options):
    """As /v1/calculate would send it."""
    return to_plain(typed_calculation(*documents, **options))


def breakdown(*documents, **options):
    (item,) = calculation(*documents, **options)["items"]
    return item


def refusal(*documents, **options):
    """The errors, by field."""
    try:
        calculation(*documents, **options)
    except InvalidError as error:
        return {each.field: each.message for each in error.errors}
    return {}


def codes(item):
    return {warning["code"] for warning in item["warnings"]}
