"""How fast pods go in."""

import json
from random import Random
from typing import Any

import msgspec
from marshmallow import INCLUDE, Schema, fields
from sqlalchemy import Engine
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from benchmarks.fleet import Fleet
from benchmarks.harness import Client, seconds
from benchmarks.pods import Json, running_pod

BATCH = 1000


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


class _Lenient(Schema):
    class Meta:
        unknown = INCLUDE


class _Resources(_Lenient):
    requests = fields.Dict(fields.String(), fields.String())
    limits = fields.Dict(fields.String(), fields.String())


class _Container(_Lenient):
    name = fields.String(required=True)
    resources = fields.Nested(_Resources)


class _Spec(_Lenient):
    containers = fields.List(fields.Nested(_Container))
    init_containers = fields.List(fields.Nested(_Container), data_key="initContainers")


class _Metadata(_Lenient):
    name = fields.String(required=True)
    namespace = fields.String()
    uid = fields.String()
    labels = fields.Dict(fields.String(), fields.String())


class _Pod(_Lenient):
    metadata = fields.Nested(_Metadata)
    spec = fields.Nested(_Spec)


class _Base(DeclarativeBase):
    pass


class _Row(_Base):
    __tablename__ = "baseline_pods"
    id: Mapped[int] = mapped_column(primary_key=True)
    uid: Mapped[str] = mapped_column(unique=True)
    pod: Mapped[Json] = mapped_column(JSONB)


def baseline_rate(engine: Engine, bodies: list[bytes]) -> float:
    """json.loads, marshmallow and one ORM row per pod. It has no HTTP, no breakdown and no history to keep."""
    schema = _Pod(many=True)

    def store() -> None:
        for body in bodies:
            with Session(engine) as session, session.begin():
                session.add_all(_Row(uid=p["metadata"]["uid"], pod=p) for p in schema.load(json.loads(body)["items"]))

    _Base.metadata.create_all(engine)
    try:
        return len(bodies) * BATCH / seconds(store)
    finally:
        _Base.metadata.drop_all(engine)
