"""Each way in which Kubernetes versions differ, worked out by hand."""

import pytest

from service.kube.versions import parse_version
from tests.support.objects import SIDECAR, breakdown, codes, container, limit_range, manifest, refusal, sidecar

INFEASIBLE_CONDITION = {"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}


def status(name="app", allocated=None, actuated=None, limit=None):
    resources = actuated and {"requests": {"cpu": actuated}, "limits": limit and {"cpu": limit}}
    return {"name": name, "allocatedResources": allocated and {"cpu": allocated}, "resources": resources}


def resized(cpu, reported, limit=None, **more):
    return manifest(
        container(cpu=cpu, limits=limit and {"cpu": limit}), status={"containerStatuses": [reported], **more}
    )


def resized_init(init):
    return manifest(container(cpu="1"), init=[init], status={"initContainerStatuses": [status(init["name"], "3", "3")]})


SWAP = manifest(
    container("a", "200m"),
    container("b", "100m"),
    status={"containerStatuses": [status("a", "100m", "100m"), status("b", "200m", "200m")]},
)
POD_LEVEL = manifest(container(cpu="1"), resources={"requests": {"cpu": "4"}})
GUARANTEED = container(limits={"cpu": "1", "memory": "1Gi"})
DOWNWARD = container(env=[{"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}])


def cpu(side):
    return lambda item: item[side].get("cpu")


CASES = {
    "sidecars count from 1.28": ([SIDECAR], cpu("requests"), {27: "300m", 28: "500m"}),
    "allocated counts, then actuated, then both": (
        [resized("1", status("app", "3", "2"))],
        cpu("requests"),
        {27: "3", 31: "3", 32: "2", 33: "3", 37: "3"},
    ),
    "allocated alone is ignored from 1.32 to 1.36": (
        [resized("1", status("app", "3"))],
        cpu("requests"),
        {31: "3", 32: "1", 36: "1", 37: "3"},
    ),
    "actuated limits count from 1.32": (
        [resized("1", status("app", "1", "1", "4"), "2")],
        cpu("limits"),
        {31: "2", 32: "4", 37: "4"},
    ),
    "status.resize says infeasible up to 1.32": (
        [resized("9", status("app", "1", "1"), resize="Infeasible")],
        cpu("requests"),
        {28: "1", 32: "1", 33: "9"},
    ),
    "a condition says infeasible from 1.33": (
        [resized("9", status("app", "1", "1"), **INFEASIBLE_CONDITION)],
        cpu("requests"),
        {32: "9", 33: "1", 37: "1"},
    ),
    "an infeasible limit is left out from 1.33": (
        [resized("1", status("app", "1", "1", "2"), "9", **INFEASIBLE_CONDITION)],
        cpu("limits"),
        {31: "9", 33: "2", 37: "2"},
    ),
    "infeasible with no status gives nothing in 1.37": (
        [resized("9", status("other"), **INFEASIBLE_CONDITION)],
        cpu("requests"),
        {36: "9", 37: None},
    ),
    "sidecars resize from 1.33": ([resized_init(sidecar(cpu="1"))], cpu("requests"), {32: "2", 33: "4"}),
    "plain init containers resize from 1.37": (
        [resized_init(container("init", "1"))],
        cpu("requests"),
        {36: "1", 37: "3"},
    ),
    "1.37 takes the largest sum, not the sum of the largest": ([SWAP], cpu("requests"), {36: "400m", 37: "300m"}),
    "pod-level resources count from 1.32": ([POD_LEVEL], cpu("requests"), {31: "1", 32: "4"}),
    "a pod-level request fills both maps in 1.37": (
        [manifest(GUARANTEED, resources={"requests": {"cpu": "1"}})],
        lambda item: item["qos"],
        {34: "Burstable", 37: "Guaranteed"},
    ),
    "an empty pod-level block is BestEffort from 1.32 to 1.36": (
        [manifest(GUARANTEED, resources={})],
        lambda item: item["qos"],
        {31: "Guaranteed", 32: "BestEffort", 36: "BestEffort", 37: "Guaranteed"},
    ),
    "pod-level defaults follow the LimitRange in 1.37": (
        [limit_range(defaultRequest={"cpu": "100m"}), manifest(container(), resources={"limits": {"cpu": "2"}})],
        cpu("requests"),
        {34: "2", 37: "100m"},
    ),
    "the Downward API sees a pod-level limit from 1.34": (
        [manifest(DOWNWARD, resources={"limits": {"cpu": "3"}})],
        lambda item: item["containers"][0]["downward"]["CPUS"],
        {33: None, 34: "3"},
    ),
}

ACCEPTED = {
    "pod-level hugepages from 1.33": (
        [manifest(container(), resources={"limits": {"cpu": "1", "hugepages-2Mi": "2Mi"}})],
        {32: False, 33: True},
    ),
    "pod-level defaults sum before rounding up to 1.36": (
        [manifest(container("a", "0.0005"), container("b", "0.0005"), resources={"limits": {"cpu": "1"}})],
        {36: False, 37: True},
    ),
    "restartPolicy on an app container": (
        [manifest(container(restartPolicy="Never"))],
        {27: True, 28: False, 33: False, 34: True, 35: True},
    ),
    "a misspelt restartPolicy is dropped only in 1.34": (
        [manifest(container(), init=[container("i", restartPolicy="always")])],
        {33: False, 34: True, 35: False},
    ),
    "restartPolicyRules need a restartPolicy from 1.35": (
        [manifest(container(restartPolicyRules=[{}]))],
        {34: True, 35: False},
    ),
    "probes on a sidecar from 1.28": (
        [manifest(container(), init=[sidecar(startupProbe={"tcpSocket": {"port": 80}})])],
        {27: False, 28: True},
    ),
    "the limit ratio is exact from 1.38": (
        [limit_range(maxLimitRequestRatio={"cpu": "2007m"}), manifest(container(cpu="1", limits={"cpu": "2007m"}))],
        {37: False, 38: True},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_results(name):
    documents, pick, expected = CASES[name]
    assert {minor: pick(breakdown(*documents, kubernetes=f"1.{minor}")) for minor in expected} == expected


@pytest.mark.parametrize("name", ACCEPTED)
def test_acceptance(name):
    documents, expected = ACCEPTED[name]
    assert {minor: not refusal(*documents, kubernetes=f"1.{minor}") for minor in expected} == expected


def test_a_field_that_the_version_lacks_gets_a_warning():
    assert "field-ignored" in codes(breakdown(POD_LEVEL, kubernetes="1.31")) - codes(breakdown(POD_LEVEL))


def test_versions_as_servers_report_them():
    assert [parse_version(text).minor for text in ("1.27", "v1.34.3", "v1.31.2-eks-7f9249a", "1.33+")] == [
        27,
        34,
        31,
        33,
    ]
    with pytest.raises(ValueError, match=r"from 1\.27 up"):
        parse_version("1.26")
