"""Statuses and owners as public bug reports show them. Each file is one day, with pods of one core."""

import csv

import pytest

from tests.support.objects import DATA, at, container, event, pod, workload

DAY = {"start": "2026-09-01", "to": "2026-09-02"}


def day_of(api, name, *, reverse=False):
    lines = (DATA / "history" / f"{name}.jsonl").read_text().splitlines()
    for line in reversed(lines) if reverse else ["\n".join(lines)]:
        api.ingest(line)
    return api.get("/v1/reports", **DAY)


def hours(report):
    return {f"{row['kind']}/{row['name']}": row["resources"]["cpu"]["request_hours"] for row in report["rows"]}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rejected-after-reboot", {"StatefulSet/db": 10}),
        ("stuck-then-deleted", {"StatefulSet/db": 6}),
        ("absurd-finish", {"StatefulSet/db": 4}),
        ("mirror-recreated", {"StaticPod/etcd": 12}),
        ("deploymentconfig", {"DeploymentConfig/web": 2}),
        ("helm-hook", {}),
    ],
)
def test_core_hours(api, name, expected, reverse):
    report = day_of(api, name, reverse=reverse)
    assert (hours(report), report["total"]["pods_peak"]) == (expected, len(expected))


def test_deleting_an_orphan_leaves_its_owner_its_hours(api):
    assert hours(day_of(api, "orphaned")) == {"StatefulSet/db": 9, "Pod/db-0": 1}
    api.call("DELETE", "/v1/workloads/default/shop/Pod/db-0", status=204)
    assert hours(api.get("/v1/reports", **DAY)) == {"StatefulSet/db": 9}
    assert [item["workload"]["name"] for item in api.get("/v1/pods")["items"]] == ["db"]
    assert hours(day_of(api, "orphaned")) == {"StatefulSet/db": 9, "Pod/db-0": 1}


def test_an_orphan_that_still_runs_counts_again_from_its_next_sighting(api):
    api.ingest([event("ADDED", pod(), at(0)), event("MODIFIED", pod(owner=None, version=2), at(9))])
    api.call("DELETE", "/v1/workloads/default/default/Pod/web-0", status=204)
    for hour in (10, 12):
        api.ingest(pod(owner=None, version=2), at(hour))
    assert hours(api.get("/v1/reports", start=at(0), to=at(24))) == {"StatefulSet/web": 9, "Pod/web-0": 2}


def test_after_a_rollback_the_last_revision_is_what_runs(api):
    day_of(api, "rollback")
    revisions = api.get("/v1/workloads/default/shop/Deployment/web/revisions")["items"]
    assert [(each["time"][11:16], each["requests"]["cpu"]) for each in revisions] == [
        ("00:00", "500m"),
        ("01:00", "2"),
        ("02:00", "500m"),
    ]


def test_a_silent_collector_shows_as_a_gap(api):
    report = day_of(api, "silent-collector")
    gap = {"cluster": "default", "namespace": None, "from": "2026-09-01T06:00:00Z", "to": "2026-09-01T18:00:00Z"}
    assert (hours(report), report["coverage"]) == (
        {"StatefulSet/db": 24},
        {"fraction": 0.5, "gaps": [gap], "gap_count": 1},
    )
    assert [warning["code"] for warning in report["warnings"]] == ["window-not-covered"]
    response = api.send("GET", "/v1/reports", format="csv", **DAY)
    assert [line["coverage"] for line in csv.DictReader(response.text.splitlines())] == ["0.5"]
    assert "50%" in response.headers["Podledger-Warning"]
    assert "50%" in api.get("/", **DAY)


def test_a_helm_hook_has_revisions_and_ends_the_declaration_before_it(api):
    plain = workload(containers=[container(cpu="1")])
    api.ingest(event("ADDED", plain, at(0)))
    api.ingest(plain | {"metadata": {"name": "web", "annotations": {"helm.sh/hook": "pre-install"}}}, at(3))
    assert api.core_hours(at(0), at(9)) == 3


def test_a_replication_controller_of_its_own_is_no_deployment_config(api):
    api.ingest(pod(kind="ReplicationController", owner="web-1", labels={"deploymentconfig": "other"}), at(1))
    assert hours(api.get("/v1/reports", start=at(0), to=at(1))) == {"ReplicationController/web-1": 1}
