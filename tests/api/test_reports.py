import csv
import io

import pytest

from tests.support.objects import at, container, pod, sidecar

DAY = {"start": at(0), "to": at(24)}


@pytest.fixture
def fleet(api):
    gpu = {"containers": [container(cpu="4", limits={"nvidia.com/gpu": 1})]}
    meshed = {"initContainers": [sidecar(cpu="500m")]}
    pods = [
        pod("web-0", "1", labels={"team": "shop"}, spec=meshed),
        pod("web-1", "1", at(12), labels={"team": "shop"}, spec=meshed, node="node-2"),
        pod("api-0", "1", owner="api", end=at(6), labels={"team": "=1+1"}),
        pod("train", start=at(1), end=at(3), kind="Job", owner="train", namespace="data", spec=gpu),
    ]
    api.ingest(pods, at(48))
    return api


def cpu(row, figure="request_hours"):
    return row["resources"]["cpu"][figure]


@pytest.mark.parametrize(
    ("group_by", "key", "expected"),
    [
        ("workload", "name", [("web", 54, 3), ("train", 8, 4), ("api", 6, 1)]),
        ("namespace", "namespace", [("default", 60, 3), ("data", 8, 4)]),
        ("cluster", "cluster", [("default", 68, 6.5)]),
        ("kind", "kind", [("StatefulSet", 60, None), ("Job", 8, None)]),
        ("node", "node", [("node-1", 50, None), ("node-2", 18, None)]),
        (
            "label:team",
            "labels",
            [({"team": "shop"}, 54, None), ({"team": None}, 8, None), ({"team": "=1+1"}, 6, None)],
        ),
    ],
)
def test_groups(fleet, group_by, key, expected):
    report = fleet.get("/v1/reports", group_by=group_by, **DAY)
    assert [(row[key], cpu(row), cpu(row, "request_peak")) for row in report["rows"]] == expected
    assert (cpu(report["total"]), cpu(report["total"], "sidecar_hours")) == (68, 18)


def test_a_peak_is_null_where_it_could_not_be_exact(fleet):
    def total_peak(**query):
        return cpu(fleet.get("/v1/reports", **DAY, **query)["total"], "request_peak")

    assert total_peak(namespace="default") == 3
    assert [
        total_peak(selector="team"),
        total_peak(kind="Job"),
        total_peak(namespace="default,data"),
        total_peak(peaks=False),
    ] == [None] * 4


@pytest.mark.parametrize(
    ("sort", "names"),
    [
        ("name", "api train"),
        ("-name", "web train"),
        ("pod_hours", "train api"),
        ("-cpu.request_peak", "train web"),
        ("-nvidia.com/gpu.limit_hours", "train api"),
        ("-pods_peak", "web train"),
    ],
)
def test_sort_and_limit_leave_the_total(fleet, sort, names):
    report = fleet.get("/v1/reports", sort=sort, limit=2, **DAY)
    assert ([row["name"] for row in report["rows"]], cpu(report["total"]), report["groups"]) == (names.split(), 68, 3)


def test_limit_cuts_groups_and_not_buckets(fleet):
    rows = fleet.get("/v1/reports", step="day", tz="Europe/Berlin", limit=1, **DAY)["rows"]
    assert [(row["name"], row["time"], cpu(row)) for row in rows] == [
        ("web", "2025-06-02T02:00:00+02:00", 48),
        ("web", "2025-06-03T00:00:00+02:00", 6),
    ]


def test_a_workloads_buckets_tile_the_window(fleet):
    report = fleet.get("/v1/workloads/default/data/Job/train/report", start=at(0.5), to=at(4))
    assert [(cpu(row), cpu(row, "request_avg"), row["pods_peak"]) for row in report["rows"]] == [
        (0, 0, 0),
        (4, 4, 1),
        (4, 4, 1),
        (0, 0, 0),
    ]
    assert report["total"]["resources"]["nvidia.com/gpu"]["unit"] == "count"
    idle = fleet.get("/v1/workloads/default/data/Job/train/report", start=at(9), to=at(10))
    assert (list(idle["rows"][0]["resources"]), idle["total"]["pods_peak"]) == (["cpu", "memory"], 0)


def test_csv(fleet):
    response = fleet.send("GET", "/v1/reports", group_by="label:team", format="csv", **DAY)
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert response.content_type == "text/csv; charset=utf-8"
    assert [(r["label:team"], r["cpu.request_hours"], r["nvidia.com/gpu.request_hours"]) for r in rows] == [
        ("shop", "54", ""),
        ("", "8", "2"),
        ("'=1+1", "6", ""),
    ]
    assert fleet.get("/v1/reports", namespace="none", format="csv").startswith("time,end,pod_hours")


@pytest.mark.parametrize(
    "path",
    [
        "pods",
        "workloads",
        "clusters",
        "reports/changes",
        "nodes/default",
        "nodes/default/node-1",
        *(f"workloads/default/data/Job/train{tail}" for tail in ("", "/report", "/revisions")),
    ],
)
def test_csv_everywhere(fleet, path):
    header, *rows = csv.reader(
        io.StringIO(fleet.get(f"/v1/{path}", format="csv", **(DAY if "changes" in path else {})))
    )
    assert {len(row) for row in rows} == {len(header)}


def test_text_beyond_ascii_gets_the_mark_that_excel_needs(api):
    api.ingest(pod(labels={"team": 'Zürich,\n"a"'}), at(1))
    text = api.get("/v1/reports", group_by="label:team", format="csv", **DAY)
    assert (text[0], next(csv.DictReader(io.StringIO(text)))["label:team"]) == ("\ufeff", 'Zürich,\n"a"')


def test_years_of_terabytes_stay_exact(api):
    api.ingest(
        [
            pod(f"p{n}", start="2016-01-01T00:00:00Z", spec={"containers": [container(requests={"memory": "1Pi"})]})
            for n in range(3)
        ],
        "2024-01-01",
    )
    memory = api.total("2016-01-01", "2025-01-01")["resources"]["memory"]
    assert (memory["request_hours"], memory["request_peak"]) == (3 * 2**50 * 2922 * 24, 3 * 2**50)


def test_the_parts_of_a_change_add_up(api):
    pods = [
        pod("grows-0", "1", at(0), end=at(10), owner="grows"),
        *(pod(f"grows-{n}", "2", at(10), owner="grows") for n in (1, 2, 3)),
        pod("leaves", "4", at(0), end=at(5), owner="leaves"),
        pod("arrives", "1", at(13), owner="arrives"),
    ]
    api.ingest(pods, at(20))
    report = api.get("/v1/reports/changes", start=at(10), to=at(20))
    assert report["previous"] == {"from": at(0), "to": at(10)}
    assert [(row["name"], cpu(row, "change")) for row in report["rows"]] == [
        ("grows", 50),
        ("leaves", -20),
        ("arrives", 7),
    ]
    parts = {"before": 30, "after": 67, "change": 37, "more_pod_hours": 20, "bigger_pods": 30, "new": 7, "gone": -20}
    (row,) = api.get("/v1/reports/changes", start=at(10), to=at(20), group_by="namespace")["rows"]
    assert row["resources"]["cpu"] == report["total"]["resources"]["cpu"] == {"unit": "cores", **parts}
