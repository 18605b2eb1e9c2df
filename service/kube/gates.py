"""Fields that are counted although the version's feature gate for them is off by default."""

from collections.abc import Iterator

from service.errors import WarningMessage
from service.kube.claims import CLAIMS_PATH
from service.kube.objects import PodStatus
from service.kube.pod import Pod
from service.kube.versions import Gate, Rules


def gate_warnings(pod: Pod, status: PodStatus | None, claimed: bool, rules: Rules) -> Iterator[WarningMessage]:
    """`status` is None if a resize is not counted. Not for an admitted pod, whose fields prove that the gate is on."""
    for gate, field in _gated_fields(pod, status, claimed).items():
        if rules.is_off_by_default(gate):
            yield WarningMessage(
                "gate-off-by-default",
                f"{field} is counted, but Kubernetes {rules} drops it unless the feature gate {gate} is turned on",
            )


def _gated_fields(pod: Pod, status: PodStatus | None, claimed: bool) -> dict[Gate, str]:
    fields: dict[Gate, str] = {}
    if sidecar := next((c for c in pod.containers if c.role == "sidecar"), None):
        fields["SidecarContainers"] = f"{sidecar.path}.restartPolicy"
    if pod.pod_level:
        fields["PodLevelResources"] = f"{pod.path}.resources"
    if status and any(each.resources or each.allocated_resources for each in status.container_statuses or ()):
        fields["InPlacePodVerticalScaling"] = "the resize in status.containerStatuses"
    if status and status.resources is not None and pod.pod_level:
        fields["InPlacePodLevelResourcesVerticalScaling"] = "status.resources"
    if claimed:
        fields["DRANodeAllocatableResources"] = CLAIMS_PATH
    return fields
