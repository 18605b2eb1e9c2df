"""2,500 generated pods, and what a real Kubernetes 1.34.3 control plane made of each."""

import gzip
import json
import re
from fractions import Fraction

import pytest

from tests.support.objects import DATA, breakdown, refusal

SUFFIXES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)},
}


def exact(quantity):
    """Shares nothing with the service's parser, whose mistakes would otherwise be on both sides and cancel."""
    number, suffix = re.fullmatch(r"([-+]?[\d.]+(?:[eE][-+]?\d+)?)([A-Za-z]*)", quantity).groups()
    return Fraction(number) * SUFFIXES[suffix]


def values(resources):
    return {name: value for name, text in (resources or {}).items() if (value := exact(text))}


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


@pytest.mark.parametrize(
    ("quantity", "value"),
    [("+1", 1), ("250m", Fraction(1, 4)), ("1.5Ki", 1536), ("12e-3", Fraction(3, 250)), ("1E3", 1000), ("1E", 10**18)],
)
def test_the_independent_parser(quantity, value):
    assert exact(quantity) == value


def test_every_pod_agrees_with_kubernetes():
    with gzip.open(DATA / "control-plane-pods.jsonl.gz") as lines:
        cases = [json.loads(line) for line in lines]
    assert len(cases) == 2500
    assert {case["id"]: (ours(case), theirs(case)) for case in cases if ours(case) != theirs(case)} == {}
