"""Nothing that holds resources is left out in silence."""

import pytest

from tests.support.objects import calculation, codes, container, custom, event, pod, template, workload

SIZE = {"requests": {"cpu": "2"}}
HELM = "helm.toolkit.fluxcd.io/HelmRelease"


@pytest.mark.parametrize(
    ("item", "path"),
    [
        (custom(HELM, values={"server": {"resources": SIZE}}), "spec.values.server.resources.requests.cpu"),
        (custom("kafka.example.com/Kafka", pools=[{"memoryLimit": "4Gi"}]), "spec.pools[0].memoryLimit"),
        (custom("ml.example.com/Model", limits={"nvidia.com/gpu": 1}), "spec.limits.nvidia.com/gpu"),
        (custom("argoproj.io/Workflow", templates=[{"container": {"image": "x"}}]), "spec.templates[0].container"),
        (custom("example.com/Deployment", worker=template(None)), "spec.worker.spec.containers"),
        (
            custom("argoproj.io/Application", values="resources:\n  limits:\n    memory: 1Gi\n"),
            "spec.values.resources.limits.memory",
        ),
        (custom("argoproj.io/ApplicationSet", values="{{ if .a }}\ncpu: {{ .cpu }}\n"), "spec.values"),
        (
            custom("argoproj.io/Application", parameters=[{"name": "resources.limits.cpu", "value": "1"}]),
            "[resources.limits.cpu]",
        ),
        (
            custom("example.com/Patch", patch='- {op: add, path: /spec/resources/limits/cpu, value: "1"}'),
            "/limits/cpu]",
        ),
        (
            custom("example.com/Set", template=template("1"), leader={"containers": [container()]}),
            "spec.leader.containers",
        ),
        (custom(HELM, values={"resourcesPreset": "2xlarge"}), "resourcesPreset"),
        ({"kind": "ConfigMap", "data": {"values.yaml": "limits: {cpu: 1}"}}, "data.values.yaml.limits.cpu"),
        (
            custom(
                "apps/Deployment",
                template=template("1") | {"metadata": {"annotations": {"sidecar.istio.io/proxyCPU": "4"}}},
            ),
            "proxyCPU",
        ),
        ({"replicaCount": 2, "resources": SIZE}, "resources.requests.cpu"),
    ],
)
def test_resources_at_any_depth_are_warned_of(item, path):
    (warning,) = calculation(item)["warnings"]
    assert (warning["code"], path in warning["message"]) == ("uncounted-resources", True)


@pytest.mark.parametrize(
    "item",
    [
        custom("apiextensions.k8s.io/CustomResourceDefinition", default={"resources": SIZE}),
        custom("example.com/Definition", openAPIV3Schema={"properties": {"cpu": {"default": {"cpu": 1}}}}),
        custom("example.com/Store", volumeClaimTemplate={"spec": {"resources": {"requests": {"storage": "1Gi"}}}}),
        custom("example.com/Topic", replicas=3, medium={"memory": True}, metric={"cpu": "usage"}),
        custom("monitoring.coreos.com/PrometheusRule", rules=[{"expr": "node:cpu:sum > 1"}]),
        {"kind": "ConfigMap", "data": {"injector.yaml": "limits: {cpu: 1}"}},
        custom("scheduling.volcano.sh/Queue", capability={"cpu": 100}),
        {"kind": "Secret", "stringData": {"values.yaml": "cpu: 1"}},
    ],
)
def test_no_false_alarm(item):
    assert calculation(item)["warnings"] == []


def test_the_same_object_twice():
    twice = calculation(workload(cpu="1"), workload(cpu="2"))
    assert (codes(twice), twice["totals"]["requests"]) == ({"duplicate-object"}, {"cpu": "2"})
    assert codes(calculation(pod(), pod(), event("ADDED", workload()), event("MODIFIED", workload()))) == set()
