"""See the fixture `cluster` for the figures."""

from tests.support.objects import at, codes, pod

WINDOW = {"start": at(0), "to": at(10)}


def figures(row):
    cpu = row["resources"]["cpu"]
    return (
        row["node_hours"],
        cpu["allocatable_hours"],
        cpu["request_hours"],
        cpu["idle_hours"],
        row["cost"],
        row["idle_cost"],
    )


def test_by_cluster_pool_and_node(cluster):
    main, spot = (10, 100, 30, 70, 100, 70), (4, 40, 20, 20, 20, 10)
    report = cluster.get("/v1/reports/capacity", **WINDOW)
    assert [(row["cluster"], figures(row)) for row in report["rows"]] == [("default", (14, 140, 50, 90, 120, 80))]
    assert (figures(report["total"]), report["warnings"]) == (figures(report["rows"][0]), [])
    rows = cluster.get("/v1/reports/capacity", **WINDOW, group_by="node_label:pool")["rows"]
    assert [(row["node_labels"], figures(row)) for row in rows] == [({"pool": None}, main), ({"pool": "spot"}, spot)]
    rows = cluster.get("/v1/reports/capacity", **WINDOW, group_by="node", sort="-cpu.request_percent", limit=1)["rows"]
    assert [(row["cluster"], row["node"], figures(row)) for row in rows] == [("default", "spot", spot)]
    for query in ({"node": "spot"}, {"node_selector": "pool"}):
        assert figures(cluster.total(at(0), at(10), "/v1/reports/capacity", **query)) == spot


def test_by_the_hour_and_only_up_to_what_is_known(cluster):
    rows = cluster.get("/v1/reports/capacity", start=at(5), to=at(12), step="hour")["rows"]
    assert [row["resources"]["cpu"]["request_percent"] for row in rows] == [30, 40, 40, 40, 40, None, None]


def test_pods_on_unknown_nodes_fill_nothing(cluster):
    cluster.ingest(pod("lost", "3", owner="lost", node="never-sent"), at(10))
    report = cluster.get("/v1/reports/capacity", **WINDOW, group_by="node")
    assert (report["groups"], figures(report["total"])[2], codes(report)) == (2, 50, {"node-unknown"})


def test_without_prices_and_as_csv(cluster):
    cluster.put_prices()
    header, row = cluster.get("/v1/reports/capacity", **WINDOW, format="csv").splitlines()
    assert header.startswith("time,end,cluster,node_hours,cpu.unit,cpu.allocatable_hours,cpu.request_hours")
    assert (row.split(",")[2:8], "cost" in header) == (["default", "14", "cores", "140", "50", "90"], False)
    assert cluster.get("/v1/reports/capacity", 422, group_by="namespace")["errors"][0]["field"] == "group_by"
