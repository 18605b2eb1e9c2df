"""2,500 generated pods, and what a real Kubernetes 1.34.3 control plane made of each."""

import gzip
import json

from service.kube.quantity import read_quantity
from tests.support.objects import DATA, breakdown, refusal


def values(resources):
    return {name: nanos for name, text in (resources or {}).items() if (nanos := read_quantity(text).nanos)}


def ours(case):
    if refusal(*case["documents"]):
        return "refused"
    item = breakdown(*case["documents"])
    blocks = {c["name"]: c for c in item["containers"] if "resize" not in case["tags"]}
    return summary(item, blocks, item["pod_level"], item["overhead"])


def theirs(case):
    expected = case["expected"]
    if not expected["accepted"]:
        return "refused"
    admitted = expected["admitted"]
    return summary(
        expected, {} if "resize" in case["tags"] else admitted["containers"], admitted["pod"], admitted["overhead"]
    )


def summary(totals, containers, pod_level, overhead):
    blocks = {"(total)": totals, "(pod)": pod_level or {}, **containers}
    sizes = {name: (values(block.get("requests")), values(block.get("limits"))) for name, block in blocks.items()}
    return totals["qos"], values(overhead), sizes


def test_every_pod_agrees_with_kubernetes():
    with gzip.open(DATA / "control-plane-pods.jsonl.gz") as lines:
        cases = [json.loads(line) for line in lines]
    assert len(cases) == 2500
    assert {case["id"]: (ours(case), theirs(case)) for case in cases if ours(case) != theirs(case)} == {}
