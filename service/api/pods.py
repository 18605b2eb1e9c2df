"""Routes that store pods and manifests, and read them back."""

from flask import Response, url_for
from marshmallow import Schema, fields

from service.api import metrics, parameters, schemas
from service.api.parameters import Arguments, delivery_of, filters_of
from service.api.schemas import choice, many, mapping, moment, one, text, whole
from service.api.views import OBJECTS, Reply, Routes, as_asked, context, read_body, read_objects
from service.ingest import pipeline as ingest
from service.inventory import pods as items
from service.parsing.snapshot_lists import MAX_UIDS, read_snapshot_lists

routes = Routes("pods", "Storing pods and manifests")

CSV_COLUMNS = ("id", "cluster", "namespace", "kind", "name", "uid", "node", "source", "workload", "qos", "numeric")
NAMES = {"type": "array", "items": {"type": "string"}}
UIDS = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {
                "type": "object",
                "required": ["uids"],
                "additionalProperties": False,
                "properties": {
                    "uids": NAMES | {"maxItems": MAX_UIDS, "description": "Every pod in the snapshot."},
                    "limit_ranges": NAMES
                    | {"description": "Every LimitRange, as namespace/name. Others are forgotten."},
                    "runtime_classes": NAMES | {"description": "Every RuntimeClass. Others are forgotten."},
                },
            }
        }
    },
}


class Hold(schemas.Resources):
    start = moment()
    end = moment("Null while open.", allow_none=True)
    pods = whole()


class ItemId(Schema):
    id = whole()
    cluster = text()


class StoredItem(schemas.Breakdown, schemas.Named, ItemId):
    source = choice("observed", "declared")
    uid = text(allow_none=True)
    node = text(allow_none=True)
    workload = one(schemas.WorkloadName)
    metadata = fields.Raw(required=True, metadata={"description": "As sent, without managedFields and last-applied."})
    spec = fields.Raw(required=True, allow_none=True, metadata={"description": "As sent, with env values redacted."})
    holds = many(Hold)


class Receipt(Schema):
    cluster = text()
    observed_at = moment()
    as_of = moment(allow_none=True)
    pods = whole("Sightings of observed pods.")
    presumed_gone = whole("Open pods that this complete snapshot misses.")


class IngestReceipt(Receipt):
    new = whole("Observed pods that were not known.")
    changed = whole()
    unchanged = whole()
    declared = whole("Manifests, and Pods without a uid.")
    remembered = whole("Nodes, LimitRanges and RuntimeClasses.")
    skipped = mapping(fields.Integer(), "Other objects, and templates that a controller owns, by kind.")
    errors = many(schemas.Fault, "With `on_error=skip`, why objects were left out.")
    warnings = many(schemas.Notice)


class SnapshotReceipt(Receipt):
    awaited = whole("Listed pods that have not arrived. They may still.")


@routes.add("POST /pods", parameters.StoreParameters, StoredItem, scope="write", status=201, body=OBJECTS)
def store_pod(arguments: Arguments) -> tuple[Reply, dict[str, str]]:
    """Store one pod or manifest"""
    item = ingest.store_one(context(), read_objects(), delivery_of(arguments))
    return item, {"Location": url_for(".get_pod", id=item["id"])}


@routes.add("GET /pods", parameters.PodListParameters, schemas.listing_of(StoredItem))
def list_pods(arguments: Arguments) -> Reply | Response:
    """List stored pods and manifests"""
    page = filters_of(arguments), arguments["limit"], arguments["cursor"]
    return as_asked(
        arguments, "pods", items.list_items(context(), *page, newest_first=arguments.get("sort") == "-id"), CSV_COLUMNS
    )


@routes.add("GET /pods/<int:id>", parameters.Parameters, StoredItem)
def get_pod(_: Arguments, **path: int) -> Reply:
    """One stored pod or manifest"""
    return items.get_item(context(), path["id"])


@routes.add("POST /ingest", parameters.IngestParameters, IngestReceipt, scope="write", body=OBJECTS)
def ingest_batch(arguments: Arguments) -> Reply:
    """Store any number of objects, in one transaction"""
    receipt = ingest.ingest(context(), read_objects(), delivery_of(arguments))
    for outcome in ("new", "changed", "unchanged", "declared"):
        metrics.INGESTED.labels(outcome).inc(receipt[outcome])
    metrics.INGESTED.labels("refused").inc(len({error["document"] for error in receipt["errors"]}))
    return receipt


@routes.add("POST /snapshots", parameters.SnapshotParameters, SnapshotReceipt, scope="write", body=UIDS)
def complete_snapshot(arguments: Arguments) -> Reply:
    """Complete a snapshot that was sent in pages

    Give it the same `observed_at` as its pages. Open pods that it does not list are presumed gone.
    """
    arguments.setdefault("complete", "namespace" if "namespace" in arguments else "cluster")
    return ingest.complete_snapshot(context(), delivery_of(arguments), *read_snapshot_lists(read_body()))
