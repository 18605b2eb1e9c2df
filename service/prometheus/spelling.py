"""The true names of labels and resources. kube-state-metrics writes `_` for each `.`, `/` and `-` in them."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from service.kube.names import is_qualified_name
from service.kube.owners import VOLATILE_LABELS
from service.kube.quantity import MILLI, NANO, Quantity
from service.kube.resources import CPU, is_bytes
from service.prometheus.assumptions import Assumption, Assumptions

LABEL_PREFIX = "label_"
KNOWN_LABELS = (
    *VOLATILE_LABELS,
    *("k8s-app", "helm.sh/chart", "eks.amazonaws.com/capacityType", "kubernetes.io/metadata.name"),
)
KNOWN_RESOURCES = (
    *("ephemeral-storage", "nvidia.com/gpu", "nvidia.com/gpu.shared", "amd.com/gpu", "google.com/tpu"),
    *("gpu.intel.com/i915", "habana.ai/gaudi", "vpc.amazonaws.com/efa", "vpc.amazonaws.com/pod-eni"),
    *("aws.amazon.com/neuron", "aws.amazon.com/neuroncore"),
)
# Under these, names are written with hyphens.
KNOWN_DOMAINS = (
    *("app.kubernetes.io", "node.kubernetes.io", "topology.kubernetes.io", "beta.kubernetes.io", "kubernetes.io"),
    *("node-role.kubernetes.io", "pod-security.kubernetes.io", "failure-domain.beta.kubernetes.io"),
    *("karpenter.sh", "karpenter.k8s.aws", "eks.amazonaws.com", "cloud.google.com", "kubernetes.azure.com"),
)
WITH_DOMAIN = re.compile(r"([a-z0-9_]+?_(?:com|io|ai|sh|org|net|dev|cloud))_(.+)")
MIG_PROFILE = re.compile(r"nvidia_com_mig_([0-9]+g)_([0-9]+gb)")
WITH_HYPHENS = ("hugepages_", "attachable_volumes_")


def _sanitized(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)


def _label_name(key: str) -> str:
    """Label keys are also turned from camel case to snake case."""
    return re.sub(r"([a-z0-9])([A-Z])", r"\1_\2", _sanitized(key)).lower()


def _guess(name: str) -> str:
    found = WITH_DOMAIN.fullmatch(name)
    return f"{found[1].replace('_', '.')}/{found[2].replace('_', '-')}" if found else name.replace("_", "-")


class Spelling:
    def __init__(self, assumptions: Assumptions, labels: Iterable[str] = (), resources: Iterable[str] = ()) -> None:
        """Of the names that are given, a later one wins."""
        self._assumptions = assumptions
        self._labels = {_label_name(key): key for key in (*KNOWN_LABELS, *labels)}
        self._resources = {_sanitized(name): name for name in (*KNOWN_RESOURCES, *resources)}

    def learn_resource(self, name: str) -> None:
        """Takes a name from a series that spells it right."""
        self._resources.setdefault(_sanitized(name), name)

    def labels(self, of_series: Mapping[str, str]) -> dict[str, str]:
        """Gives the object's labels, from those of one of the `kube_*_labels` series."""
        own = ((name.removeprefix(LABEL_PREFIX), v) for name, v in of_series.items() if name.startswith(LABEL_PREFIX))
        return {key: value for name, value in own if is_qualified_name(key := self._label_key(name))}

    def _label_key(self, name: str) -> str:
        if "_" not in name or name in self._labels:
            return self._labels.get(name, name)
        for domain in KNOWN_DOMAINS:
            if name.startswith(prefix := f"{_sanitized(domain)}_"):
                return self._labels.setdefault(name, f"{domain}/{name.removeprefix(prefix).replace('_', '-')}")
        self._assumptions.note(Assumption.LABEL_SPELLING, _guess(name))
        return self._labels.setdefault(name, _guess(name))

    def resource(self, name: str) -> str:
        if "_" not in name or name in self._resources:
            return self._resources.get(name, name)
        if profile := MIG_PROFILE.fullmatch(name):
            return f"nvidia.com/mig-{profile[1]}.{profile[2]}"
        if name.startswith(WITH_HYPHENS):
            return name.replace("_", "-")
        # Any other resource has a domain.
        guess = _guess(name) if WITH_DOMAIN.fullmatch(name) else name.replace("_", "/", 1).replace("_", "-")
        self._assumptions.note(Assumption.RESOURCE_SPELLING, guess)
        return guess


def quantity_of(resource: str, value: float) -> Quantity:
    """Gives the quantity that a sample stands for. `resource` may be a quota's key, such as requests.cpu."""
    name = resource.removeprefix("requests.").removeprefix("limits.")
    if name == CPU:
        return Quantity(round(Decimal(value) * 1000) * MILLI)
    whole = round(value)
    return Quantity(whole * NANO, "binary" if (is_bytes(name) or "storage" in name) and whole % 10**6 else "decimal")
