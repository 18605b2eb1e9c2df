"""`collect --once`, and with it how lists are paged and completed."""

import time

from tests.support.control_plane import ADMIN_TOKEN
from tests.support.gateway import gateway
from tests.support.objects import at, container, limit_range, manifest, pod, runtime_class

NAMES = [f"web-{number}" for number in range(5)]


def test_it_pages_and_ends_what_is_gone(scene, plane):
    def reserved():
        """For a pod that has only what the cluster's policies give it."""
        body = manifest(container(), runtimeClassName=scene.name)
        (item,) = scene.server.ok(f"/v1/calculate?cluster={scene.name}&namespace={scene.name}", body)["items"]
        return item["numeric"]["requests"].get("cpu", 0)

    limits, runtimes = f"/api/v1/namespaces/{scene.name}/limitranges", "/apis/node.k8s.io/v1/runtimeclasses"
    created = {name: scene.add_pod(name) for name in NAMES}
    plane.ok("POST", limits, limit_range(defaultRequest={"cpu": "1"}))
    plane.ok("POST", runtimes, runtime_class(scene.name, cpu="250m") | {"handler": "kata"})
    assert scene.once("--page-size", 2)[0] == 0
    assert scene.holds() == {name: [(start, None, "100m")] for name, start in created.items()}
    assert reserved() == 1.25

    scene.delete_pod("web-0")
    plane.ok("DELETE", f"{limits}/limits")
    assert scene.once("--page-size", 2)[0] == 0
    assert scene.holds()["web-0"] == [(created["web-0"], scene.as_of(), "100m")]
    assert scene.running() == set(NAMES[1:])
    assert reserved() == 0.25

    plane.ok("DELETE", f"{scene.pods}?gracePeriodSeconds=0")
    scene.server.ok(f"/v1/ingest?cluster={scene.name}", pod(namespace="elsewhere"))
    assert scene.once("--namespace", scene.name)[0] == 0
    assert scene.running() == set()
    (elsewhere,) = scene.get(f"/v1/pods?cluster={scene.name}&namespace=elsewhere")["items"]
    assert elsewhere["holds"][-1]["end"] is None


def test_a_namespaces_collector_advances_only_its_own(scene):
    scene.add_pod(NAMES[0])
    scene.server.ok(f"/v1/ingest?cluster={scene.name}&observed_at={at(1)}", pod(namespace="elsewhere"))
    assert scene.once("--namespace", scene.name)[0] == 0
    cluster = scene.get(f"/v1/clusters/{scene.name}")
    assert (cluster["as_of"], [each["name"] for each in cluster["namespaces"]]) == (at(1), [scene.name])


def once_through(scene, refuse, tmp_path):
    with gateway(scene.plane.url, refuse, scene.plane.tls) as url:
        kubeconfig = scene.plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": ADMIN_TOKEN}, url)
        return scene.once("--kubeconfig", kubeconfig, "--namespace", scene.name, "--page-size", 3)


def test_a_list_that_is_cut_short_ends_nothing(scene, tmp_path):
    for name in NAMES:
        scene.add_pod(name)
    assert scene.once("--namespace", scene.name)[0] == 0
    status, errors = once_through(scene, lambda path, _: 403 if "continue=" in path else None, tmp_path)
    assert status == 2
    assert "the API server answered 403" in errors
    assert scene.running() == set(NAMES)


def test_an_expired_list_starts_again_and_spares_a_pod_created_meanwhile(scene, plane, tmp_path):
    second_pages = []

    def meddle(path, _):
        if "continue=" in path:
            second_pages.append(path)
            if len(second_pages) == 1:
                return 410
            scene.add_pod("late")  # and another collector sees it
            scene.server.ok(f"/v1/ingest?cluster={scene.name}", plane.ok("GET", f"{scene.pods}/late"))
            time.sleep(1)
        return None

    for name in NAMES:
        scene.add_pod(name)
    assert once_through(scene, meddle, tmp_path)[0] == 0
    assert scene.running() == {*NAMES, "late"}


def test_it_fails_when_podledger_refuses(scene):
    status, errors = scene.once("--url", f"{scene.url}/elsewhere")
    assert status == 2
    assert errors.startswith("podledger: ")
