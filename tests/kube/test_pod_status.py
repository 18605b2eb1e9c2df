"""Pod-level resizes, DRA claims and feature gates, worked out by hand."""

import pytest

from service.dashboard.picture import pictures
from service.kube.resources import parse_resources
from tests.support.objects import at, breakdown, codes, container, manifest, pod, refusal, sidecar, typed_calculation

INFEASIBLE = {"conditions": [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]}
CLAIMS = "nodeAllocatableResourceClaimStatuses"
CLAIM = {
    "containers": ["app", "proxy"],
    "resources": {"cpu": "700m"},
    "mapping": [{"name": "cpu", "quantity": "2"}],
    "overhead": [{"name": "cpu", "perPod": "30m", "perContainer": "100m"}],
}


def totals(allocated, actuated, limit=None):
    resources = {"requests": {"cpu": actuated}, "limits": limit and {"cpu": limit}}
    return {"allocatedResources": allocated and {"cpu": allocated}, "resources": resources}


def pod_level(cpu, status, limit=None, version=1, **spec):
    resources = {"requests": {"cpu": cpu}, "limits": limit and {"cpu": limit}}
    return pod(cpu="1", version=version, spec={"resources": resources, **spec}, status=status)


def claiming(limit=None, status=None, **spec):
    containers = [container(cpu="1", limits=limit and {"cpu": limit})]
    return pod(spec={"containers": containers, **spec}, status={CLAIMS: [CLAIM], **(status or {})})


APP_AT_6 = {"containerStatuses": [{"name": "app", **totals("1", "6")}]}
APP_AT_1 = {"containerStatuses": [{"name": "app", **totals("1", "1")}]}
CASES = {
    "shrinking holds the old size": (pod_level("2", totals("2", "6")), "requests", {34: "2", 35: "6", 37: "6"}),
    "growing holds the new size": (pod_level("7", totals("3", "3")), "requests", {35: "7", 37: "7"}),
    "allocated counts": (pod_level("2", totals("5", "3")), "requests", {36: "5", 37: "5"}),
    "not without actuated": (pod_level("2", {"allocatedResources": {"cpu": "5"}}), "requests", {36: "2", 37: "2"}),
    "infeasible": (pod_level("1000", totals("2", "2") | INFEASIBLE), "requests", {34: "1k", 36: "2", 37: "2"}),
    "a shrinking limit": (pod_level("2", totals("2", "2", "9"), "3"), "limits", {34: "3", 36: "9", 37: "9"}),
    "an infeasible limit": (pod_level("2", totals("2", "2", "3") | INFEASIBLE, "9"), "limits", {36: "3", 37: "3"}),
    "a limit that only the status has": (pod_level("2", totals("2", "2", "9")), "limits", {36: None, 37: "9"}),
    "any pod's status counts in 1.37": (pod(status=totals("3", "2")), "requests", {36: "1", 37: "3"}),
    "but only with both lists": (pod(status=totals(None, "2")), "requests", {37: "1"}),
    "and then the containers' does not": (pod(status=totals("2", "2") | APP_AT_6), "requests", {36: "6", 37: "2"}),
    "claims": (claiming(), "requests", {35: "1", 36: "1700m", 37: "3230m"}),
    "claims add to a limit in 1.37": (claiming("4"), "limits", {36: "4", 37: "6230m"}),
    "claims make no limit": (claiming(), "limits", {37: None}),
    "claims add to the peak": (claiming(initContainers=[container("i", "5")]), "requests", {36: "5700m", 37: "7230m"}),
    "pod-level covers claims": (claiming(resources={"requests": {"cpu": "8"}}), "requests", {36: "8", 37: "8"}),
    "actuated includes claims in 1.37": (claiming(status=APP_AT_6), "requests", {36: "6700m", 37: "6"}),
    "a container's allocated does not": (claiming(status=APP_AT_1 | INFEASIBLE), "requests", {37: "3230m"}),
    "the pod's allocated does": (claiming(status=totals("3230m", "3230m")), "requests", {37: "3230m"}),
}


@pytest.mark.parametrize("name", CASES)
def test_results(name):
    document, side, expected = CASES[name]
    assert {minor: breakdown(document, kubernetes=f"1.{minor}")[side].get("cpu") for minor in expected} == expected


def test_without_status_a_resize_is_left_out_and_claims_stay():
    assert breakdown(pod_level("2", totals("6", "6")), kubernetes="1.36", status=False)["requests"] == {"cpu": "2"}
    assert breakdown(claiming(), kubernetes="1.36", status=False)["requests"] == {"cpu": "1700m"}


def test_claimed_hugepages_are_a_limit_too():
    claim = {"mapping": [{"name": "hugepages-2Mi", "quantity": "6Mi"}]}
    item = breakdown(pod(status={CLAIMS: [claim, claim]}), kubernetes="1.37")
    assert item["limits"] == item["claims"] == {"hugepages-2Mi": "12Mi"}


@pytest.mark.parametrize(
    ("document", "decider", "steady", "bar"),
    [
        (pod_level("2", totals("6", "6")), "pod-level", "6", [100]),
        (pod(status=totals("3", "3")), "pod-status", "3", [100]),
        (pod(status=totals("1", "1")), "running", "1", [100]),
        (pod(spec={"initContainers": [container("i", "4")]}, status=totals("4", "4")), "init:i", "1", [100]),
        (claiming(initContainers=[container("i", "5")]), "init:i", "3230m", [500 / 7.23, 223 / 7.23]),
    ],
)
def test_what_decides_and_what_lasts(document, decider, steady, bar):
    item = breakdown(document, kubernetes="1.37")
    assert (item["decided_by"]["requests"]["cpu"], item["startup"]["steady"]["cpu"]) == (decider, steady)
    (picture,) = pictures(typed_calculation(document, kubernetes="1.37").items[0])
    assert [segment.width for each in picture.bars if each.decides for segment in each.segments] == pytest.approx(bar)


@pytest.mark.parametrize("kubernetes", ["1.36", "1.37"])
def test_overhead_in_the_status_is_counted_once(kubernetes):
    document = pod_level("2", totals("2250m", "2250m", "3250m"), "3", overhead={"cpu": "250m"})
    item, bare = (breakdown(document, kubernetes=kubernetes, overhead=overhead) for overhead in (True, False))
    assert (item["requests"], item["limits"]) == ({"cpu": "2250m"}, {"cpu": "3250m"})
    assert (bare["requests"], bare["limits"]) == ({"cpu": "2"}, {"cpu": "3"})
    assert "overhead-booked-twice" in codes(item) - codes(bare)


def test_the_overhead_bug_reaches_every_pod_in_1_37():
    document = pod(spec={"overhead": {"cpu": "250m"}}, status=totals("1250m", "1250m"))
    before, after = (breakdown(document, kubernetes=version) for version in ("1.36", "1.37"))
    assert before["requests"] == after["requests"] == {"cpu": "1250m"}
    assert codes(after) - codes(before) == {"overhead-booked-twice"}


@pytest.mark.parametrize(
    ("kubernetes", "cpu", "defaulted"), [("1.36", "40m", {}), ("1.37", "100m", {"requests.cpu": "missing_requests"})]
)
def test_missing_requests_fill_each_view(kubernetes, cpu, defaulted):
    status = {"containerStatuses": [{"name": "app", "resources": {"requests": {"memory": "1Gi"}}}]}
    item = breakdown(pod(cpu="40m", status=status), kubernetes=kubernetes, missing_requests=parse_resources("cpu=100m"))
    assert (item["requests"]["cpu"], item["containers"][0]["defaulted"]) == (cpu, defaulted)


@pytest.mark.parametrize(
    ("status", "field"),
    [
        (totals("lots", "1"), "status.allocatedResources[cpu]"),
        ({CLAIMS: [{"mapping": [{"name": "cpu", "quantity": "-1"}]}]}, f"status.{CLAIMS}[0].mapping[cpu]"),
        ({CLAIMS: [{"overhead": [{"perPod": "1"}]}]}, f"status.{CLAIMS}[0].overhead"),
        ({CLAIMS: [{"mapping": [{"name": f"a.io/r{n}", "quantity": 1} for n in range(65)]}]}, f"status.{CLAIMS}"),
    ],
)
def test_a_status_that_cannot_be_read(status, field):
    assert list(refusal(pod(status=status), kubernetes="1.37")) == [field]


OWN = {"requests": {"cpu": "4"}}
GATED = {
    "SidecarContainers": (manifest(container(), init=[sidecar()]), [28]),
    "InPlacePodVerticalScaling": (manifest(container(), status=APP_AT_1), [27, 28, 29, 30, 31, 32]),
    "PodLevelResources": (manifest(container(), resources=OWN), [32, 33]),
    "InPlacePodLevelResourcesVerticalScaling": (manifest(container(), resources=OWN, status=totals("4", "4")), [35]),
    "DRANodeAllocatableResources": (manifest(container(), status={CLAIMS: [CLAIM]}), [36, 37]),
}


@pytest.mark.parametrize("gate", GATED)
def test_a_gate_that_is_off_by_default(gate):
    document, expected = GATED[gate]
    assert expected == [
        minor
        for minor in range(27, 38)
        for warning in breakdown(document, kubernetes=f"1.{minor}")["warnings"]
        if warning["code"] == "gate-off-by-default" and f" {gate} " in warning["message"]
    ]


def test_a_running_pod_shows_that_its_gate_is_on():
    assert "gate-off-by-default" not in codes(breakdown(pod_level("4", {}), kubernetes="1.33"))


def hours_by_container(api, end):
    rows = api.get("/v1/reports", start=at(0), to=at(end), group_by="container")["rows"]
    return {row["container"]: row["resources"]["cpu"]["request_hours"] for row in rows}


def test_history_holds_what_a_pod_level_resize_holds(api):
    steps = [
        ("4", totals("4", "4")),
        ("1000", totals("4", "4") | INFEASIBLE),
        ("2", totals("2", "4")),
        ("2", totals("2", "2")),
    ]
    for hour, (cpu, status) in enumerate(steps):
        api.ingest(pod_level(cpu, status, version=hour + 1), at(hour), kubernetes="1.36")
    api.ingest({"type": "BOOKMARK"}, at(5))
    assert api.holds() == {"web-0": [(at(0), at(3), "4"), (at(3), None, "2")]}
    assert hours_by_container(api, 5) == {"app": 5, None: 3 * 3 + 2 * 1}


@pytest.mark.parametrize("status", [totals("3", "3"), {CLAIMS: [{"mapping": [{"name": "cpu", "quantity": "2"}]}]}])
def test_history_has_a_revision_when_only_the_status_changes(api, status):
    api.ingest(pod(), at(0), kubernetes="1.37")
    api.ingest(pod(version=2, status=status), at(1), kubernetes="1.37")
    api.ingest({"type": "BOOKMARK"}, at(3))
    assert api.holds() == {"web-0": [(at(0), at(1), "1"), (at(1), None, "3")]}
    assert hours_by_container(api, 3) == {"app": 3, None: 2 * 2}
    assert len(api.get("/v1/workloads/default/default/StatefulSet/web/revisions")["items"]) == 2
