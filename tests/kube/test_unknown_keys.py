import pytest

from tests.support.objects import breakdown, container, manifest, pod, workload

CPU = {"cpu": "1"}
BLOCK = {"requests": CPU}
INIT = [container("init", "3")]


def slips(document):
    return [each["message"] for each in breakdown(document)["warnings"] if each["code"] == "unknown-key"]


def message(key, path, fix):
    return f"Kubernetes does not know '{key}' in {path}, so it is not counted: {fix}"


@pytest.mark.parametrize(
    ("key", "value", "fix"),
    [
        *((key, BLOCK, "did you mean resources?") for key in ("resource", "Resources", "ressources", "res")),
        ("requests", CPU, "put it under resources of the container"),
        ("limit", CPU, "put it under resources of the container, as limits"),
        ("memory", "1Gi", "put it under resources.requests of the container"),
        ("initContainers", INIT, "put it in {spec}"),
    ],
)
def test_on_a_container(key, value, fix):
    app = {"name": "app", key: value}
    for spec, document in {"spec": manifest(app), "spec.template.spec": workload(containers=[app])}.items():
        assert slips(document) == [message(key, f"{spec}.containers[0]", fix.format(spec=spec))]


@pytest.mark.parametrize(
    ("key", "value", "fix"),
    [
        ("resource", BLOCK, "did you mean resources?"),
        ("limits", CPU, "put it under resources of a container"),
        *(
            (key, INIT, "did you mean initContainers?")
            for key in ("initContainer", "initcontainers", "init_containers")
        ),
    ],
)
def test_on_a_pod_spec(key, value, fix):
    assert slips(manifest(container(), **{key: value})) == [message(key, "spec", fix)]


def test_indented_too_little():
    deployment = workload()
    deployment["spec"]["template"] |= {"resources": BLOCK, "initContainers": INIT}
    assert slips(deployment) == [
        message("resources", "spec.template", "put it in a container"),
        message("initContainers", "spec.template", "put it in spec.template.spec"),
    ]


def test_indented_too_far():
    init = {"name": "init", "ports": [{"containerPort": 80}, {"containerPort": 81, "resources": BLOCK}]}
    assert slips(manifest(container(), init=[init])) == [
        message("resources", "spec.initContainers[0].ports[1]", "indent it like the container's name")
    ]


def test_real_fields_with_similar_names_are_no_slips():
    app = container(resizePolicy=[{"resourceName": "cpu"}], restartPolicyRules=[{}], ports=[{"containerPort": 80}])
    document = manifest(
        app,
        init=INIT,
        resources={"requests": {"cpu": "4"}},
        resourceClaims=[{"name": "gpu"}],
        ephemeralContainers=[{"name": "debug"}],
        nodeSelector={"resources": "large", "limits": "none"},
    )
    assert slips(document) == []


def test_a_running_pod_is_not_searched():
    assert slips(pod(spec={"resource": BLOCK})) == []


def test_the_warnings_are_bounded():
    assert len(slips(manifest(*({"name": f"c{n}", "resource": BLOCK} for n in range(30))))) == 20


def test_in_a_bare_pod_spec(api):
    (item,) = api.post("/v1/calculate", {"containers": [{"name": "app", "resource": BLOCK}]}, name="web")["items"]
    found = [each["message"] for each in item["warnings"] if each["code"] == "unknown-key"]
    assert found == [message("resource", "spec.containers[0]", "did you mean resources?")]
