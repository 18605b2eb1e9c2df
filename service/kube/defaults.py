"""The API server's own defaulting of a Pod (`pkg/apis/core/v1/defaults.go`)."""

from service.kube.phases import aggregate
from service.kube.pod import Pod
from service.kube.resources import COMPUTE, as_stored, is_hugepages
from service.kube.versions import Rules


def copy_limits_to_requests(pod: Pod) -> None:
    for container in pod.containers:
        container.default("requests", container.limits, "limit")


def round_quantities(pod: Pod) -> None:
    for block in pod.blocks():
        block.requests, block.limits = as_stored(block.requests), as_stored(block.limits)
    pod.overhead = as_stored(pod.overhead)


def default_pod_level(pod: Pod, rules: Rules) -> None:
    """KEP-2837. Nothing that is set is overwritten."""
    block = pod.pod_level
    if block is None or not (block.requests or block.limits):
        return
    requests, limits = aggregate(pod.containers, "requests"), aggregate(pod.containers, "limits")
    supported = rules.is_pod_level_resource
    hugepages = {n: q for n, q in limits.items() if is_hugepages(n) and supported(n) and n not in block.requests}
    block.default("limits", hugepages, "containers")
    if block.limits or rules.pod_level_fixes:
        block.default("requests", {n: q for n, q in requests.items() if n in COMPUTE}, "containers")
    block.default("requests", {n: q for n, q in block.limits.items() if supported(n)}, "limit")
    if rules.pod_level_fixes:
        ceilings = {
            name: max(request, limits[name])
            for name, request in block.requests.items()
            if supported(name) and name in limits and all(name in c.limits for c in pod.containers)
        }
        block.default("limits", ceilings, "containers")
