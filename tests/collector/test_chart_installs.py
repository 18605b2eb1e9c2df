"""The Helm chart, installed on the real API server."""

import pytest

from tests.collector.helm import CHART, COLLECTOR, EVERYTHING, Helm, only_container
from tests.support.collecting import logged
from tests.support.processes import wait_for

RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}


@pytest.fixture
def helm(plane, tmp_path):
    return Helm(tmp_path, plane.kubeconfig)


@pytest.fixture(scope="module")
def monitoring_kinds(plane):
    """Stand-ins for the Prometheus Operator's, which take any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("ServiceMonitor", "PrometheusRule"):
        plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        plane.ok("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        wait_for(lambda path=f"/apis/{group}/v1/{plural}": plane.request("GET", path)[0] == 200, kind)


@pytest.mark.usefixtures("monitoring_kinds")
def test_everything_installs_under_restricted_pod_security_and_upgrades(plane, helm, tmp_path):
    def containers():
        pods = plane.ok("GET", "/api/v1/namespaces/chart/pods")["items"]
        return sorted(pod["spec"]["containers"][0]["name"] for pod in pods)

    def kinds():
        asked = "service,deployment,cronjob,ingress,servicemonitor,prometheusrule"
        return sorted(plane.kubectl("get", asked, "-n", "chart", "-o", "jsonpath={.items[*].kind}").split())

    plane.add_namespace("chart", RESTRICTED)
    release = "the.longest-name-".ljust(53, "x"), CHART, "--namespace", "chart"
    (rendered := tmp_path / "rendered.yaml").write_text(helm.ok("template", *release, values=EVERYTHING))
    plane.kubectl("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", rendered)

    helm.ok("install", *release, values=EVERYTHING)
    assert kinds() == ["CronJob", "Deployment", "Deployment", "Ingress", "PrometheusRule", "Service", "ServiceMonitor"]
    cron_job = plane.kubectl("get", "cronjob", "-n", "chart", "-o", "jsonpath={.items[0].metadata.name}")
    plane.kubectl("create", "job", "now", "-n", "chart", f"--from=cronjob/{cron_job}")
    wait_for(lambda: containers() == ["collector", "podledger", "prune"], "the pods")

    helm.ok("upgrade", *release, values=COLLECTOR)
    assert kinds() == ["Deployment"]


def test_a_collector_for_one_namespace_needs_nothing_beyond_it(scene, plane, helm, tmp_path):
    home = f"{scene.name}-home"
    plane.add_namespace(home, RESTRICTED)
    scene.relabel(scene.namespace, team="web")
    scene.add_quota({"pods": "5"})
    scene.add_workload("Deployment", "web", {"team": "web"})
    settings = f"collector.cluster={scene.name},collector.namespace={scene.name}"
    helm.ok("install", "podledger", CHART, "--namespace", home, "--set", settings, values=COLLECTOR)
    assert "ClusterRole" not in helm.ok("get", "manifest", "podledger", "--namespace", home)

    token = plane.kubectl("create", "token", "podledger-collector", "-n", home).strip()
    kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": token})
    deployment = plane.ok("GET", f"/apis/apps/v1/namespaces/{home}/deployments/podledger-collector")
    collector = scene.collect(*only_container(deployment)["args"][1:], "--kubeconfig", kubeconfig)
    scene.add_pod("web")
    scene.wait_until_running("web")
    wait_for(
        lambda: scene.teams("Namespace", scene.name) and scene.quota_statuses() and scene.teams("Deployment", "web"),
        "the objects around the pod",
    )
    assert not logged(collector, "may not read a kind, and goes on without it")
    for path in ("/api/v1/pods", "/api/v1/nodes", f"/api/v1/namespaces/{home}/pods", f"{scene.namespace}/secrets"):
        assert plane.request("GET", path, token=token)[0] == 403
