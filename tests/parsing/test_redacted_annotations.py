import json

import pytest

from service.parsing.redaction import REDACTED, redact_metadata


def redacted(text):
    metadata = {"annotations": {"note": text}}
    redact_metadata(metadata, commands=True)
    return metadata["annotations"]["note"]


@pytest.mark.parametrize(
    "text",
    [
        "env: prod",
        "env: [prod, staging]",
        '{"env": "prod", "value": 1.50}',
        '{"env": [{"name": "A", "valueFrom": {}}], "args": []}',
        '{"initCPURequests": {"command": "100m", "env": "1"}}',
        '{"kind": "Secret", "name": "tls", "metadata": {}}',
        None,
    ],
)
def test_an_annotation_with_nothing_to_redact_keeps_its_spelling(text):
    assert redacted(text) == text


def test_the_rest_of_a_copy_stays_readable():
    text = '{"image": "app", "weight": 1.50, "env": [{"name": "A", "value": "hunter2"}]}'
    assert redacted(text) == '{"image":"app","weight":1.50,"env":[{"name":"A","value":"[redacted]"}]}'


def test_a_copy_that_nests_too_deeply_to_search_is_redacted_whole():
    assert redacted("[" * 5000 + json.dumps({"env": [{"value": "hunter2"}]}) + "]" * 5000) == REDACTED


@pytest.mark.parametrize("dump", [json.dumps, lambda text: json.dumps({"resource": {"manifest": json.dumps(text)}})])
@pytest.mark.parametrize("field", ["data", "stringData"])
def test_a_copy_of_a_secret_is_redacted_whole(dump, field):
    assert redacted(dump({"kind": "Secret", field: {"password": "hunter2"}})) == REDACTED
    assert redacted(json.dumps({"manifest": f"kind: Secret\n{field}:\n  password: hunter2"})) == REDACTED
