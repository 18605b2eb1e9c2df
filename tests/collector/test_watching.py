"""A cluster's ordinary life, seen through the collector."""

import json
import time

import pytest

from tests.support.collecting import logged, wait_for_log
from tests.support.gateway import gateway
from tests.support.kubelet import scheduled_at, stand_in_kubelet
from tests.support.objects import container
from tests.support.processes import wait_for


def test_a_job_a_rollout_and_a_resize(scene, plane):
    collector = scene.collect()
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container(cpu="200m")]}}
    deployment = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    job = {"template": {"spec": {"restartPolicy": "Never", "containers": [container(cpu="2")]}}}
    deployments = f"/apis/apps/v1/namespaces/{scene.name}/deployments"
    workloads = f"/v1/workloads/{scene.name}/{scene.name}"

    def ready(cpu):
        pods = plane.ok("GET", f"{scene.pods}?labelSelector=app=web")["items"]
        states = [(pod["status"]["phase"], pod["spec"]["containers"][0]["resources"]["requests"]) for pod in pods]
        return states == [("Running", {"cpu": cpu})] * 2 and {p["metadata"]["name"]: scheduled_at(p) for p in pods}

    with stand_in_kubelet(plane, scene.name):
        plane.ok("POST", f"/apis/batch/v1/namespaces/{scene.name}/jobs", {"metadata": {"name": "brief"}, "spec": job})
        plane.ok("POST", deployments, {"metadata": {"name": "web"}, "spec": deployment})
        old = wait_for(lambda: ready("200m"), "the first pods")
        time.sleep(1)

        rollout_began = int(time.time())
        bigger = {"spec": {"containers": [container(cpu="300m")]}}
        plane.ok("PATCH", f"{deployments}/web", {"spec": {"template": bigger}})
        new = wait_for(lambda: ready("300m"), "the rollout")
        rollout_ended = time.time()
        scene.catch_up()
        revisions = scene.get(f"{workloads}/Deployment/web/revisions")["items"]

        resized, untouched = new
        resize_began = int(time.time())
        plane.ok("PATCH", f"{scene.pods}/{resized}/resize", {"spec": {"containers": [container(cpu="700m")]}})
        resize_ended = time.time()
        scene.wait_until_running(*new)
        scene.catch_up()

    holds = scene.holds()
    for name, scheduled in old.items():
        ((start, end, cpu),) = holds[name]
        assert (start, cpu) == (scheduled, "200m")
        assert rollout_began <= end <= rollout_ended + 1
    assert len(revisions) == 2
    assert holds[untouched] == [(new[untouched], None, "300m")]
    change = holds[resized][0][1]
    assert holds[resized] == [(new[resized], change, "300m"), (change, None, "700m")]
    assert resize_began <= change <= resize_ended + 1
    total = scene.get(f"{workloads}/Job/brief/report?window=1h")["total"]
    assert total["resources"]["cpu"]["request_hours"] == pytest.approx(2 * 5 / 3600, abs=1e-6)
    # Each heartbeat ended a watch, and each was resumed with no new list.
    assert len(logged(collector, "sent a snapshot")) == 1


def test_what_is_sent_and_what_is_held_back(scene, plane):
    requests, node = [], f"/api/v1/nodes/{scene.name}"
    plane.add_node(scene.name, "1m")  # too small for the scheduler to use
    with gateway(scene.url, lambda path, body: requests.append((path, body))) as url:
        collector = scene.collect("--url", url)
        scene.add_pod("web", env=[{"name": "PASSWORD", "value": "hunter2"}])
        plane.ok("PATCH", f"{node}/status", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
        plane.ok("PATCH", f"{node}/status", {"status": {"allocatable": {"cpu": "2m"}}})
        plane.ok("DELETE", node)
        scene.catch_up()
        assert collector.stop() == 0

    ingested = [(path, body) for path, body in requests if path.startswith("/v1/ingest")]
    sent = b"\n".join(body for _, body in ingested)
    assert b"PASSWORD" in sent
    assert b"hunter2" not in sent
    assert b"managedFields" not in sent
    assert all(f"kubernetes={plane.ok('GET', '/version')['gitVersion'][:5]}" in path for path, _ in ingested)
    of_the_node = [
        (event["type"], event["object"]["status"]["allocatable"]["cpu"])
        for event in map(json.loads, sent.splitlines())
        if event["object"].get("kind") == "Node" and event["object"]["metadata"]["name"] == scene.name
    ]
    assert of_the_node == [("ADDED", "1m"), ("MODIFIED", "2m"), ("DELETED", "2m")]
    assert not logged(collector, "podledger skipped objects")


def test_a_pod_that_podledger_refuses_is_logged_and_the_rest_go_on(scene):
    collector = scene.collect("--namespace", scene.name)
    scene.add_pod("absurd", requests={"memory": "2Pi"})
    scene.add_pod("web")
    scene.wait_until_running("web")
    assert wait_for_log(collector, "podledger skipped objects")["errors"][0]["name"] == "absurd"
    scene.delete_pod("absurd")
    wait_for_log(collector, "listing again", reason="podledger did not take a deletion")
