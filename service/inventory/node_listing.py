"""A cluster's nodes at one time, each with what its pods held."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from service.auth.context import Context
from service.calculator.shapes import Shape
from service.db import bulk, sizes, tables
from service.db.filters import Filters
from service.db.holds import held_at
from service.db.tables import holds, refers_to, workloads
from service.errors import quoted
from service.history.sizes import NOTHING, PODS
from service.inventory.clusters import find_cluster
from service.inventory.filter_warnings import partial_view
from service.inventory.nodes import Labels, Moment, NodeName, NodeRow, nodes_at
from service.inventory.paging import Listing, page_of
from service.json_codec import from_json
from service.kube.node import Allocation, total_allocation
from service.kube.pod import Resources
from service.kube.quantity import ZERO
from service.kube.resources import ResourceList, name_problem, scheduled_amount, times

FIGURES = ("request_percent", "limit_percent", "requests", "limits", "allocatable")
NODE_ORDERS = f"name, pod_count, RESOURCE for its request_percent, or RESOURCE.{{{','.join(FIGURES)}}}"

PodsBySize = Counter[int]


class ListedNode(NodeName):
    labels: Labels
    allocatable: ResourceList
    allocated: Allocation
    pod_count: int


class NodeOrder(NamedTuple):
    resource: str | None  # None for the name
    figure: str = "requests"
    descending: bool = False


BY_NAME = NodeOrder(None)


class NodeChoice(NamedTuple):
    at: int | None
    order: NodeOrder


def parse_node_order(text: str) -> NodeOrder:
    field, descending = text.strip().lstrip("+-"), text.strip().startswith("-")
    if field in ("name", "pod_count"):
        return NodeOrder(None if field == "name" else PODS, descending=descending)
    resource, _, figure = field.rpartition(".")
    if figure not in FIGURES:
        resource, figure = field, FIGURES[0]
    if name_problem(resource):
        raise ValueError(f"{quoted(text)} must be {NODE_ORDERS}")
    return NodeOrder(resource, figure, descending)


def list_nodes(
    context: Context, cluster_name: str, choice: NodeChoice, limit: int, cursor: str | None = None
) -> Listing[ListedNode]:
    filters = context.grant.narrow()
    with context.database.reading() as connection:
        cluster = find_cluster(connection, context, cluster_name)
        moment = Moment.of(connection, context, cluster, choice.at)
        pods = _pods_by_node(connection, cluster.id, moment, filters)
        existing = [
            node
            for node in nodes_at(connection, cluster.id, moment.time, filters)
            if (node.is_present if node.was_sent else choice.at is None or node.id in pods)
        ]
        page = page_of(_sorted(connection, cluster.id, existing, pods, choice.order), limit, cursor)
        s, size_ids = tables.sizes.c, {id_ for node in page.items for id_ in pods[node.id]}
        query = select(s.id, s.shape).where(s.cluster_id == cluster.id, bulk.is_any(s.id, size_ids))
        shapes = {id_: from_json(shape, Shape) for id_, shape in connection.execute(query)}

    def listed(node: NodeRow) -> ListedNode:
        own = pods[node.id]
        held = [Resources(times(shapes[id_].requests, n), times(shapes[id_].limits, n)) for id_, n in own.items()]
        allocated = total_allocation(held, node.allocatable)
        return ListedNode(cluster.name, node.name, node.labels, node.allocatable, allocated, own.total())

    return Listing(list(map(listed, page.items)), page.next, partial_view(context.grant) + moment.warnings())


def _pods_by_node(connection: Connection, cluster_id: int, moment: Moment, filters: Filters) -> dict[int, PodsBySize]:
    h = holds.c
    key = h.node_id, h.size_id, workloads.c.namespace
    query = select(*key, func.count()).join_from(holds, workloads, refers_to(holds, h.workload_id, workloads))
    query = query.where(h.cluster_id == cluster_id, held_at(moment.time), ~h.declared, *filters.on_workloads())
    found: dict[int, PodsBySize] = defaultdict(Counter)
    for node_id, size_id, namespace, count in connection.execute(query.group_by(*key)):
        if moment.is_heard(namespace):
            found[node_id][size_id] += count
    return found


def _sorted(
    connection: Connection, cluster_id: int, by_name: list[NodeRow], pods: Mapping[int, PodsBySize], order: NodeOrder
) -> list[NodeRow]:
    if (resource := order.resource) is None:
        return by_name[:: -1 if order.descending else 1]
    stored = sizes.by_id(connection, [cluster_id], {id_ for own in pods.values() for id_ in own})
    amounts = {id_: size.amounts.get(resource, NOTHING) for id_, size in stored.items()}
    each_pod = {id_: each.limit if order.figure.startswith("limit") else each.request for id_, each in amounts.items()}

    def figure(node: NodeRow) -> int | Fraction:
        held = sum(each_pod[id_] * count for id_, count in pods[node.id].items())
        allocatable = scheduled_amount(resource, node.allocatable.get(resource, ZERO))
        if order.figure.endswith("_percent"):
            return Fraction(held, allocatable) if allocatable else 0
        return allocatable if order.figure == "allocatable" else held

    return sorted(by_name, key=figure, reverse=order.descending)
