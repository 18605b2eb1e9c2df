import gzip
import json

import pytest
import yaml

from tests.support.objects import SIDECAR, container, event, manifest, workload

POD = yaml.safe_load(SIDECAR)
TEXT = json.dumps(POD)
NO_KIND = {key: POD[key] for key in ("metadata", "spec")}
NULLS = {"metadata": POD["metadata"] | dict.fromkeys(["labels", "namespace", "creationTimestamp"]), "status": None}

SAME_POD = {
    "json": TEXT,
    "pretty json": json.dumps(POD, indent=4),
    "flow yaml": yaml.dump(POD, default_flow_style=True),
    "List": json.dumps({"kind": "List", "items": [POD]}),
    "PodList": json.dumps({"kind": "PodList", "items": [NO_KIND]}),
    "List in a List": json.dumps({"kind": "List", "items": [{"kind": "List", "items": [POD]}]}),
    "watch event": json.dumps(event("ADDED", POD)),
    "no kind": json.dumps(NO_KIND),
    "bare spec": json.dumps(POD["spec"]),
    "null fields": json.dumps(
        POD | NULLS | {"spec": POD["spec"] | dict.fromkeys(["overhead", "volumes", "resources"])}
    ),
    "empty documents": f"---\n---\n# Source: nothing.yaml\n---\n{SIDECAR}...\n---\n",
    "json after ---": f"---\n{TEXT}\n---\n",
    "crlf": SIDECAR.replace("\n", "\r\n"),
    **{
        f"{syntax} in {encoding}": text.replace("\n", "\r\n").encode(encoding)
        for syntax, text in (("yaml", SIDECAR), ("json", json.dumps(POD, indent=2)))
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")
    },
}


@pytest.mark.parametrize("form", SAME_POD)
def test_every_form_of_a_body_gives_the_same_result(api, form):
    reply = api.post("/v1/calculate", SAME_POD[form], name="sidecar")
    assert reply["items"][0]["requests"] == {"cpu": "500m", "memory": "500Mi"}
    assert reply == api.post("/v1/calculate", SIDECAR)


@pytest.mark.parametrize("separator", ["", "\n", "\r\n\r\n"])
def test_concatenated_json(api, separator):
    body = separator.join(json.dumps(manifest(container(), name=name), indent=1) for name in "abc")
    assert [(i["document"], i["name"]) for i in api.post("/v1/calculate", body)["items"]] == list(enumerate("abc"))


def test_gzip_and_curls_default_content_type(api):
    headers = {"Content-Encoding": "gzip", "Content-Type": "application/x-www-form-urlencoded"}
    packed = gzip.compress(SIDECAR.encode())
    assert api.post("/v1/calculate", packed, headers=headers)["totals"]["requests"]["cpu"] == "500m"
    assert "cut short" in api.post("/v1/calculate", packed[:-9], 400, headers=headers)["detail"]
    assert "Content-Encoding" in api.post("/v1/calculate", packed, 400)["detail"]


@pytest.mark.parametrize(
    "kind",
    ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob", "CloneSet"],
)
def test_every_kind_with_a_template_is_read(api, kind):
    (item,) = api.post("/v1/calculate", workload(kind, containers=[container(limits={"cpu": "2"})]))["items"]
    assert (item["kind"], item["requests"]) == (kind, {"cpu": "2"})


def test_kinds_without_pods_are_skipped_and_counted(api):
    odd = [
        {"kind": "Service"},
        {"kind": "Service"},
        {"kind": "Secret", "type": "Opaque"},
        {"kind": "X", "spec": {"template": "t"}},
    ]
    reply = api.post("/v1/calculate", odd)
    assert (reply["items"], reply["skipped"]) == ([], {"Service": 2, "Secret": 1, "X": 1})


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "blank"),
        (" \n", "blank"),
        (TEXT[:-9], "cut short"),
        ("a: [1\nb: 2", "line 2"),
        ("just text", "not a Kubernetes object"),
        ("[1, 2]", "not a Kubernetes object"),
        ('{"kind": "List", "items": [3]}', "not a Kubernetes object"),
        ("name: {{ .Values.name }}", "not yet rendered"),
        ("a: *nowhere", "no anchor"),
        (SIDECAR + SIDECAR, "put --- between objects"),
        (b"a: \xff\xfe\xfd", "not valid"),
    ],
)
def test_an_unreadable_body_names_the_cause(api, body, cause):
    assert cause in api.post("/v1/calculate", body, 400)["detail"]


@pytest.mark.parametrize(
    ("written", "stored"),
    [("1e3", "1k"), ("129e6", "129M"), ("'129e6'", "129e6"), ("010", "8"), ("0x10", "16"), ("0b11", "3"),
     ("1_000", "1k"), ("0o10", "8"), ("08", "8"), ("~", "0"), ("", "0"), (".5", "500m"),
     ("1:30", None), ("2024-01-01", None), ("y", None), (".inf", None), ("=", None)],
)  # fmt: skip
def test_unquoted_yaml_is_read_as_kubectl_reads_it(api, written, stored):
    body = f"containers:\n- name: app\n  resources:\n    requests:\n      cpu: {written}\n"
    reply = api.post("/v1/calculate", body, 200 if stored else 422)
    assert stored is None or reply["items"][0]["requests"] == {"cpu": stored}


def test_yaml_anchors_and_merges(api):
    body = "containers:\n- &first {name: a, resources: {requests: {cpu: 1}}}\n- {<<: *first, name: b}\n"
    (item,) = api.post("/v1/calculate", body)["items"]
    assert ([c["name"] for c in item["containers"]], item["requests"]) == (["a", "b"], {"cpu": "2"})
