"""`collect --prometheus`, and the advice that follows from it, applied to a real API server."""

import shlex
import time

from tests.support.collecting import wait_for_log
from tests.support.objects import T0, container, pod, sidecar, stamp
from tests.support.processes import free_port
from tests.support.prometheus import Metrics, running_prometheus
from tests.support.usage import MIB, batch, used


def test_the_collector_keeps_usage_current(scene, tmp_path):
    now = int(time.time())
    created = scene.add_pod("web", cpu="1")
    times = range(created - T0, created - T0 + 3)
    metrics = Metrics().container("web", times, lambda _: 0.25, lambda _: MIB, namespace=scene.name)
    with running_prometheus(tmp_path / "prometheus", metrics) as server:
        collector = scene.collect("--prometheus", server.url)
        assert wait_for_log(collector, "sent usage")["container_hours"] >= 1
    scene.catch_up()
    report = scene.get(f"/v1/reports?cluster={scene.name}&namespace={scene.name}&from={now - 7200}&to={now + 7200}")
    assert report["total"]["resources"]["cpu"]["efficiency"] == 0.25


def test_pods_are_collected_while_prometheus_is_down(scene):
    collector = scene.collect("--prometheus", f"http://127.0.0.1:{free_port()}")
    assert "cannot reach Prometheus" in wait_for_log(collector, "cannot send usage")["error"]
    scene.add_pod("web")
    scene.wait_until_running("web")


def test_the_patch_changes_the_requests_and_nothing_else(scene):
    spec = {
        "initContainers": [container("z-setup", "1"), sidecar("m-proxy", "1"), container("a-migrate", "1")],
        "containers": [container("logs", "1"), container("app", "2", limits={"cpu": "4"})],
    }
    template = {"metadata": {"labels": {"app": "web"}}, "spec": spec}
    path = f"/apis/apps/v1/namespaces/{scene.name}/statefulsets"
    own = {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    scene.plane.ok("POST", path, {"metadata": {"name": "web"}, "spec": own})
    scene.server.ok(f"/v1/ingest?cluster={scene.name}&observed_at={T0 + 86400}", pod(namespace=scene.name, spec=spec))
    names = "app", "a-migrate", "m-proxy"
    usage = (used(container=name, millicores=200, to_start=900, namespace=scene.name) for name in names)
    scene.server.ok(f"/v1/clusters/{scene.name}/usage", batch(range(24), *usage))

    window = "--from", stamp(T0), "--to", stamp(T0 + 86400), "--cpu-percentile", 100
    _, script, _ = scene.processes.run("recommend", "--url", scene.url, "--cluster", scene.name, *window, "-o", "patch")
    scene.plane.kubectl(*shlex.split(script, comments=True)[1:])

    patched = scene.plane.ok("GET", f"{path}/web")["spec"]["template"]
    containers = [*patched["spec"]["initContainers"], *patched["spec"]["containers"]]
    assert [(each["name"], each["resources"]["requests"]["cpu"]) for each in containers] == [
        ("z-setup", "1"),
        ("m-proxy", "200m"),
        ("a-migrate", "900m"),
        ("logs", "1"),
        ("app", "200m"),
    ]
    assert containers[-1]["resources"]["limits"] == {"cpu": "4"}
    assert list(patched["metadata"]["annotations"]) == ["podledger/startup-requests"]
