"""From a manifest to its breakdown: the step that calculating and storing share."""

from collections.abc import Iterable
from typing import NamedTuple

from service.errors import InvalidError, TooLargeError
from service.kube.breakdown import Breakdown, BreakdownOptions, break_down
from service.kube.cluster_objects import ClusterObject
from service.parsing import limits
from service.parsing.cluster_objects import ClusterPolicies
from service.parsing.manifests import Manifest


class CalculatedManifest(NamedTuple):
    """The identical pods that one manifest stands for."""

    manifest: Manifest
    breakdown: Breakdown


class Calculator:
    """Breaks down the manifests of one body, under its cluster's LimitRanges and RuntimeClasses."""

    def __init__(self, options: BreakdownOptions, cluster_objects: Iterable[ClusterObject]) -> None:
        self.options = options
        self._policies = ClusterPolicies.of(cluster_objects)
        self._containers = 0

    def break_down(self, manifest: Manifest) -> Breakdown:
        """Gives the breakdown, or raises InvalidError with the errors of both the reading and the calculation."""
        admitted = manifest.document.is_observed_pod
        try:
            policies = None if admitted else self._policies.for_namespace(manifest.workload.namespace)
            breakdown = break_down(manifest.pod, self.options, policies)
        except InvalidError as error:
            raise InvalidError([*manifest.errors, *error.errors]) from None
        self._containers += len(breakdown.containers) * (1 + len(breakdown.requests.reserved) // 8)
        if self._containers > limits.CONTAINERS:
            raise TooLargeError(f"the body has more than {limits.CONTAINERS:,} different containers: send it in parts")
        if manifest.errors:
            raise InvalidError(manifest.errors)
        return breakdown
