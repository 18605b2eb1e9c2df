import pytest

from service.kube.resources import parse_resources
from tests.support.objects import breakdown, codes, container, manifest, refusal

LIMITS = {"memory": "1500Mi", "hugepages-2Mi": "4Mi"}
NODE = parse_resources("cpu=3900m,memory=16Gi,ephemeral-storage=10Gi")


def reader(**selector):
    env = [{"name": "VALUE", "valueFrom": {"resourceFieldRef": selector}}]
    return manifest(container(cpu="250m", limits=LIMITS, env=env), init=[container("init", "2")])


@pytest.mark.parametrize(
    ("resource", "divisor", "text"),
    [
        ("requests.cpu", None, "1"),
        ("requests.cpu", "0", "1"),
        ("requests.cpu", "1m", "250"),
        ("requests.cpu", "1000m", "1"),
        ("requests.memory", None, "1572864000"),
        ("limits.memory", "1Gi", "2"),
        ("limits.memory", "1024Ki", "1500"),
        ("limits.memory", "1M", "1573"),
        ("limits.hugepages-2Mi", "1Mi", "4"),
        ("limits.hugepages-1Gi", None, "0"),
        ("requests.ephemeral-storage", None, "0"),
        ("limits.ephemeral-storage", "1Gi", "10"),
        ("limits.cpu", None, "4"),
    ],
)
def test_the_string_that_a_variable_holds(resource, divisor, text):
    item = breakdown(reader(resource=resource, divisor=divisor), allocatable=NODE)
    assert item["containers"][1]["downward"] == {"VALUE": text}


def test_a_variable_may_describe_another_container():
    assert breakdown(reader(resource="requests.cpu", containerName="init"))["containers"][1]["downward"] == {
        "VALUE": "2"
    }
    assert "downward-unknown-container" in codes(breakdown(reader(resource="requests.cpu", containerName="nope")))


def test_without_allocatable_the_fallback_is_unknown():
    item = breakdown(reader(resource="limits.cpu"))
    assert (item["containers"][1]["downward"], "downward-needs-allocatable" in codes(item)) == ({"VALUE": None}, True)


def test_files_in_plain_and_projected_volumes():
    def files(path, **selector):
        return {
            "downwardAPI": {"items": [{"path": path, "resourceFieldRef": {"resource": "requests.cpu", **selector}}]}
        }

    volumes = [
        files("cores", containerName="app"),
        {"projected": {"sources": [files("milli", containerName="app", divisor="1m")]}},
    ]
    assert breakdown(manifest(container(cpu="1500m"), volumes=volumes))["containers"][0]["downward"] == {
        "cores": "2",
        "milli": "1500",
    }
    assert list(refusal(manifest(container(), volumes=[files("cores")]))) == [
        "spec.volumes[0].downwardAPI.items[0].resourceFieldRef.containerName"
    ]


@pytest.mark.parametrize(
    ("resource", "divisor", "field"),
    [
        ("limits.cpu", "1Mi", "divisor"),
        ("limits.memory", "1m", "divisor"),
        ("limits.memory", "1e3", "divisor"),
        ("limits.nvidia.com/gpu", None, "resource"),
    ],
)
def test_what_the_api_server_refuses(resource, divisor, field):
    assert list(refusal(reader(resource=resource, divisor=divisor))) == [
        f"spec.containers[0].env[0].valueFrom.resourceFieldRef.{field}"
    ]
