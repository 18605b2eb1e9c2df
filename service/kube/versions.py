"""Everything that differs between Kubernetes versions, as one small value."""

import re
from typing import Literal

from msgspec import Struct

from service.errors import quoted
from service.kube.resources import COMPUTE, is_hugepages

OLDEST_MINOR = 27

Gate = Literal[
    "SidecarContainers",
    "InPlacePodVerticalScaling",
    "PodLevelResources",
    "InPlacePodLevelResourcesVerticalScaling",
    "DRANodeAllocatableResources",
]
# The first minor version that has each feature gate, and the first that turns it on by default.
GATES: dict[Gate, tuple[int, int | None]] = {
    "SidecarContainers": (28, 29),
    "InPlacePodVerticalScaling": (27, 33),
    "PodLevelResources": (32, 34),
    "InPlacePodLevelResourcesVerticalScaling": (35, 36),
    "DRANodeAllocatableResources": (36, None),
}


class Rules(Struct, frozen=True):
    """A field counts from the first version that has it, alpha included."""

    minor: int = 34

    def __str__(self) -> str:
        return f"1.{self.minor}"

    def has(self, gate: Gate) -> bool:
        return self.minor >= GATES[gate][0]

    def is_off_by_default(self, gate: Gate) -> bool:
        on_from = GATES[gate][1]
        return self.has(gate) and (on_from is None or self.minor < on_from)

    @property
    def sidecars(self) -> bool:
        """KEP-753."""
        return self.has("SidecarContainers")

    @property
    def container_restart_policies(self) -> Literal["dropped", "sidecars-only", "all"]:
        """What becomes of a container's restartPolicy when it does not make a sidecar (KEP-5307)."""
        if self.minor >= 35:
            return "all"
        return "sidecars-only" if 28 <= self.minor <= 33 else "dropped"

    @property
    def resize(self) -> Literal["allocated", "actuated", "per-container", "per-sum"]:
        """Which numbers in the status count during an in-place resize (KEP-1287)."""
        if self.minor >= 37:
            return "per-sum"
        return "per-container" if self.minor >= 33 else "actuated" if self.minor == 32 else "allocated"

    @property
    def resize_conditions(self) -> bool:
        """Infeasible is a PodResizePending condition, and no longer `status.resize`."""
        return self.minor >= 33

    @property
    def pod_level(self) -> bool:
        """KEP-2837."""
        return self.has("PodLevelResources")

    @property
    def pod_level_resize(self) -> bool:
        """KEP-5419."""
        return self.has("InPlacePodLevelResourcesVerticalScaling")

    @property
    def node_allocatable_claims(self) -> bool:
        """KEP-5517."""
        return self.has("DRANodeAllocatableResources")

    @property
    def claim_mappings(self) -> bool:
        """A claim's status has `mapping` and `overhead` instead of `resources`, and it adds to limits too."""
        return self.minor >= 37

    def is_pod_level_resource(self, name: str) -> bool:
        return name in COMPUTE or (self.minor >= 33 and is_hugepages(name))

    @property
    def pod_level_in_downward_api(self) -> bool:
        return self.minor >= 34

    @property
    def pod_level_fixes(self) -> bool:
        """Pod-level defaults follow admission and fill both maps, and an empty block no longer counts for QoS."""
        return self.minor >= 37

    @property
    def exact_limit_ratio(self) -> bool:
        return self.minor >= 38


def parse_version(text: str) -> Rules:
    """`1.34`, or what a server calls itself, such as `v1.34.3-eks-3abbec1`."""
    match = re.fullmatch(r"v?1\.([0-9]{1,3})(?:[-+. ][-+.\w]*)?", text)
    if not match or int(match[1]) < OLDEST_MINOR:
        raise ValueError(f"{quoted(text)} is not a Kubernetes version from 1.{OLDEST_MINOR} up, such as {Rules()}")
    return Rules(int(match[1]))
