"""The QoS class (`pkg/apis/core/helper/qos`)."""

from collections.abc import Sequence
from typing import Literal, get_args

from service.kube.pod import Pod, Requirements
from service.kube.resources import COMPUTE
from service.kube.versions import Rules

QosClass = Literal["Guaranteed", "Burstable", "BestEffort"]
QOS_CLASSES: tuple[QosClass, ...] = get_args(QosClass)


def qos_class(pod: Pod, rules: Rules) -> QosClass:
    blocks: Sequence[Requirements] = pod.containers
    if pod.pod_level and (pod.pod_level.requests or pod.pod_level.limits or not rules.pod_level_fixes):
        blocks = [pod.pod_level]
    pairs = [(block.requests.get(name), block.limits.get(name)) for block in blocks for name in COMPUTE]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"
