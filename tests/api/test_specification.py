"""The check that every test's replies go through must itself be able to fail."""

import pytest
from jsonschema_rs import ValidationError

from tests.support.objects import at, event, pod, workload
from tests.support.specification import validator


@pytest.mark.parametrize(
    "damage",
    [
        lambda row: row["resources"]["cpu"].update(request_hours="banana"),
        lambda row: row["resources"]["cpu"].update(unit="furlongs"),
        lambda row: row.update(undocumented=1),
        lambda row: row.update(time="yesterday"),
        lambda row: row.update(pod_hours=None),
        lambda row: row.pop("pods_peak"),
    ],
)
def test_a_reply_that_differs_from_openapi_yaml_is_noticed(api, damage):
    api.ingest(pod(), at(1))
    report = api.get("/v1/reports", start=at(0), to=at(1))
    damage(report["rows"][0])
    with pytest.raises(ValidationError):
        validator("fleet_report", 200, "application/json").validate(report)


def test_a_workload_of_which_only_the_deletion_was_seen_has_no_breakdown(api):
    api.ingest(event("DELETED", workload()), at(1))
    names = {"cluster": "default", "namespace": "default", "kind": "Deployment", "name": "web"}
    state = {"source": "declared", "live_pods": 0, "labels": {}, "replicas": {"desired": 0, "peak": 0, "max": 0}}
    assert api.get("/v1/workloads")["items"] == [names | state]
    assert "Revisions" in api.get("/workloads/default/default/Deployment/web")
