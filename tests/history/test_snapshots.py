import json

import pytest
import yaml

from tests.support.objects import at, event, pod, sample

OTHER = json.dumps({"kind": "List", "items": [pod("other")]})
AFTER = "2026-12-25T16:18:42Z"
# In the samples, a sidecar of 100m and 128Mi runs beside an init step of 1 and 256Mi, and then beside the app. The app
# asks for 290m and 512Mi, and for 1200m and 768Mi from the rollout's first pod on. Scaling up later changes no shape.
WEB_LIMITS = {"cpu": "2", "memory": "1280Mi"}
WEB_REVISIONS = [
    (1, "observed", "2026-12-25T16:16:51Z", {"cpu": "1100m", "memory": "640Mi"}, WEB_LIMITS, []),
    (
        2,
        "observed",
        "2026-12-25T16:17:16Z",
        {"cpu": "1300m", "memory": "896Mi"},
        WEB_LIMITS,
        [("app", "changed", {"cpu": "1200m", "memory": "768Mi"})],
    ),
]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"kind": "List", "items": []}', 422, "allow_empty"),
        ({"kind": "Service"}, 422, "allow_empty"),
        ("", 400, "blank"),
        (OTHER[:-20], 400, "cut short"),
        (yaml.dump({"items": [pod("other")]}), 422, "cut short"),  # kubectl prints `kind: List` last
        ({"kind": "PodList", "metadata": {"continue": "abc"}, "items": [pod("other")]}, 422, "continue token"),
        (
            [pod("other"), event("ERROR", {"kind": "Status", "status": "Failure", "code": 410})],
            422,
            "error from the API server",
        ),
        ([pod("other"), pod() | {"metadata": "lost"}], 422, "uid of a skipped pod"),
    ],
)
def test_a_failed_kubectl_ends_no_pods(api, body, status, cause):
    api.ingest(pod(), at(1))
    assert cause in api.ingest(body, at(2), status, complete="cluster", on_error="skip")["detail"]
    assert api.get("/v1/clusters")["items"] == [
        {"name": "default", "as_of": at(1), "live_pods": 1, "pruned_before": None, "namespaces": [], "retired": False}
    ]


def test_a_namespace_snapshot_needs_pods_of_that_namespace(api):
    assert "required" in api.ingest(OTHER, at(2), 422, complete="namespace")["detail"]
    assert "allow_empty" in api.ingest(OTHER, at(2), 422, complete="namespace", namespace="typo")["detail"]
    assert "allow_empty" in api.post("/v1/snapshots", {"uids": []}, 422)["detail"]


@pytest.mark.parametrize("known_before", [True, False])
def test_a_pod_skipped_for_an_error_is_not_presumed_gone(api, known_before):
    if known_before:
        api.ingest(pod(), at(1))
    reply = api.ingest([pod("other"), pod(cpu="lots", version=2)], at(2), complete="cluster", on_error="skip")
    api.ingest(pod(), at(1))
    assert (len(reply["errors"]), reply["presumed_gone"], api.holds()["web-0"]) == (1, 0, [(at(0), None, "1")])


def test_an_unchanged_snapshot_writes_no_pod_row(api, database):
    def row_versions():
        with database.primary.connect() as connection:
            return [
                connection.exec_driver_sql(f"SELECT xmin::text FROM {table}").all()
                for table in ("items", "holds", "timelines")
            ]

    pods = [pod("a"), pod("b", end=at(1)), pod("c", node=None), pod("d", deadline=at(1))]
    api.ingest(pods, at(2), complete="cluster")
    before = row_versions()
    assert api.ingest(pods, at(3), complete="cluster")["unchanged"] == 4
    api.ingest(pods, at(4))
    api.post("/v1/snapshots", {"uids": [f"uid-{name}" for name in "abcd"]}, observed_at=at(4))
    assert row_versions() == before
    assert api.core_hours(at(0), at(9)) == 4 + 1 + 4


def job_seconds(api, cluster):
    rows = api.get("/v1/reports", start="2026-12-25", to="2026-12-26", cluster=cluster, kind="Job,CronJob")["rows"]
    return {row["name"]: round(row["pod_hours"] * 3600) for row in rows}


def web_revisions(api, cluster):
    return [
        (
            *(each[field] for field in ("revision", "source", "time", "requests", "limits")),
            [(change["container"], change["change"], change["after"]["requests"]) for change in each["changes"]],
        )
        for each in api.get(f"/v1/workloads/{cluster}/shop/Deployment/web/revisions")["items"]
    ]


def test_recorded_snapshots_and_both_watch_formats_agree(api):
    for time in ("161716", "161842", "161741", "161807"):
        api.ingest(sample(f"pods-20261225T{time}Z.json"), f"20261225T{time}Z", cluster="lists", complete="cluster")
    api.ingest(sample("watch-events.json"), AFTER, cluster="events")
    api.ingest(sample("watch-bare.json"), AFTER, cluster="bare")
    api.ingest(sample("pods-20261225T161842Z.json"), "2026-12-25T16:18:43Z", cluster="bare", complete="cluster")
    assert [cluster["live_pods"] for cluster in api.get("/v1/clusters")["items"]] == [10, 10, 10]
    for cluster in ("lists", "events", "bare"):
        assert job_seconds(api, cluster) == {"train-20261225": 16, "backup": 10}  # from the pods' timestamps
        assert web_revisions(api, cluster) == WEB_REVISIONS
