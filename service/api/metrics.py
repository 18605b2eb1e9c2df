"""`/metrics`, summed over all workers."""

import os
from collections.abc import Iterable

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from service.api.request_context import context
from service.ingest.receipts import IngestReceipt
from service.inventory.clusters import list_clusters

blueprint = Blueprint("metrics", __name__)

_this_process = CollectorRegistry()
REQUESTS = Counter("podledger_requests", "Requests answered.", ("method", "route", "status"), registry=_this_process)
DURATION = Histogram(
    "podledger_request_duration_seconds",
    "Time to answer a request.",
    ("method", "route"),
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
    registry=_this_process,
)
INGESTED = Counter(
    "podledger_ingested_objects", "Pods and manifests sent to /v1/ingest.", ("outcome",), registry=_this_process
)


def count_ingested(receipt: IngestReceipt) -> None:
    outcomes = {
        "new": receipt.new,
        "changed": receipt.changed,
        "unchanged": receipt.unchanged,
        "declared": receipt.declared,
        "refused": len({error.document for error in receipt.errors}),
    }
    for outcome, count in outcomes.items():
        INGESTED.labels(outcome).inc(count)


class _Clusters(Collector):
    """Read from the database at each scrape, so every worker and instance gives the same."""

    def collect(self) -> Iterable[Metric]:
        caller = context()
        staleness = GaugeMetricFamily("podledger_cluster_staleness_seconds", "Time since as_of.", labels=["cluster"])
        live = GaugeMetricFamily(
            "podledger_cluster_live_pods", "Observed pods that hold resources.", labels=["cluster"]
        )
        by_namespace = GaugeMetricFamily(
            "podledger_namespace_staleness_seconds",
            "Time since as_of, for a namespace that has a sender of its own.",
            labels=["cluster", "namespace"],
        )
        for cluster in list_clusters(caller).items:
            for namespace in cluster.namespaces:
                by_namespace.add_metric(
                    [cluster.name, namespace.name], max(0, caller.now - namespace.as_of.timestamp())
                )
            if cluster.as_of:
                staleness.add_metric([cluster.name], max(0, caller.now - cluster.as_of.timestamp()))
                live.add_metric([cluster.name], cluster.live_pods)
        return staleness, by_namespace, live


@blueprint.get("/metrics")
def metrics() -> Response:
    registry, grant = CollectorRegistry(), context().grant
    registry.register(_Clusters())
    if grant.clusters is None and grant.namespaces is None:  # the counters are about every team's traffic
        shared = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
        registry.register(MultiProcessCollector(None) if shared else _this_process)  # type: ignore[no-untyped-call]
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
