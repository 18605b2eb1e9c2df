"""Storing pods, manifests and snapshots."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
from sqlalchemy import Connection

from service.auth.context import Context, Grant
from service.calculator.appraisal import describe_notice
from service.db import cluster_objects, clusters
from service.db.filters import Filters
from service.errors import FieldError, InvalidError, WarningMessage
from service.history.holds import DAY, FOREVER
from service.ingest import pod_rows as pods
from service.ingest import write as writing
from service.ingest.compute import Delivery, Preparation, checked_time
from service.ingest.pod_rows import Known
from service.ingest.snapshots import WHOLE_CLUSTER, Snapshot
from service.ingest.write import Changes, Written
from service.inventory import pod_queries as items
from service.inventory.pods import describe_item
from service.kube.cluster_objects import ClusterObject
from service.kube.times import format_time
from service.parsing.documents import Batch, Document
from service.parsing.manifests import has_pods, is_storable


def ingest(context: Context, batch: Batch, delivery: Delivery) -> dict[str, Any]:
    with _storing(context, batch, delivery) as (_, prepared, written):
        changes = prepared.changes
    sighted = len({entry.uid for entry in changes.observed})
    return {
        **_outcome(delivery, prepared.time, written),
        "pods": len(changes.observed) + len(changes.unchanged),
        "new": written.created,
        "changed": written.updated,
        "unchanged": len(changes.unchanged) + sighted - written.created - written.updated,
        "declared": len(changes.declared),
        "remembered": len(changes.cluster_objects),
        "skipped": dict(prepared.appraiser.skipped - Counter(found.kind for found, _ in changes.cluster_objects)),
        "errors": [msgspec.structs.asdict(field_error) for field_error in prepared.appraiser.errors],
        "warnings": [describe_notice(warning) for warning in _warnings(prepared, delivery)],
    }


def store_one(context: Context, batch: Batch, delivery: Delivery) -> dict[str, Any]:
    if (count := sum(map(has_pods, batch.documents))) != 1:
        advice = "send several to POST /v1/ingest" if count else "send a Pod or an object with a pod template"
        raise InvalidError(f"the body must hold exactly one pod or manifest, and it holds {count}: {advice}")
    with _storing(context, batch, delivery) as (connection, prepared, written):
        ids = written.item_ids or [pod.id for pod, _ in prepared.changes.unchanged]
        if not ids:
            owned = FieldError(
                "metadata.ownerReferences", "a controller owns this template, so it is not stored: send the owner"
            )
            raise InvalidError(prepared.with_pods[0].locate([owned]))
        (item,) = map(describe_item, items.matching(connection, Filters(), 1, only_id=ids[0])[0])
    item["warnings"] += map(describe_notice, _stale_dump(prepared, delivery))
    return item


def complete_snapshot(
    context: Context, delivery: Delivery, uids: Collection[str], policies: Mapping[str, Collection[str]]
) -> dict[str, Any]:
    """`policies` lists, per kind, all of that kind that exist, as `name` or `namespace/name`."""
    time = checked_time(delivery.observed_at, context.now)
    snapshot = _snapshot(delivery, time, set(uids), bool(uids))
    context.grant.require_cluster(delivery.cluster)
    context.grant.require_namespace(snapshot.namespace)
    if policies and snapshot.namespace != WHOLE_CLUSTER:
        raise InvalidError("only a snapshot of a whole cluster can list its LimitRanges and RuntimeClasses")
    with context.database.writing() as connection:
        cluster = clusters.lock_or_create(connection, delivery.cluster)
        known = pods.known(connection, cluster.id, snapshot.uids)
        _require_own_pods(connection, context.grant, known)
        gone = [
            (found._replace(body=None), time)
            for found in cluster_objects.policies(connection, cluster.id, policies.keys())
            if f"{found.namespace}/{found.name}".lstrip("/") not in policies[found.kind]
        ]
        written = writing.write(connection, cluster, Changes(cluster_objects=gone, snapshot=snapshot), known)
    return {**_outcome(delivery, time, written), "pods": len(snapshot.uids), "awaited": len(snapshot.uids) - len(known)}


@contextmanager
def _storing(context: Context, batch: Batch, delivery: Delivery) -> Iterator[tuple[Connection, Preparation, Written]]:
    """Decodes before it takes the cluster's lock, and commits when the block ends."""
    context.grant.require_cluster(delivery.cluster)
    observed = [d for d in batch.documents if d.is_observed_pod and d.event != "BOOKMARK"]
    uids = {document.uid for document in observed if document.uid and is_storable(document.uid)}
    known: dict[str, Known] = {}
    policies: list[ClusterObject] = []
    with context.database.reading(fresh=True) as connection:
        if before := clusters.find(connection, delivery.cluster):
            known = pods.known(connection, before.id, uids)
            if len(observed) < len(batch.documents):
                policies = cluster_objects.policies(connection, before.id)

    prepared = Preparation(batch, delivery, context.now, policies)
    prepared.read(known)
    if not delivery.skip_errors:
        prepared.appraiser.raise_errors()
    if delivery.complete:
        prepared.changes.snapshot = _snapshot_in(batch, observed, uids, prepared, delivery)

    with context.database.writing() as connection:
        cluster = clusters.lock_or_create(connection, delivery.cluster)
        if before is None or (cluster.id, cluster.writes) != (before.id, before.writes + 1):
            known = pods.known(connection, cluster.id, uids)
            prepared.reconsider(known)
            if not delivery.skip_errors:
                prepared.appraiser.raise_errors()
        _require_own_namespaces(context.grant, prepared.changes)
        _require_own_pods(connection, context.grant, known)
        yield connection, prepared, writing.write(connection, cluster, prepared.changes, known)


def _snapshot_in(
    batch: Batch, observed: list[Document], uids: set[str], prepared: Preparation, delivery: Delivery
) -> Snapshot:
    """A pod that was skipped for an error is still listed."""
    faulty = {field_error.document for field_error in prepared.appraiser.errors}
    reason = batch.incomplete
    if any(d.index in faulty and d.kind == "Pod" and not d.uid and bytes(d.status) != b"null" for d in batch.documents):
        reason = "the uid of a skipped pod cannot be read"
    if reason:
        fix = "send the pages without complete, then their uids to POST /v1/snapshots"
        raise InvalidError(
            f"this is not a complete snapshot, because {reason}: send it again whole, or {fix}", "complete"
        )
    listed = uids - {document.uid for document in observed if document.event == "DELETED"}
    in_scope = (delivery.complete == "cluster" or d.namespace in (None, delivery.namespace) for d in observed)
    return _snapshot(delivery, prepared.time, listed, any(in_scope))


def _snapshot(delivery: Delivery, time: int, uids: set[str], has_pods_in_scope: bool) -> Snapshot:
    if delivery.complete == "namespace" and not delivery.namespace:
        raise InvalidError("is required with complete=namespace", "namespace")
    if not has_pods_in_scope and not delivery.allow_empty:
        problem = (
            f"a snapshot with no pods would end every pod of the {delivery.complete}, and a failed kubectl prints one"
        )
        raise InvalidError(f"{problem}: if there really are none, add allow_empty=true", "complete")
    return Snapshot(time, delivery.namespace or "" if delivery.complete == "namespace" else WHOLE_CLUSTER, uids)


def _require_own_namespaces(grant: Grant, changes: Changes) -> None:
    if grant.namespaces is not None:
        touched = {entry.workload.namespace for entry in (*changes.observed, *changes.declared)}
        touched |= {found.namespace for found, _ in changes.cluster_objects}
        for namespace in touched | ({changes.snapshot.namespace} if changes.snapshot else set()):
            grant.require_namespace(namespace)


def _require_own_pods(connection: Connection, grant: Grant, known: Mapping[str, Known]) -> None:
    """Else a team could rewrite another's pod by quoting its uid."""
    if grant.namespaces is not None:
        for namespace in pods.namespaces_of(connection, (pod.id for pod in known.values())):
            grant.require_namespace(namespace)


def _outcome(delivery: Delivery, time: int, written: Written) -> dict[str, Any]:
    return {
        "cluster": delivery.cluster,
        "observed_at": format_time(time),
        "as_of": None if written.as_of is None else format_time(written.as_of),
        "presumed_gone": written.presumed_gone,
    }


def _warnings(prepared: Preparation, delivery: Delivery) -> Iterator[WarningMessage]:
    yield from _stale_dump(prepared, delivery)
    # Advice stays with each item. What the sender can mend by sending more is said here too.
    for entry, document in zip(prepared.changes.declared, prepared.declared_documents, strict=True):
        for warning in msgspec.json.decode(entry.footprint.explanation)["warnings"]:
            if warning["code"] in ("daemonset-nodes-unknown", "unknown-runtime-class"):
                yield WarningMessage(
                    warning["code"], str(FieldError(None, warning["message"], document.index, document.name))
                )


def _stale_dump(prepared: Preparation, delivery: Delivery) -> Iterator[WarningMessage]:
    changes = prepared.changes
    if delivery.observed_at is not None or any(document.observed_at for document in prepared.with_pods):
        return
    stamps = [
        *(entry.lifecycle.newest for entry in changes.observed),
        *(pod.stamped_at for pod, _ in changes.unchanged),
    ]
    any_open = any(not (entry.lifecycle.finished or entry.deleted) for entry in changes.observed) or any(
        pod.gone_at == FOREVER for pod, _ in changes.unchanged
    )
    if any_open and 0 < (newest := max(stamps)) < prepared.now - DAY:
        problem = f"the newest timestamp in these pods is {format_time(newest)}, yet the running ones count until now"
        yield WarningMessage("stale-dump", f"{problem}: for an old dump, give observed_at")
