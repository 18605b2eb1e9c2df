"""Routes for clusters and their nodes."""

from flask import Response
from marshmallow import Schema, fields

from service.api import parameters, schemas
from service.api.parameters import Arguments
from service.api.schemas import many, mapping, moment, one, quantities, text, whole
from service.api.views import Reply, Routes, as_asked, context, no_content
from service.inventory import clusters

routes = Routes("clusters", "Clusters and their nodes")

NODE_COLUMNS = ("namespace", "name", "workload", "requests", "limits", "percent")


class Cluster(Schema):
    name = text()
    as_of = moment("The latest sighting, snapshot or heartbeat. Null with declarations only.", allow_none=True)
    live_pods = whole("Observed pods that hold resources at `as_of`.")


class NodeName(Schema):
    cluster = text()
    name = text()


class Percentages(Schema):
    requests = mapping(fields.Integer(allow_none=True), "Of allocatable, truncated. Null if the Node was never sent.")
    limits = mapping(fields.Integer(allow_none=True))


class Share(schemas.Resources):
    percent = one(Percentages)


class NodePod(Share):
    id = whole()
    namespace = text()
    name = text()
    workload = one(schemas.WorkloadName)


class Node(NodeName):
    at = moment()
    as_of = moment(allow_none=True)
    allocatable = quantities()
    pods = many(NodePod)
    allocated = one(Share)


@routes.add("GET /clusters", parameters.Paged, schemas.listing_of(Cluster))
def list_clusters(arguments: Arguments) -> Reply | Response:
    """List clusters"""
    listing = clusters.list_clusters(context(), arguments["limit"], arguments["cursor"])
    return as_asked(arguments, "clusters", listing, ("name", "as_of", "live_pods"))


@routes.add("GET /clusters/<name>", parameters.Parameters, Cluster)
def get_cluster(_: Arguments, name: str) -> Reply:
    """One cluster"""
    return clusters.get_cluster(context(), name)


@routes.add("DELETE /clusters/<name>", parameters.Parameters, None, scope="admin", status=204)
def forget_cluster(_: Arguments, name: str) -> Response:
    """Forget a cluster, with all its history"""
    clusters.forget_cluster(context(), name)
    return no_content()


@routes.add("GET /nodes/<cluster>", parameters.Paged, schemas.listing_of(NodeName))
def list_nodes(arguments: Arguments, cluster: str) -> Reply | Response:
    """List the nodes that a cluster has had"""
    listing = clusters.list_nodes(context(), cluster, arguments["limit"], arguments["cursor"])
    return as_asked(arguments, "nodes", listing, ("cluster", "name"))


@routes.add("GET /nodes/<cluster>/<name>", parameters.NodeParameters, Node)
def describe_node(arguments: Arguments, cluster: str, name: str) -> Reply | Response:
    """The tables of `kubectl describe node`, at any moment"""
    node = clusters.describe_node(context(), cluster, name, arguments.get("at"))
    return (
        as_asked(arguments, "node", {"items": node["pods"]}, NODE_COLUMNS) if arguments.get("format") == "csv" else node
    )
