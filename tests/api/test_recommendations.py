"""Advice, worked out by hand. Usage is flat, so each percentile is that amount, or 4% under it."""

import csv
import io
import json
import shlex

import pytest

from tests.support.objects import T0, at, codes, container, event, limit_range, pod, sidecar, workload
from tests.support.usage import MIB, send_usage, used

DAY = {"start": at(0), "to": at(24)}
PEAK = {"cpu_percentile": 100}  # which is exact


def sized(name="app", cpu="2", memory="1Gi", **fields):
    return container(name, cpu, requests={"memory": memory}, **fields)


def store(api, *containers, usage, init=(), hours=24, cluster="default", others=(), name="web", **spec):
    spec = {"containers": list(containers), "initContainers": list(init), **spec}
    heartbeats = [event("BOOKMARK", {}, at(quarter / 4)) for quarter in range(24 * 4 + 1)]
    api.ingest([pod(f"{name}-0", owner=name, spec=spec), *others, *heartbeats], at(24), cluster=cluster)
    send_usage(api, range(hours), *usage, cluster=cluster)


def advice(api, **query):
    return api.get("/v1/recommendations", **(DAY | PEAK | query))


def only(api, **query):
    (item,) = advice(api, **query)["items"]
    return item


def recommended(item):
    return {each["name"]: each["recommended"] for each in item["containers"]}


def test_by_default_the_95th_percentile_of_cpu_and_the_peak_of_memory_plus_15_percent(api):
    store(api, sized(), usage=[used(millicores=200, mib=100)])
    send_usage(api, [7], used(millicores=1000, mib=200))  # 1 hour in 24 is under 5%
    (item,) = api.get("/v1/recommendations", **DAY)["items"]
    assert recommended(item) == {"app": {"cpu": "202m", "memory": "230Mi"}}  # 1.08 ** 69
    assert (item["saves"], item["warnings"]) == ({"cpu": 1.798, "memory": (1024 - 230) * MIB}, [])
    adjusted = only(api, cpu_percentile=99, cpu_margin=10, memory_margin=0)
    assert recommended(adjusted) == {"app": {"cpu": "1100m", "memory": "200Mi"}}


def test_too_little_data_gives_none(api):
    store(api, sized(), usage=[used()], hours=1)
    reply = advice(api)
    assert (reply["items"], codes(reply)) == ([], {"without-advice", "usage-partial"})
    assert codes(advice(api, start=at(5))) == {"no-usage"}


def test_many_pods_do_not_make_up_for_a_few_minutes(api):
    store(api, sized(), usage=[], others=[pod(f"web-{n}") for n in range(1, 5)])
    for hour, start, end in ((0, 3480, 3600), (1, 3600, 3720)):
        send_usage(api, [hour], *(used(f"web-{n}", start=T0 + start, end=T0 + end) for n in range(5)))
    assert advice(api)["items"] == []


def test_hours_without_samples_are_warned_of(api):
    store(api, sized(), usage=[])
    assert codes(advice(api)) == {"no-usage"}
    send_usage(api, [0, 1, 23], used())
    (warning,) = advice(api)["warnings"]
    assert warning["message"] == "of this window's 24 hours, usage was measured for only 3 in default"


def test_a_few_hours_give_advice_with_a_warning(api):
    store(api, sized(), usage=[used()], hours=3)
    assert codes(only(api)) == {"short-history"}


def test_an_app_under_a_larger_init_container_saves_nothing(api):
    store(api, sized(), init=[sized("migrate", "3", "2Gi")], usage=[used()])
    item = only(api)
    assert item["saves"] == {"cpu": 0, "memory": 0}
    message = item["warnings"][0]["message"]
    assert "init container 'migrate' holds the pod's cpu at 3, where running needs 100m" in message


def test_sidecars_and_init_containers_get_advice_and_the_saving_goes_through_the_formula(api):
    init = sized("proxy", "500m", restartPolicy="Always"), sized("migrate", "3")
    usage = used(millicores=200), used(container="proxy", millicores=50), used(container="migrate", millicores=700)
    store(api, sized(), init=init, usage=usage, overhead={"cpu": "100m"})
    item = only(api)
    assert [(each["name"], each["role"], each["recommended"]["cpu"]) for each in item["containers"]] == [
        ("proxy", "sidecar", "50m"),
        ("migrate", "init", "700m"),
        ("app", "app", "200m"),
    ]
    assert item["saves"]["cpu"] == 3.5 - 0.75


def test_pod_level_requests_decide(api):
    store(api, sized(), usage=[used()], resources={"requests": {"cpu": "4"}})
    item = only(api)
    assert (item["saves"], codes(item)) == ({"cpu": 0, "memory": (1024 - 115) * MIB}, {"decided-by-pod-level"})


def test_what_it_needs_to_start_comes_as_an_annotation_that_the_calculator_reads(api):
    store(api, sized(), usage=[used(millicores=200, to_start=1000)])
    item = only(api)
    assert (recommended(item)["app"]["cpu"], item["containers"][0]["startup"]) == ("200m", {"cpu": "1"})
    patched = workload(cpu="200m")
    patched["spec"]["template"]["metadata"] = item["patch"]["spec"]["template"]["metadata"]
    (calculated,) = api.post("/v1/calculate", patched)["items"]
    assert calculated["startup"]["requests"]["cpu"] == "1"


def test_a_change_of_qos_class_and_a_limit_range_are_warned_of(api):
    guaranteed = sized(limits={"cpu": "2", "memory": "1Gi"})
    store(api, guaranteed, usage=[used()], others=[limit_range(min={"cpu": "250m"})])
    messages = {each["code"]: each["message"] for each in only(api)["warnings"]}
    assert messages.keys() == {"qos-changes", "limit-range"}
    assert "from Guaranteed to Burstable" in messages["qos-changes"]
    assert "250m" in messages["limit-range"]


def test_after_an_oom_kill_memory_is_not_lowered(api):
    store(api, sized(), usage=[used()])
    send_usage(api, [7], used(oom_killed=True))
    item = only(api)
    assert (recommended(item)["app"]["memory"], codes(item)) == ("1Gi", {"oom-killed"})


def test_a_crash_loop_is_listed_for_its_oom_kills_although_it_has_no_advice(api):
    store(api, sized(), usage=[used(oom_killed=True)], hours=1)
    item = only(api)
    assert (item["saves"], item["patch"], codes(item)) == ({}, None, {"oom-killed", "too-little-data"})
    assert "killed for want of memory" in api.get("/workloads/default/default/StatefulSet/web", **DAY)
    assert "OOM-killed" in api.get("/rightsizing", prices="cpu=1", **DAY)


def test_pods_that_differ_in_size_each_save_from_their_own(api):
    store(api, container(cpu="1"), usage=[used()], others=[pod("web-1", "8", at(23))])
    item = only(api, prices="cpu=1")
    assert (item["saves"]["cpu"], item["total_saves"]["cpu"], item["monthly_savings"]) == (7.9, 8.8, 6424)
    assert "sizes-differ" in codes(item)


def test_a_request_that_would_pass_its_limit_raises_it(api):
    store(api, sized(memory="100Mi", limits={"memory": "110Mi"}), usage=[used()])
    item = only(api)
    assert (item["saves"]["memory"], codes(item)) == (-15 * MIB, {"above-limit"})
    assert item["patch"]["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] == {"memory": "115Mi"}


@pytest.fixture
def two(api):
    """Web has two pods that would each save 1.9 cores. Cache has one that would save 64 GiB less 115 MiB."""
    twin = pod("web-1", spec={"containers": [sized(memory="115Mi")]})
    store(api, sized(memory="115Mi"), usage=[used(), used("web-1")], others=[twin])
    store(api, sized(cpu="100m", memory="64Gi"), usage=[used("cache-0")], name="cache")


@pytest.mark.usefixtures("two")
def test_the_largest_saving_in_money_comes_first(api):
    reply = advice(api, prices="cpu=1,memory=0.01")
    cache = 730 * 0.01 * (64 - 115 / 1024)
    assert [(each["name"], each["pods"], each["monthly_savings"]) for each in reply["items"]] == [
        ("web", 2, 2774),
        ("cache", 1, pytest.approx(cache)),
    ]
    api.put_prices({"node_selector": "!pool", "prices": {"cpu": 1, "memory": 1}})
    first = advice(api, limit=1)
    assert (first["items"][0]["name"], first["currency"], first["workloads"]) == ("cache", "EUR", 2)
    assert first["monthly_savings"] == pytest.approx(2774 + 100 * cache)
    assert only(api, limit=1, cursor=first["next"])["name"] == "web"


@pytest.mark.usefixtures("two")
def test_as_csv(api):
    lines = list(csv.DictReader(io.StringIO(advice(api, format="csv"))))
    assert [(each["name"], each["requests.cpu"], each["recommended.cpu"], each["saves.cpu"]) for each in lines] == [
        ("cache", "100m", "100m", "0"),
        ("web", "2", "100m", "1.9"),
    ]


def test_a_patch_leaves_out_injected_containers_and_is_for_one_cluster(api):
    for cluster in ("a", "b"):
        usage = used(), used(container="istio-proxy")
        store(api, sized(), init=[sidecar("istio-proxy", "1")], usage=usage, cluster=cluster)
    assert "one cluster at a time" in advice(api, format="patch", status=422)["detail"]
    *comments, command = advice(api, format="patch", cluster="a").splitlines()
    *words, patch = shlex.split(command)
    assert words == ["kubectl", "-n", "default", "patch", "statefulset/web", "-p"]
    assert "initContainers" not in json.loads(patch)["spec"]["template"]["spec"]
    assert comments[-1].endswith("[injected]")


def test_a_gateway_whose_only_container_is_a_proxy_gets_a_patch(api):
    store(api, sized("istio-proxy"), usage=[used(container="istio-proxy")])
    assert only(api)["patch"]["spec"]["template"]["spec"]["containers"][0]["name"] == "istio-proxy"


@pytest.mark.parametrize("query", [{"cpu_percentile": 0}, {"memory_percentile": 101}, {"cpu_margin": "nan"}])
def test_a_bad_strategy_is_refused_by_name(api, query):
    assert [each["field"] for each in advice(api, status=422, **query)["errors"]] == list(query)
