"""Routes for workloads."""

from flask import Response
from marshmallow import Schema, fields

from service.api import parameters, schemas
from service.api.parameters import Arguments, filters_of
from service.api.schemas import choice, many, mapping, moment, one, quantities, text, whole
from service.api.views import Reply, Routes, as_asked, context, no_content
from service.inventory import workloads
from service.inventory.workloads import WorkloadPath

routes = Routes("workloads", "Workloads and their revisions")

WORKLOAD = "/workloads/<cluster>/<namespace>/<kind>/<path:name>"
CSV_COLUMNS = ("cluster", "namespace", "kind", "name", "source", "replicas", "qos", "numeric")
REVISION_COLUMNS = ("revision", "time", "source", "replicas", "requests", "limits", "changes")


class Workload(schemas.Breakdown, schemas.Named):
    """With the breakdown of its newest pod, or of its latest manifest if it has had no real pods."""

    cluster = text()
    source = choice("observed", "declared")
    live_pods = whole("Observed pods that hold resources at the cluster's `as_of`.")
    labels = mapping(fields.String())


class RevisionContainer(schemas.BlockState):
    name = text()


class Revision(Schema):
    revision = whole("Counted from 1 for each source.")
    time = moment()
    source = choice("observed", "declared")
    replicas = whole("Null for observed revisions.", allow_none=True)
    replicas_before = whole(allow_none=True)
    requests = quantities("Of one pod.")
    limits = quantities()
    containers = many(RevisionContainer)
    pod_level = one(schemas.Resources, allow_none=True)
    overhead = quantities()
    changes = many(schemas.ContainerChange, "Against the revision before from the same source.")


@routes.add("GET /workloads", parameters.ListParameters, schemas.listing_of(Workload))
def list_workloads(arguments: Arguments) -> Reply | Response:
    """Search workloads"""
    listing = workloads.list_workloads(context(), filters_of(arguments), arguments["limit"], arguments["cursor"])
    return as_asked(arguments, "workloads", listing, CSV_COLUMNS)


@routes.add(f"GET {WORKLOAD}", parameters.Formatted, Workload)
def get_workload(arguments: Arguments, **path: str) -> Reply | Response:
    """A workload's current breakdown and replicas"""
    workload = workloads.get_workload(context(), WorkloadPath(**path))
    return (
        as_asked(arguments, "workload", {"items": [workload]}, CSV_COLUMNS)
        if arguments.get("format") == "csv"
        else workload
    )


@routes.add(f"DELETE {WORKLOAD}", parameters.Parameters, None, scope="admin", status=204)
def forget_workload(_: Arguments, **path: str) -> Response:
    """Forget a workload, with all its history"""
    workloads.forget_workload(context(), WorkloadPath(**path))
    return no_content()


@routes.add(f"GET {WORKLOAD}/revisions", parameters.Paged, schemas.listing_of(Revision))
def list_revisions(arguments: Arguments, **path: str) -> Reply | Response:
    """Each change in a workload's shape or declared replicas, oldest first"""
    listing = workloads.list_revisions(context(), WorkloadPath(**path), arguments["limit"], arguments["cursor"])
    return as_asked(arguments, "revisions", listing, REVISION_COLUMNS)


@routes.add(f"POST {WORKLOAD}/retire", parameters.RetireParameters, Workload, scope="write")
def retire_workload(arguments: Arguments, **path: str) -> Reply:
    """End a workload's declaration, and keep its history"""
    return workloads.retire_workload(context(), WorkloadPath(**path), arguments.get("observed_at"))
