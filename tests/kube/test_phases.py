import pytest

from tests.support.objects import SIDECAR, breakdown, container, manifest, refusal, sidecar


def test_a_sidecar_runs_beside_the_app():
    item = breakdown(SIDECAR)
    assert item["requests"] == item["limits"] == {"cpu": "500m", "memory": "500Mi"}
    assert item["numeric"]["requests"] == {"cpu": 0.5, "memory": 524288000}
    assert [c["role"] for c in item["containers"]] == ["init", "sidecar", "app"]
    assert item["containers"][0]["defaulted"] == {"requests.cpu": "limit", "requests.memory": "limit"}
    assert [(p["phase"], p.get("container"), p["requests"]["cpu"]) for p in item["phases"]] == [
        ("init", "init-1", "100m"),
        ("init", "sidecar-1", "200m"),
        ("running", None, "500m"),
    ]


@pytest.mark.parametrize(
    ("init", "total", "decider"),
    [
        pytest.param(
            [container("a", "2"), sidecar("s", "1"), container("b", "1.5")], "2500m", "init:b", id="worked example"
        ),
        pytest.param([sidecar("s", "1"), container("a", "2")], "3", "init:a", id="sidecar first"),
        pytest.param(
            [container("a", "2"), sidecar("s", "1")], "2", "running", id="sidecar last, and running wins the tie"
        ),
        pytest.param([container("a", "3"), container("b", "3")], "3", "init:a", id="init containers take turns"),
    ],
)
def test_the_largest_phase_is_reserved(init, total, decider):
    item = breakdown(manifest(container(cpu="1"), init=init))
    assert (item["requests"]["cpu"], item["decided_by"]["requests"]["cpu"]) == (total, decider)


def test_each_resource_has_its_own_largest_phase():
    devices = {"nvidia.com/gpu": 1, "hugepages-2Mi": "4Mi", "memory": "1Gi"}
    item = breakdown(
        manifest(container(cpu="1", limits=devices), init=[container("a", "2", requests={"memory": "1Mi"})])
    )
    assert item["requests"] == {"cpu": "2", "memory": "1Gi", "hugepages-2Mi": "4Mi", "nvidia.com/gpu": "1"}
    assert item["decided_by"]["requests"] == dict.fromkeys(devices, "running") | {"cpu": "init:a"}


def test_overhead_adds_to_every_request_but_only_to_limits_above_zero():
    overhead = {"cpu": "250m", "memory": "100Mi", "ephemeral-storage": "1Gi"}
    item = breakdown(manifest(container(limits={"cpu": "1", "memory": "0"}), overhead=overhead))
    assert item["requests"] == {"cpu": "1250m", "memory": "100Mi", "ephemeral-storage": "1Gi"}
    assert item["limits"] == {"cpu": "1250m", "memory": "0"}


def test_an_explicit_zero_request_is_not_replaced_by_the_limit():
    assert breakdown(manifest(container(cpu="0", limits={"cpu": "1"})))["requests"] == {"cpu": "0"}


def test_a_partial_limit_is_unbounded():
    item = breakdown(
        manifest(container("a", limits={"cpu": "1", "memory": "1Gi"}), container("b", limits={"memory": "1Gi"}))
    )
    assert (item["limits"]["cpu"], item["unbounded"]) == ("1", ["cpu"])


@pytest.mark.parametrize(
    ("limits", "requests", "qos"),
    [
        ({"cpu": "1", "memory": "1Gi"}, {}, "Guaranteed"),
        ({"cpu": "1", "memory": "1Gi"}, {"cpu": "999m"}, "Burstable"),
        ({"cpu": "1"}, {}, "Burstable"),
        ({"nvidia.com/gpu": 1}, {"cpu": "0"}, "BestEffort"),
    ],
)
def test_qos(limits, requests, qos):
    assert breakdown(manifest(container(limits=limits, requests=requests)))["qos"] == qos


def test_ephemeral_containers_are_listed_and_never_counted():
    item = breakdown(manifest(container(cpu="1"), ephemeralContainers=[{"name": "debug"}]))
    assert ([c["role"] for c in item["containers"]], item["requests"]) == (["app", "ephemeral"], {"cpu": "1"})
    greedy = manifest(container(cpu="1"), ephemeralContainers=[container("debug", "1")])
    assert list(refusal(greedy)) == ["spec.ephemeralContainers[0].resources"]
    greedy["metadata"]["uid"] = "admitted"
    assert breakdown(greedy)["requests"] == {"cpu": "1"}
