"""The pods of KubeRay's clusters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from service.kube.fields import MAX_REPLICAS, Fields, dig
from service.kube.kinds.pod_sets import PodSet
from service.kube.replicas import ALL, Scale, at_once

SUBMITTER_SIZE = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
SUBMITTER = {"spec": {"containers": [{"name": "ray-job-submitter", "resources": SUBMITTER_SIZE}]}}
AUTOSCALER_SIZE = {"cpu": "500m", "memory": "512Mi"}


def cluster(whole: Fields) -> Iterator[PodSet]:
    return _cluster(whole.at("spec"))


def job(whole: Fields) -> Iterator[PodSet]:
    """One that selects a running cluster has none of its own."""
    if whole.get("spec.rayClusterSpec") is not None:
        yield from _cluster(whole.at("spec.rayClusterSpec"))
    submitter = whole.at("spec.submitterPodTemplate")
    if whole.get("spec.submissionMode") in (None, "K8sJobMode"):
        yield PodSet(submitter.value or SUBMITTER, submitter.path, at_once(1), "submitter")


def service(whole: Fields) -> Iterator[PodSet]:
    """An upgrade starts a whole new cluster beside the old one."""
    in_place = whole.get("spec.upgradeStrategy.type") == "None"
    for found in _cluster(whole.at("spec.rayClusterConfig")):
        yield (
            found if in_place else found._replace(scale=replace(found.scale, surge=ALL, unavailable=0, keeps_old=True))
        )


def _cluster(spec: Fields) -> Iterator[PodSet]:
    head, autoscales = spec.at("headGroupSpec.template"), spec.get("enableInTreeAutoscaling") is True
    template = _with_autoscaler(head.value, spec) if autoscales else head.value
    yield PodSet(
        template, head.path, Scale(1), "head", (spec.at("headGroupSpec").path, spec.at("autoscalerOptions").path)
    )
    for name, group in spec.elements("workerGroupSpecs"):
        least = group.count_or("minReplicas", 0)
        stated = group.get("maxReplicas")  # whose default is the largest int32
        most = (
            MAX_REPLICAS
            if type(stated) is int and stated > MAX_REPLICAS
            else group.count_or("maxReplicas", MAX_REPLICAS)
        )
        count = min(max(group.count_or("replicas", 0), least), most)
        scale = Scale(count, bounds=(least, most) if autoscales and most < MAX_REPLICAS else None)
        hosts = 0 if group.get("suspend") is True else group.count_or("numOfHosts", 1)
        yield PodSet(group.get("template"), group.at("template").path, scale.times(hosts), name, (group.path,))


def _with_autoscaler(template: Any, spec: Fields) -> Any:
    if not isinstance(containers := dig(template, "spec.containers"), list):
        return template
    resources = spec.get("autoscalerOptions.resources") or dict.fromkeys(("requests", "limits"), AUTOSCALER_SIZE)
    return template | {
        "spec": template["spec"] | {"containers": [*containers, {"name": "autoscaler", "resources": resources}]}
    }
