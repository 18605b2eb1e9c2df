"""What the store is handed for one pod or manifest."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from service.history.sizes import Size, amounts_of, sizes_of
from service.kube.breakdown import Breakdown
from service.kube.lifecycle import Lifecycle
from service.kube.owners import Workload
from service.kube.pod import SIDES, Requirements


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


class Footprint(Struct, frozen=True, gc=False):
    """All that is stored of a breakdown. Pods of one template share one."""

    explanation: str  # JSON, as the API gives it
    shape: str  # JSON: the containers and their resources
    shape_values: bytes  # equal for shapes that differ only in spelling, such as 1Gi and 1024Mi
    starting: Size
    steady: Size
    largest_amount: int


def footprint_of(breakdown: Breakdown, explanation: dict[str, Any]) -> Footprint:
    def numbers(block: Requirements) -> list[object]:
        return [sorted((name, q.nanos) for name, q in block.side(side).items()) for side in SIDES]

    def sides(block: dict[str, Any]) -> dict[str, Any]:
        return {side: block[side] for side in SIDES}

    # App containers run together, so their order is no part of the shape.
    in_order = sorted(breakdown.containers, key=lambda c: c.name if c.role == "app" else "")
    values = (
        [(c.name, c.role, numbers(c)) for c in in_order],
        breakdown.pod_level and numbers(breakdown.pod_level),
        sorted((name, quantity.nanos) for name, quantity in breakdown.overhead.items()),
    )
    shape = {
        **sides(explanation),
        "containers": [
            {"name": c["name"], "role": c["role"], **sides(c)}
            for c in explanation["containers"]
            if c["role"] != "ephemeral"
        ],
        "pod_level": explanation["pod_level"] and sides(explanation["pod_level"]),
        "overhead": explanation["overhead"],
    }
    starting, steady = sizes_of(breakdown)
    return Footprint(
        explanation=msgspec.json.encode(explanation).decode(),
        shape=msgspec.json.encode(shape).decode(),
        shape_values=digest(msgspec.json.encode(values).decode()),
        starting=starting,
        steady=steady,
        largest_amount=max((max(amounts) for amounts in amounts_of(starting).values()), default=0),
    )


class Entry(Struct, gc=False):
    time: int
    workload: Workload
    name: str
    labels: str  # canonical JSON
    metadata_stencil: str
    spec_stencil: str
    cutouts: str
    footprint: Footprint
    deleted: bool


class Observed(Entry):
    uid: str
    version: int | None
    node: str | None
    lifecycle: Lifecycle


class Declared(Entry):
    replicas: int
