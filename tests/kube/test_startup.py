import json

import pytest

from tests.support.objects import at, breakdown, codes, container, manifest, pod, refusal, sidecar, workload

KEY = "podledger/startup-requests"
NEEDS = {KEY: '{"app": {"cpu": "1", "memory": "1G"}}'}
APP = container(cpu="200m", requests={"memory": "200M"})


def test_declared_startup_requests_add_a_phase_and_leave_the_reservation():
    deployment = workload(containers=[APP])
    deployment["spec"]["template"]["metadata"]["annotations"] = NEEDS
    for item in (breakdown(manifest(APP, annotations=NEEDS)), breakdown(deployment)):
        assert item["requests"] == {"cpu": "200m", "memory": "200M"}
        assert item["startup"] == {
            "requests": {"cpu": "1", "memory": "1G"},
            "steady": {"cpu": "200m", "memory": "200M"},
            "releasable": {"cpu": "800m", "memory": "800M"},
        }
        assert [(p["phase"], p["requests"]["cpu"]) for p in item["phases"]] == [("startup", "1"), ("running", "200m")]


def test_sidecars_and_overhead_are_in_both_sizes():
    item = breakdown(manifest(APP, init=[sidecar(cpu="100m")], annotations=NEEDS, overhead={"cpu": "50m"}))
    assert [item["startup"][size]["cpu"] for size in ("requests", "steady", "releasable")] == ["1150m", "350m", "800m"]


def test_a_large_init_container_fills_the_same_fields():
    assert breakdown(manifest(container(cpu="1"), init=[container("init", "3")]))["startup"]["releasable"] == {
        "cpu": "2"
    }


@pytest.mark.parametrize(
    ("key", "originals"),
    [
        (
            "autoscaling.x-k8s.io/startup-cpu-boost",
            {"timestamp": at(0), "initCPURequests": {"app": "500m"}, "initCPULimits": {}},
        ),
        ("vpaCpuStartupBoost/app", {"requests": {"cpu": "500m", "memory": "1Gi"}, "limits": {}}),
    ],
)
def test_a_boosted_pod(key, originals):
    item = breakdown(pod(cpu="2", annotations={key: json.dumps(originals)}))
    assert item["requests"] == {"cpu": "2"}
    assert item["startup"] == {"requests": {"cpu": "2"}, "steady": {"cpu": "500m"}, "releasable": {"cpu": "1500m"}}


@pytest.mark.parametrize(("state", "steady"), [("Active", "500m"), ("Infeasible", "500m"), ("Reverted", "2")])
def test_a_reverted_boost_is_over(state, steady):
    boost = json.dumps({"state": state, "initCPURequests": {"app": "500m"}})
    item = breakdown(pod(cpu="2", annotations={"autoscaling.x-k8s.io/startup-cpu-boost": boost}))
    assert item["startup"]["steady"] == {"cpu": steady}
    assert "steady-is-a-guess" not in codes(item)


@pytest.mark.parametrize(("name", "steady", "warned"), [("app", "500m", True), ("gone", "2", False)])
def test_the_size_after_a_vpa_boost_is_a_guess(name, steady, warned):
    item = breakdown(pod(cpu="2", annotations={f"vpaCpuStartupBoost/{name}": '{"requests": {"cpu": "500m"}}'}))
    assert (item["startup"]["steady"]["cpu"], "steady-is-a-guess" in codes(item)) == (steady, warned)


@pytest.mark.parametrize("text", ["1 cpu", "[]", '{"ap": {"cpu": 1}}', '{"app": {"memory": "1GB"}}', '{"app": 1}'])
def test_a_bad_annotation_refuses_a_manifest_but_not_a_running_pod(text):
    (field,) = refusal(manifest(APP, annotations={KEY: text}))
    assert field.startswith(f"metadata.annotations[{KEY}]")
    assert "field-ignored" in codes(breakdown(pod(annotations={KEY: text})))


def hours(api):
    cpu = api.total(at(0), at(10))["resources"]["cpu"]
    return cpu["request_hours"], cpu["phased_hours"], cpu["releasable_hours"]


def starting(version, probe, started=False, ready_at=None):
    one = pod(version=version, annotations=NEEDS, spec={"containers": [APP | ({"startupProbe": {}} if probe else {})]})
    one["status"]["containerStatuses"] = [
        {"name": "app", "started": started, "state": {"running": {"startedAt": at(1)}}}
    ]
    if ready_at:
        one["status"]["conditions"].append(
            {"type": "ContainersReady", "status": "True", "lastTransitionTime": ready_at}
        )
    return one


def test_without_a_probe_startup_ends_when_the_container_starts(api):
    api.ingest(starting(1, probe=False), at(10))
    assert hours(api) == (2, 1 + 9 * 0.2, 7.2)
    assert api.holds() == {"web-0": [(at(0), None, "200m")]}


def test_with_a_probe_the_earliest_evidence_stands(api):
    api.ingest(starting(1, probe=True), at(2))
    api.ingest({"type": "BOOKMARK"}, at(10))
    assert hours(api) == (2, 10, 0)
    api.ingest(starting(9, probe=True, started=True, ready_at=at(8)), at(9))
    assert hours(api) == (2, 8.4, 1.6)
    api.ingest(starting(2, probe=True, started=True), at(5))
    assert hours(api) == (2, 6, 4)
