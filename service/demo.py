"""A generated fleet for `podledger serve --demo`, sent in through the same path as any other."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from typing import Any

import msgspec

from service.auth.context import Context
from service.history.holds import DAY, FOREVER, HOUR
from service.ingest.options import IngestOptions
from service.ingest.pipeline import ingest
from service.inventory.clusters import list_clusters
from service.kube.times import format_time
from service.maintenance.removal import forget_cluster
from service.parsing.documents import ParsedBody
from service.reports.prices import parse_prices

Json = dict[str, Any]

CLUSTER = "demo"
DAYS = 30
PRICES = parse_prices("cpu=0.031,memory=0.004,nvidia.com/gpu=2.5")
NODES = [f"node-{number}" for number in range(1, 9)]
GPU_NODE = "gpu-1"
MESH_ARRIVES = 25.4  # all times here are days since the fleet's start
TEAMS = {"shop": "storefront", "payments": "payments", "data": "data", "ml": "ml", "platform": "platform"}


def _container(name: str, cpu: str, memory: str, **limits: str) -> Json:
    resources = {"requests": {"cpu": cpu, "memory": memory, **limits}, "limits": {"memory": memory, **limits}}
    return {"name": name, "image": f"{name}:1", "resources": resources}


PROXY = _container("mesh-proxy", "200m", "192Mi") | {"restartPolicy": "Always"}


@dataclass(frozen=True)
class Service:
    namespace: str
    name: str
    sizes: dict[float, tuple[str, str]]  # from each day on: cpu, memory
    replicas: int
    by_day: int = 0  # more replicas at the height of each day
    kind: str = "Deployment"
    init: list[Json] = field(default_factory=list)
    annotations: dict[str, str] = field(default_factory=dict)
    until: float | None = None


SERVICES = [
    Service("shop", "web", {0: ("500m", "1Gi"), 12: ("750m", "1Gi"), 27.6: ("900m", "1536Mi")}, 6, 8),
    Service("shop", "checkout", {0: ("400m", "768Mi")}, 4, 3, init=[_container("migrate", "1500m", "512Mi")]),
    Service("shop", "search", {0: ("2", "6Gi"), 24.5: ("1200m", "6Gi")}, 3, 2),
    Service("shop", "recommendations", {26.3: ("1", "2Gi")}, 3, 3),
    Service("shop", "legacy-cart", {0: ("800m", "2Gi")}, 3, until=22.5),
    Service(
        "payments",
        "billing",
        {0: ("300m", "2Gi")},
        4,
        annotations={"podledger/startup-requests": '{"app": {"cpu": "2"}}'},
    ),
    Service("payments", "gateway", {0: ("250m", "512Mi")}, 3, 2),
    Service("data", "postgres", {0: ("2", "12Gi"), 26: ("3", "12Gi")}, 3, kind="StatefulSet"),
    Service("data", "kafka", {0: ("1500m", "8Gi")}, 3, kind="StatefulSet"),
    Service("platform", "ingress", {0: ("500m", "512Mi")}, 3, 2),
    Service("platform", "log-agent", {0: ("100m", "256Mi")}, len(NODES), kind="DaemonSet"),
]


class Fleet:
    def __init__(self, now: int) -> None:
        self.now, self.random = now, Random(1)
        self.start = now // DAY * DAY - DAYS * DAY

    def time(self, day: float | None) -> int:
        return FOREVER if day is None else self.start + round(day * DAY)

    def events(self) -> Iterator[Json]:
        size = {"cpu": "16", "memory": "64Gi"}
        for name in (*NODES, GPU_NODE):
            allocatable = {"cpu": "48", "memory": "192Gi", "nvidia.com/gpu": "8"} if name == GPU_NODE else size
            yield {"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": allocatable}}
        for service in SERVICES:
            yield from self._deployment(service) if service.kind == "Deployment" else self._lasting(service)
        yield from self._cron_job("data", "etl", HOUR, (8 * 60, 25 * 60), _container("etl", "4", "8Gi"))
        yield from self._cron_job("data", "backup", DAY, (HOUR, 2 * HOUR), _container("dump", "2", "4Gi"))
        yield from self._cron_job("payments", "reconcile", 15 * 60, (5, 40), _container("sync", "1", "512Mi"))
        trainer = {"containers": [_container("train", "6", "32Gi", **{"nvidia.com/gpu": "2"})], "nodeName": GPU_NODE}
        for day, hours, workers in ((4.3, 20, 2), (13.6, 30, 2), (19.4, 14, 2), (24.4, 26, 3), (28.3, 18, 4)):
            for _ in range(workers):
                yield from self._life(
                    "ml", ("Job", "train-ranker"), trainer, self.time(day), self.time(day + hours / 24)
                )

    def _deployment(self, service: Service) -> Iterator[Json]:
        meshed = service.namespace in ("shop", "payments")
        first, last = min(service.sizes), service.until
        releases = {*service.sizes, *[MESH_ARRIVES] * meshed, *(self.random.uniform(0, DAYS) for _ in range(4))}
        days = sorted(day for day in releases if first <= day < (last or DAYS))
        for day, following in pairwise([*days, last]):
            assert day is not None
            app = _container("app", *service.sizes[max(since for since in service.sizes if since <= day)])
            spec = {"initContainers": [PROXY] * (meshed and day >= MESH_ARRIVES) + service.init, "containers": [app]}
            since, until = self.time(day), self.time(following)
            # In a rollout each new pod is ready before an old one goes.
            spans = [(since + 40 * n, until + 40 * n + 30) for n in range(service.replicas)]
            for midnight in range(self.start, self.now, DAY):
                for n in range(round(service.by_day * self.random.uniform(0.6, 1))):
                    noon, reach = midnight + 14 * HOUR, round((8 - 6.5 * n / service.by_day) * HOUR)
                    spans.append((max(since, noon - reach), min(until, noon + reach)))
            owner, labels = ("ReplicaSet", f"{service.name}-{since:x}"), {"pod-template-hash": f"{since:x}"}
            for start, end in spans:
                yield from self._life(service.namespace, owner, spec, start, end, labels, service.annotations)

    def _lasting(self, service: Service) -> Iterator[Json]:
        """These pods stay, and are resized in place."""
        for number in range(service.replicas):
            metadata = self._metadata(service.namespace, (service.kind, service.name), self.start)
            if service.kind == "StatefulSet":
                metadata["name"] = f"{service.name}-{number}"
            for day, size in service.sizes.items():
                spec = {"containers": [_container("app", *size)], "nodeName": NODES[number]}
                yield self._event("MODIFIED", self.time(day), metadata, spec, self.start)

    def _cron_job(
        self, namespace: str, name: str, period: int, runs: tuple[int, int], container: Json
    ) -> Iterator[Json]:
        for due in range(self.start, self.now, period):
            owner = "Job", f"{name}-{due // 60}"
            yield from self._life(namespace, owner, {"containers": [container]}, due, due + self.random.randint(*runs))

    def _life(
        self,
        namespace: str,
        owner: tuple[str, str],
        spec: Json,
        start: int,
        end: int,
        labels: Json | None = None,
        annotations: Json | None = None,
    ) -> Iterator[Json]:
        if start < min(end, self.now):
            metadata = self._metadata(namespace, owner, start)
            metadata["annotations"] = annotations
            metadata["labels"] |= labels or {}
            spec = {"nodeName": self.random.choice(NODES)} | spec
            yield self._event("DELETED" if end <= self.now else "ADDED", min(end, self.now), metadata, spec, start)

    def _metadata(self, namespace: str, owner: tuple[str, str], start: int) -> Json:
        return {
            "name": f"{owner[1]}-{''.join(self.random.choices('bcdfghjklmnpqrstvwxz2456789', k=5))}",
            "namespace": namespace,
            "uid": str(uuid.UUID(int=self.random.getrandbits(128), version=4)),
            "creationTimestamp": format_time(start),
            "labels": {"team": TEAMS[namespace]},
            "ownerReferences": [{"kind": owner[0], "name": owner[1], "controller": True}],
        }

    def _event(self, kind: str, time: int, metadata: Json, spec: Json, start: int) -> Json:
        running = {"running": {"startedAt": format_time(start + 20 * len(spec.get("initContainers", ())))}}
        status = {
            "phase": "Running",
            "containerStatuses": [{"name": c["name"], "state": running} for c in spec["containers"]],
        }
        return {
            "type": kind,
            "observed_at": time,
            "object": {"kind": "Pod", "metadata": metadata, "spec": spec, "status": status},
        }


def fill_demo(context: Context) -> None:
    """Stores the fleet anew, so that it always ends now."""
    if any(cluster.name == CLUSTER for cluster in list_clusters(context).items):
        forget_cluster(context, CLUSTER)
    fleet = Fleet(context.now)
    heartbeats = (
        {"type": "BOOKMARK", "observed_at": time} for time in range(fleet.start, context.now, context.gap_seconds)
    )
    body = msgspec.json.Encoder().encode_lines([*fleet.events(), *heartbeats])
    ingest(context, ParsedBody().read(body), IngestOptions(CLUSTER, context.now))
    context.database.analyze()
