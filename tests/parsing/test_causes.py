"""Errors name their cause, and what kubectl reads is read."""

import json

import pytest

from service.errors import UnreadableError
from service.parsing.documents import ParsedBody
from service.parsing.kustomizations import NOT_RENDERED
from tests.support.objects import container, manifest, workload

SECRET = "kind: Secret\nstringData:\n  user: me\n"


def read(text):
    return ParsedBody().read(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (SECRET + "\tpassword: hunter2\n", "line 4, a tab"),
        (SECRET + "\u00a0\u00a0password: hunter2\n", "line 4, column 1, a non-breaking space"),
        (SECRET + "  password:\u00a0hunter2\n  a: b\n", "line 4, a non-breaking space"),
        ('{"kind": "Secret",\n\u00a0"data" "hunter2"}', "line 2, a non-breaking space"),
        (f"```yaml\n{SECRET}  password: hunter2\n```\n", "line 1, ``` is a Markdown fence"),
        (f"Try hunter2\n\n```\n{SECRET}```\n", "line 3, ``` is a Markdown fence"),
        ("{{- if .Values.hunter2 }}\n" + SECRET, "line 1, {{ }} marks a template"),
        (SECRET + "  {{- include hunter2 }}\n  a: b\n", "line 4, {{ }} marks a template"),
        (SECRET + "  password: {{ hunter2 }}\n", "{{ }} marks a template"),
        ("- {op: add, path: /data/a, value: hunter2}\n", "kustomize patch"),
        ('{"kind": "Secret"}\n{\n"data": ["hunter2"}\n', "line 3: JSON is malformed"),
        (SECRET + "  password: hunter2\x01\n", "line 4: control characters"),
        ("kind: List\nitems: {a: hunter2}\n", "items: must be a list"),
    ],
)
def test_an_unreadable_body_names_the_cause_and_none_of_the_text(body, cause):
    with pytest.raises(UnreadableError) as raised:
        read(body)
    assert cause in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([workload(cpu="{{ .Values.cpu }}")], "not yet rendered"),
        ([manifest(container(), name="{{ .Release.Name }}-web")], "not yet rendered"),
        ([workload(cpu="1\u00a0")], "non-breaking space"),
        ("containers:\n- name: a\n  resources:\n    requests:\n      cpu:\u00a01\n", "non-breaking space"),
        ("kind: Deployment\nmetadata: {name: web}\n$patch: delete\n", "calc -k"),
        ("kind: Deployment\nmetadata: {name: web}\nspec: {replicas: 2}\n---\npatches: [{path: a.yaml}]", "calc -k"),
    ],
)
def test_a_field_error_names_the_cause(api, body, cause):
    message = api.post("/v1/calculate", body, 422)["errors"][0]["message"]
    assert cause in message
    assert "indentation" not in message


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (b"p: &p {a: 1, b: 1}\nq: &q {a: 2, c: 2}\nx: {a: 0, b: 0, <<: [*p, *q], c: 9}", {"a": 1, "b": 1, "c": 9}),
        (b'x: {"<<": 1}', {"<<": 1}),
        (b"x: [&a 1, &a 2, *a]", [1, 2, 2]),
        (b'x: [!foo 1, !!int "3", !!bool "yes", !!null "", ! 12, !!str 1]', ["1", 3, True, None, "12", "1"]),
        (b"# caf\xe9\nx: 1", 1),
        (b"---\n\xef\xbb\xbfkind: B\nx: 1", 1),
        (b"y1: [\"it\\'s\", 'a\\', \"\\\\'\"]\nx: 1", 1),
    ],
)
def test_yaml_is_read_as_kubectl_reads_it(text, value):
    assert json.loads(bytes(read(b"kind: A\n" + text).documents[-1].raw))["x"] == value


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("kind: AllowList\nspec: {a: 1}", ["AllowList"]),
        ("kind: Menu\nitems: {a: 1}", ["Menu"]),
        ("kind: MenuList\nitems: [{}]", ["Menu"]),
    ],
)
def test_a_custom_kind_is_a_list_only_if_it_has_a_list_of_items(text, kinds):
    assert [document.kind for document in read(f"apiVersion: example.com/v1\n{text}").documents] == kinds


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nnamespace: shop", True),
        ("apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: a.yaml}]", True),
        ("resources: [../base]", True),
        ("replicas: [{name: web, count: 3}]", True),
        ("kind: Kustomization\nresources: []", False),
        ("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {path: ./apps}", False),
        ("replicas: 3\nresources: {requests: {cpu: 1}}", False),
        ("metadata: {name: a}", False),
    ],
)
def test_a_kustomization_in_a_body_warns(text, warns):
    assert [warning.code for warning in read(text).warnings] == [NOT_RENDERED] * warns
