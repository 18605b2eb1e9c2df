import re

import pytest

from tests.support.objects import at, container, event, pod, sample

CELL = re.compile(r"(\S+)(?: \((\d+)%\))?")
COLUMNS = [(side, name) for name in ("cpu", "memory") for side in ("requests", "limits")]


def cell(share, side, name):
    percent = share["percent"][side].get(name)
    return share[side][name], "" if percent is None else str(percent)


@pytest.mark.parametrize("index", [0, 1])
def test_the_node_view_agrees_with_kubectl_describe_node(api, index):
    api.ingest(sample("everything.yaml"), "2026-12-25T16:18:42Z")
    node = api.get(f"/v1/nodes/default/node-{index + 1}")
    text = sample("describe-nodes.txt").decode().split("Non-terminated Pods:")[index + 1].split("Events:")[0]
    pods, totals = (
        [CELL.findall(line) for line in part.splitlines()[3:]] for part in text.split("\nAllocated resources:")
    )
    assert [
        [(p["namespace"], ""), (p["name"], ""), *(cell(p, *column) for column in COLUMNS)] for p in node["pods"]
    ] == [row[:-1] for row in pods]
    allocated = node["allocated"]
    assert [
        [(name, ""), cell(allocated, "requests", name), cell(allocated, "limits", name)]
        for name in allocated["requests"]
    ] == totals[1:]


def node(cpu):
    return {"kind": "Node", "metadata": {"name": "node-1"}, "status": {"allocatable": {"cpu": cpu}}}


def test_any_past_moment(api):
    api.ingest([node("1"), pod("a", "290m"), pod("job", "1", at(2), end=at(3))], at(4))
    api.ingest([node("2"), pod("a", "500m", version=2)], at(5))
    api.ingest([event("DELETED", pod("a", "500m", version=2))], at(6))
    views = [api.get("/v1/nodes/default/node-1", at=at(hours))["allocated"] for hours in (-1, 0, 2, 3, 5, 6)]
    expected = [("0", "0"), ("290m", "28"), ("1290m", "129"), ("290m", "28"), ("500m", "25"), ("0", "0")]
    assert [cell(view, "requests", "cpu") for view in views] == expected


def test_pod_level_resources_count_and_an_unknown_size_gives_no_percentage(api):
    api.ingest(pod(spec={"containers": [container()], "resources": {"requests": {"cpu": "2"}}}), at(0))
    assert cell(api.get("/v1/nodes/default/node-1")["allocated"], "requests", "cpu") == ("2", "")
