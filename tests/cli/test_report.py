import csv
import json
import re

import pytest

from service.cli.report_table import report_section
from service.reports.dimensions import DIMENSIONS
from tests.support.objects import at, container, event, pod
from tests.support.processes import free_port
from tests.support.serving import shared_server


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    def sized(name, namespace, cpu, team, **requests):
        spec = {"containers": [container(cpu=cpu, requests=requests, limits=requests)]}
        return pod(f"{name}-0", owner=name, namespace=namespace, labels={"team": team}, spec=spec)

    with shared_server(postgres, tmp_path_factory.mktemp("server")) as started:
        pods = [
            sized("web", "shop", "500m", "a", memory="2Gi"),
            sized("train", "ml", "2", "b", memory="1Gi", **{"nvidia.com/gpu": "1"}),
        ]
        heartbeats = [event("BOOKMARK", {}, at(quarter / 4)) for quarter in range(4 * 48 + 1)]
        started.ok("/v1/ingest", [*(event("DELETED", each, at(30)) for each in pods), *heartbeats])
        yield started


@pytest.fixture
def report(processes, server):
    return lambda *arguments: processes.run("report", "--url", server.url, "--from", at(0), "--to", at(48), *arguments)


def cells(result):
    status, output, errors = result
    assert (status, errors) == (0, "")
    return [re.split(r"\s{2,}", line.strip()) for line in output.splitlines()]


def test_the_table(report):
    assert report("-n", "shop", "--group-by", "cluster,namespace") == (
        0,
        f"Requests from {at(0)} to {at(48)}, as of {at(48)}\n"
        "  cluster  namespace  pod-hours  peak pods  core-hours  peak cores  GiB-hours  peak GiB\n"
        "  default  shop           30.00          1       15.00        0.50      60.00      2.00\n"
        "  TOTAL                   30.00          1       15.00        0.50      60.00      2.00\n",
        "",
    )


def test_workloads_come_largest_first(report):
    assert [row[:4] for row in cells(report())[1:-1]] == [
        ["cluster", "namespace", "kind", "workload"],
        ["default", "ml", "StatefulSet", "train"],
        ["default", "shop", "StatefulSet", "web"],
    ]


def test_gpus_and_cost_appear_when_there_are_any(report):
    _, header, top, total, note = cells(
        report("--group-by", "label:team", "--prices", "cpu=0.1", "--sort", "-memory.request_hours", "--limit", 1)
    )
    assert header[-3:] == ["nvidia.com/gpu-hours", "peak nvidia.com/gpu", "cost"]
    assert top == ["a", "30.00", "-", "15.00", "-", "60.00", "-", "0.00", "-", "1.50"]
    assert total == ["TOTAL", "60.00", "2", "75.00", "2.50", "90.00", "3.00", "30.00", "1", "7.50"]
    assert note == ["1 of 2 groups are shown. The total covers all."]


def test_steps_in_a_zone_and_no_columns_for_unknown_peaks(report):
    assert cells(report("--group-by=namespace", "--step=day", "--tz=Europe/Berlin", "-l", "team=a"))[1:] == [
        ["namespace", "day", "pod-hours", "core-hours", "GiB-hours"],
        ["shop", "2025-06-02", "22.00", "11.00", "44.00"],
        ["shop", "2025-06-03", "8.00", "4.00", "16.00"],
        ["shop", "2025-06-04", "0.00", "0.00", "0.00"],
        ["TOTAL", "30.00", "15.00", "60.00"],
    ]


def test_csv_and_json_are_the_services_own(report, server):
    path = f"/v1/reports?from={at(0)}&to={at(48)}"
    assert report("--format", "csv") == (0, server.ok(f"{path}&format=csv"), "")
    assert json.loads(report("-o", "json")[1]) == server.ok(path)


@pytest.mark.parametrize("dimension", DIMENSIONS)
def test_every_dimension_names_its_rows_in_json_csv_the_table_and_the_dashboard(report, server, dimension):
    query = f"?from={at(0)}&to={at(48)}&group_by={dimension}"
    reply = server.ok(f"/v1/reports{query}")
    names = {field: value for field, value in reply["rows"][0].items() if field not in reply["total"]}
    assert names
    assert names.items() <= next(csv.DictReader(server.ok(f"/v1/reports{query}&format=csv").splitlines())).items()
    header, first, *_ = cells(report("--group-by", dimension))[1:]
    assert dimension in header
    assert first[: len(names)] == list(names.values())
    cell = re.search(r'data-table="top".*?<td(.*?)</td>', server.ok(f"/{query}"), re.DOTALL)[1]
    assert set(names.values()) <= set(re.split(r"[\s/]+", re.sub(r"<.*?>", " ", cell)))
    assert re.search(rf'<option value="(\w+,)?{dimension}"', server.ok("/"))


def test_names_keep_their_order_and_a_newer_service_may_add_names_and_figures(server):
    reply = server.ok(f"/v1/reports?from={at(0)}&to={at(48)}&group_by=label:team,namespace,cluster")
    reply["rows"] = [{"zone": "west", **row, "watts": 1} for row in reply["rows"]]
    reply["total"]["watts"] = 2
    header, first, *_ = report_section(reply).table
    assert header[:5] == ["cluster", "namespace", "zone", "label:team", "pod-hours"]
    assert first[:5] == ["default", "ml", "west", "b", "30.00"]


def test_a_gap_stands_under_the_table_and_beside_the_csv(report):
    assert "watched for 75% of the window" in cells(report("--to", at(64)))[-1][0]
    status, _, errors = report("--to", at(64), "-o", "csv")
    assert (status, "window-not-covered: cluster default was watched for 75%" in errors) == (0, True)


def test_nothing_to_report(report):
    assert cells(report("--workload", "nope"))[1] == ["Nothing matches in this window."]


def test_failures_say_why(report):
    status, output, errors = report("--group-by", "colour")
    assert (status, output) == (2, "")
    assert errors.startswith("podledger: --group-by: 'colour' must be one of")
    status, _, errors = report("--url", f"http://127.0.0.1:{free_port()}")
    assert status == 2
    assert "cannot reach podledger" in errors
