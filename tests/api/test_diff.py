from tests.support.objects import at, container, pod, sidecar, workload


def test_a_diff_against_what_is_stored_stores_nothing(api):
    api.ingest([workload(replicas=2), workload(name="same"), workload(name="not-in-the-body")], at(0))
    body = [
        workload(cpu="1500m", replicas=4, pod={"initContainers": [sidecar(cpu="100m")]}),
        workload(name="same"),
        workload(name="new"),
    ]
    reply = api.post("/v1/diff", body, max_increase="cpu=5")
    assert [(item["name"], item["status"], item["change"]["requests"]) for item in reply["items"]] == [
        ("web", "changed", {"cpu": "4400m"}),
        ("same", "unchanged", {}),
        ("new", "added", {"cpu": "1"}),
    ]
    assert [(c["container"], c["change"], c["requests"]) for c in reply["items"][0]["containers"]] == [
        ("proxy", "added", {"cpu": "100m"}),
        ("app", "changed", {"cpu": "500m"}),
    ]
    assert reply["exceeded"] == {"cpu": {"increase": "5400m", "allowed": "5"}}
    assert api.post("/v1/diff", body, max_increase="cpu=5") == reply
    assert "| Deployment default/web | changed | 2 → 4 | +4400m |" in api.post("/v1/diff", body, format="markdown")


def test_with_no_manifest_stored_the_live_pods_are_the_old_side(api):
    api.ingest([pod("web-0"), pod("web-1"), pod("web-2", end=at(1))], at(2))
    (item,) = api.post("/v1/diff", workload("StatefulSet", replicas=3))["items"]
    assert (item["before"]["replicas"]["desired"], item["change"]["requests"]) == (2, {"cpu": "1"})


def test_moving_a_sidecar_is_a_change(api):
    steps = [container("init", "2"), sidecar(cpu="1")]
    api.ingest(workload(pod={"initContainers": steps}), at(0))
    (item,) = api.post("/v1/diff", workload(pod={"initContainers": steps[::-1]}))["items"]
    assert (item["change"]["requests"], {c["change"] for c in item["containers"]}) == ({"cpu": "1"}, {"moved"})
