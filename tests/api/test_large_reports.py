"""A report is refused only for the size of its own reply. The limits are lowered here, so small fleets pass them."""

import csv
import io

import pytest

from service.reports import groups
from tests.support.objects import at, pod

MOST = 50


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(groups, "MAX_ROWS", MOST)
    monkeypatch.setattr(groups, "MAX_ROWS_WITHOUT_STEP", MOST)


def test_more_one_off_jobs_than_a_report_may_have_rows(api):
    api.ingest([pod(f"p{n}", "1", at(24), end=at(25), owner=f"job-{n:02}") for n in range(60)], at(48))
    window = {"start": at(24), "to": at(48)}
    changes = api.get("/v1/reports/changes", group_by="cluster", limit=1, **window)
    assert [row["resources"]["cpu"]["new"] for row in changes["rows"]] == [60]
    for sort in ("-cpu.request_hours", "-cpu.request_peak", "-cpu.sidecar_hours", "name"):
        top = api.get("/v1/reports", limit=2, sort=sort, **window)
        assert ([row["name"] for row in top["rows"]], top["groups"]) == (["job-00", "job-01"], 60)
        assert top["total"]["resources"]["cpu"]["request_hours"] == 60
    assert "1 to 20 of 60" in api.get("/", **window)
    for path in ("/v1/reports", "/v1/reports/changes"):
        assert "over 50 rows: give limit" in api.get(path, 422, **window)["detail"]


def test_clusters_that_share_their_namespaces(api):
    for cluster in "abcde":
        api.ingest([pod(name, namespace=name) for name in "xy"], at(24), cluster=cluster)
    for selector in ("", "!team"):
        rows = api.get("/v1/reports", start=at(0), to=at(24), group_by="namespace", step="hour", selector=selector)[
            "rows"
        ]
        assert [row["resources"]["cpu"]["request_hours"] for row in rows] == [5] * 48


def test_pods_that_each_have_their_own_size(api):
    api.ingest([pod(f"p{n}", f"{n}m") for n in range(1, 201)], at(24 * 40))
    for selector in ("", "!team"):
        rows = api.get("/v1/reports", start=at(0), to=at(24 * 40), group_by="cluster", step="day", selector=selector)[
            "rows"
        ]
        assert [row["resources"]["cpu"]["request_hours"] for row in rows] == [24 * 20_100 / 1000] * 40


def test_a_reply_that_is_sent_in_pieces_is_whole(api, monkeypatch):
    monkeypatch.setattr(groups, "MAX_ROWS", 2000)
    gpu = {"containers": [{"name": "app", "resources": {"limits": {"a.io/gpu": 2}}}]}
    api.ingest([pod("a", owner="a"), pod("b", owner="b", spec=gpu)], at(700))
    query = {"start": at(0), "to": at(700), "step": "hour"}
    assert [row["name"] for row in api.get("/v1/reports", **query)["rows"]] == ["a"] * 700 + ["b"] * 700
    rows = csv.DictReader(io.StringIO(api.get("/v1/reports", format="csv", **query)))
    assert [row["a.io/gpu.request_hours"] for row in rows] == [""] * 700 + ["2"] * 700
