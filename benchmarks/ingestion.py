"""How fast pods go in."""

import gc
import json
from random import Random
from typing import Any

import msgspec

from benchmarks.fleet import Fleet
from benchmarks.harness import Client, seconds
from benchmarks.pods import Json, running_pod

BATCH = 1000
PYTHON_GC_THRESHOLD = 700


def new_pods(fleet: Fleet, count: int, time: int, seed: str, together: int = 1) -> list[Json]:
    """Started in the hour before `time`, in workloads picked at random: `together` pods in a row for each pick."""
    random = Random(seed)
    templates = [fleet.template(index, time) for index in range(fleet.workloads)]
    picks = random.choices(templates, k=count // together)
    return [running_pod(picks[n // together], time - 3600 + 3600 * n // count, random) for n in range(count)]


def as_list(objects: list[Json]) -> bytes:
    return msgspec.json.encode({"kind": "List", "items": objects})


def in_batches(objects: list[Json]) -> list[bytes]:
    return [as_list(objects[first : first + BATCH]) for first in range(0, len(objects), BATCH)]


def deletions(pods: list[Json]) -> list[bytes]:
    return in_batches([{"type": "DELETED", "object": pod} for pod in pods])


def rate(client: Client, bodies: list[bytes], expect: str, **query: Any) -> float:
    """Pods per second. Every pod must be counted under `expect`, so that the figure is for the work that it names."""
    replies: list[Json] = []
    elapsed = seconds(lambda: replies.extend(client.json("/v1/ingest", body, **query) for body in bodies))
    if any(reply[expect] != reply["pods"] for reply in replies):
        raise RuntimeError(f"not every pod was {expect}: {replies}")
    return float(sum(reply["pods"] for reply in replies) / elapsed)


def json_loads_rate(bodies: list[bytes], *, collecting: bool) -> float:
    """Gives the pods per second that the standard library merely decodes, one body at a time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(PYTHON_GC_THRESHOLD if collecting else 0)
    try:
        return len(bodies) * BATCH / seconds(lambda: [len(json.loads(body)) for body in bodies])
    finally:
        gc.set_threshold(*thresholds)
