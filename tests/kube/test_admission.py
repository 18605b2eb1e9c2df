import pytest

from tests.support.objects import (
    at,
    breakdown,
    codes,
    container,
    limit_range,
    manifest,
    pod,
    refusal,
    runtime_class,
    sidecar,
    workload,
)

APP = "spec.containers[0]"


@pytest.mark.parametrize(
    ("resources", "field"),
    [
        ({"requests": {"cpu": "-1"}}, "requests[cpu]"),
        ({"requests": {"cpu": "1"}, "limits": {"cpu": "0"}}, "requests[cpu]"),
        ({"limits": {"CPU": "1"}}, "limits[CPU]"),
        ({"limits": {"nvidia.com/gpu": "0.5"}}, "limits[nvidia.com/gpu]"),
        ({"limits": {"nvidia.com/gpu": "0.9999"}}, None),
        ({"requests": {"nvidia.com/gpu": 1}}, "limits[nvidia.com/gpu]"),
        ({"requests": {"nvidia.com/gpu": 1}, "limits": {"nvidia.com/gpu": 2}}, "requests[nvidia.com/gpu]"),
        ({"limits": {"requests.example.com/a": 1}}, "limits[requests.example.com/a]"),
        ({"requests": {"a.kubernetes.io/b": "0.5"}}, None),
        ({"limits": {"cpu": 1, "hugepages-2Mi": "3Mi"}}, "limits[hugepages-2Mi]"),
        ({"limits": {"cpu": 1, "hugepages-big": "2Mi"}}, "limits[hugepages-big]"),
        ({"limits": {"cpu": 1, "hugepages-2Mi": 0, "hugepages-1Gi": "2Gi"}}, None),
        ({"limits": {"hugepages-2Mi": "2Mi"}}, ""),
    ],
)
def test_resource_validation(resources, field):
    expected = [] if field is None else [f"{APP}.resources.{field}".rstrip(".")]
    assert list(refusal(manifest(container(resources=resources)))) == expected


def test_each_defaulted_value_says_where_it_came_from():
    limits = limit_range(max={"memory": "1Gi"}, defaultRequest={"cpu": "100m"}, default={"cpu": "2"})
    pod_level = {"limits": {"cpu": "4"}}
    item = breakdown(
        manifest(container(limits={"cpu": "1"}), runtimeClassName="kata", resources=pod_level),
        limits,
        runtime_class(cpu="250m"),
    )
    assert item["containers"][0]["defaulted"] == {
        "requests.cpu": "limit",
        "limits.memory": "LimitRange/limits",
        "requests.memory": "LimitRange/limits",
    }
    assert (item["pod_level"]["defaulted"], item["overhead_source"]) == (
        {"requests.cpu": "containers", "requests.memory": "containers"},
        "RuntimeClass/kata",
    )
    assert item["requests"] == {"cpu": "1250m", "memory": "1Gi"}
    assert item["decided_by"]["requests"] == {"cpu": "pod-level", "memory": "pod-level"}


def test_a_request_above_the_default_limit_names_the_limit_range():
    errors = refusal(limit_range(default={"cpu": "1"}), manifest(container(cpu="2")))
    assert "limit of 1 (from LimitRange/limits)" in errors[f"{APP}.resources.requests[cpu]"]


def test_a_limit_range_applies_only_in_its_namespace_and_never_to_observed_pods():
    elsewhere = limit_range(max={"cpu": "1"}) | {"metadata": {"name": "limits", "namespace": "other"}}
    assert breakdown(elsewhere, manifest(container(cpu="2")))["limits"] == {}
    assert breakdown(limit_range(max={"cpu": "1"}), pod(cpu="2"))["limits"] == {}


def test_a_pod_bound_ignores_overhead_and_passes_a_partial_sum():
    bound = limit_range(kind="Pod", max={"cpu": "1"})
    assert not refusal(bound, manifest(container("a", limits={"cpu": "1"}), container("b"), overhead={"cpu": "1"}))
    assert refusal(bound, manifest(container("a", limits={"cpu": "1"}), init=[sidecar(limits={"cpu": "1m"})]))


@pytest.mark.parametrize(
    "item",
    [
        {"min": {"cpu": "2"}, "max": {"cpu": "1"}},
        {"kind": "Pod", "default": {"cpu": "1"}},
        {"maxLimitRequestRatio": {"cpu": "0.5"}},
        {"min": {"cpu": "1"}, "max": {"cpu": "2"}, "maxLimitRequestRatio": {"cpu": "3"}},
        {"default": {"a.io/b": 2}, "defaultRequest": {"a.io/b": 1}},
        {"kind": "container"},
    ],
)
def test_an_invalid_limit_range_is_refused(item):
    assert {field[:14] for field in refusal(limit_range(**item))} == {"spec.limits[0]"}


def test_runtime_classes():
    assert "unknown-runtime-class" in codes(breakdown(manifest(container(), runtimeClassName="kata")))
    assert "overhead-without-runtime-class" in codes(breakdown(manifest(container(), overhead={"cpu": "1"})))
    assert not refusal(
        runtime_class(cpu="1"), manifest(container(), runtimeClassName="kata", overhead={"cpu": "1000m"})
    )
    assert list(
        refusal(runtime_class(cpu="1"), manifest(container(), runtimeClassName="kata", overhead={"cpu": "2"}))
    ) == ["spec.overhead"]


def test_a_cluster_remembers_its_latest_policies(api):
    def cpu(**query):
        body = workload(containers=[container()], pod={"runtimeClassName": "kata"})
        return api.post("/v1/calculate", body, **query)["items"][0]["requests"].get("cpu")

    for hour, default in ((0, "1"), (1, "1"), (3, "1"), (2, "7")):
        api.ingest([limit_range(default={"cpu": default}), runtime_class(cpu="250m")], at(hour), cluster="prod")
    assert (cpu(cluster="prod"), cpu(cluster="other"), cpu()) == ("1250m", None, None)
    assert api.post("/v1/pods", manifest(container()), 201, cluster="prod")["requests"] == {"cpu": "1"}
    api.ingest({"type": "DELETED", "object": limit_range()}, at(4), cluster="prod")
    assert cpu(cluster="prod") == "250m"
    api.post("/v1/snapshots", {"uids": [], "runtime_classes": []}, cluster="prod", allow_empty=True)
    assert cpu(cluster="prod") is None


def test_the_options(api):
    status = {"containerStatuses": [{"name": "a", "resources": {"requests": {"cpu": "3"}}}]}
    body = manifest(container("a", "1"), container("b", "0"), container("c"), overhead={"cpu": "250m"}, status=status)

    def requests(**query):
        return api.send("POST", "/v1/calculate", body, **query).json["items"][0]["requests"]

    assert requests() == {"cpu": "3250m"}
    assert requests(overhead="false") == {"cpu": "3"}
    assert requests(status="false") == {"cpu": "1250m"}
    for version in ("1.34", "1.37"):
        assert requests(missing_requests="cpu=100m,memory=200Mi", kubernetes=version) == {
            "cpu": "3350m",
            "memory": "600Mi",
        }


@pytest.mark.parametrize(
    ("subject", "code", "words"),
    [
        (manifest(container(requests={"memory": "400m"})), "memory-in-millibytes", "400Mi or 400M"),
        (manifest(container()), "no-requests", "no cpu or memory"),
        (manifest(container("a", limits={"cpu": "1"}), container("b")), "limit-not-a-ceiling", "none on 'b'"),
        (manifest(container(cpu="1"), init=[container("big", "2")]), "init-dictates-reservation", "'big'"),
        (manifest(container(resources={"request": {"cpu": "1"}})), "unknown-resources-key", "did you mean requests?"),
        (manifest(container(resources={"cpu": "1"})), "unknown-resources-key", "under requests or limits"),
    ],
)
def test_warnings(subject, code, words):
    assert words in {warning["code"]: warning["message"] for warning in breakdown(subject)["warnings"]}[code]


def test_a_well_made_pod_gets_no_warning():
    assert breakdown(manifest(container(limits={"cpu": "1", "memory": "1.5Gi"})))["warnings"] == []
