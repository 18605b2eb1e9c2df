"""Checks holds against the facts that they follow from, and rollups and timelines against the holds. Repairs both."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, except_, func, select

from service.db import bulk, clusters, derived, holds, node_intervals, tables
from service.db.clusters import ClusterRow
from service.db.database import Database
from service.db.holds import StoredHold
from service.db.tables import items, namespaces, refers_to, timelines, workloads
from service.db.timelines import StoredTrees
from service.history.holds import Hold
from service.history.timelines import Branch, Delta, Leaf, Scope, Timeline, TreeNode, summary_of
from service.ingest import declarations, pod_rows
from service.ingest.pod_rows import PodRow

PODS_AT_ONCE = 5000

h, w = tables.holds.c, workloads.c


class WrongHolds(NamedTuple):
    stored: list[StoredHold]  # that should not be
    missing: list[Hold]


class BrokenTimelineError(Exception):
    pass


def differences(database: Database, cluster_name: str, *, repair: bool) -> Iterator[str]:
    """Describes each difference in one cluster. Checking takes no lock, and repairing makes its writes wait."""
    with database.reading(fresh=True, timed=False) as connection:
        if (cluster := clusters.find(connection, cluster_name)) is None:
            return
        wrong_holds = Counter(
            id_ for some in _wrong_holds(connection, cluster) for id_ in _workload_ids(connection, cluster, some)
        )
        wrong_nodes = _wrong_nodes(connection, cluster.id)
        wrong_rollups = _wrong_rollups(connection, cluster)
        wrong_timelines = _wrong_timelines(connection, cluster.id)
        owners = [*((Scope.WORKLOAD, id_) for id_ in wrong_holds), *((t.scope, t.owner_id) for t in wrong_timelines)]
        names = _names(connection, cluster, owners)
    for workload_id, count in wrong_holds.items():
        yield f"{names[Scope.WORKLOAD, workload_id]}: {count} holds differ from the facts"
    for name in wrong_nodes:
        yield f"{cluster.name}: the labels, size or lifetime of node {name} differ from its sightings"
    if wrong_rollups:
        yield f"{cluster.name}: {wrong_rollups} rollup rows differ from the holds"
    for _, scope, owner_id, _ in wrong_timelines:
        yield f"{names[scope, owner_id]}: the {Scope(scope).name.lower()}'s hours and peaks differ from the holds"
    if repair and (wrong_holds or wrong_nodes or wrong_rollups or wrong_timelines):
        with database.writing(by_key=False) as connection:
            if (locked := clusters.lock(connection, cluster_name)) and locked.id == cluster.id:
                # What is derived comes first, so that the wrong holds are subtracted from sums that have them.
                if wrong_nodes:
                    derived.rebuild_node_intervals(connection, locked.id)
                if wrong_nodes or wrong_rollups:
                    derived.rebuild_rollups(connection, locked)
                for timeline in wrong_timelines:
                    derived.rebuild_timeline(connection, timeline)
                for some in _wrong_holds(connection, locked) if wrong_holds else ():
                    holds.replace(connection, locked, *some)


def _wrong_holds(connection: Connection, cluster: ClusterRow) -> Iterator[WrongHolds]:
    """Compares the stored holds with those that the facts and declarations give, some thousands at a time."""
    pods = select(*pod_rows.COLUMNS).where(items.c.cluster_id == cluster.id, items.c.uid.is_not(None))
    with connection.execute(pods.execution_options(yield_per=PODS_AT_ONCE)) as rows:
        for some in rows.partitions():
            # Those that a prune has yet to remove are left out, since their days can no longer be repaired.
            kept = [pod for pod in map(PodRow.from_values, some) if not pod.can_be_pruned(cluster.pruned_before)]
            expected = [hold for pod in kept for hold in pod.holds()]
            yield _compare(
                connection, cluster, holds.of_items(connection, cluster.id, [pod.id for pod in kept]), expected
            )

    declaring = select(tables.declarations.c.workload_id).filter_by(cluster_id=cluster.id).distinct()
    _, expected = declarations.holds_since(connection, cluster.id, dict.fromkeys(connection.scalars(declaring), 0))
    yield _compare(connection, cluster, holds.matching(connection, cluster.id, h.declared), expected)

    has_pod = select(items.c.id).where(refers_to(tables.holds, h.item_id, items)).exists()
    yield WrongHolds(
        holds.matching(connection, cluster.id, ~h.declared, ~has_pod, h.end_at > cluster.pruned_before), []
    )


def _compare(connection: Connection, cluster: ClusterRow, stored: list[StoredHold], expected: list[Hold]) -> WrongHolds:
    wanted = set(expected)
    missing = wanted.difference(each.hold for each in stored)
    existing = holds.workloads_of(connection, cluster.id, {hold.label_set_id for hold in missing})  # not forgotten
    return WrongHolds([s for s in stored if s.hold not in wanted], [m for m in missing if m.label_set_id in existing])


def _workload_ids(connection: Connection, cluster: ClusterRow, wrong: WrongHolds) -> list[int]:
    """Gives the workload of each wrong hold. One that is stored wrongly, and so is also missing, counts once."""
    owners = holds.workloads_of(connection, cluster.id, {hold.label_set_id for hold in wrong.missing})
    stored = Counter(each.workload_id for each in wrong.stored)
    return list((stored | Counter(owners[hold.label_set_id].id for hold in wrong.missing)).elements())


def _wrong_nodes(connection: Connection, cluster_id: int) -> list[str]:
    expected, stored = (
        derived.expected_node_intervals(connection, cluster_id),
        node_intervals.by_name(connection, cluster_id),
    )
    return sorted(name for name in expected.keys() | stored.keys() if expected.get(name) != stored.get(name))


def _wrong_rollups(connection: Connection, cluster: ClusterRow) -> int:
    """Counts the rows that are missing, spare or wrong."""
    count = 0
    for _, key, sums, condition, expected in derived.rollup_rows(cluster):
        stored = select(*key, *sums).where(condition)
        counts = (
            select(func.count()).select_from(except_(*pair).subquery())
            for pair in ((stored, expected), (expected, stored))
        )
        count += max(connection.execute(each).scalar_one() for each in counts)
    return count


def _wrong_timelines(connection: Connection, cluster_id: int) -> list[Timeline]:
    key = tuple(timelines.c[Timeline._fields])
    counts = select(*key, func.count()).filter_by(cluster_id=cluster_id).group_by(*key)
    stored = {Timeline(*timeline): count for *timeline, count in connection.execute(counts)}
    every = sorted({*stored, *derived.expected_timelines(connection, cluster_id)})
    return [timeline for timeline in every if not _is_right(connection, timeline, stored.get(timeline, 0))]


def _is_right(connection: Connection, timeline: Timeline, stored_nodes: int) -> bool:
    """Checks that the leaves have the holds' deltas, each branch sums up its children, and no node is spare."""
    store, visited = StoredTrees(connection), 0

    def walk(depth: int, start: int, node: TreeNode) -> Iterator[Delta]:
        nonlocal visited
        visited += 1
        if isinstance(node, Leaf):
            yield from node.deltas(start)
            return
        summed = Branch([], {}, {}, {})
        children = store.load(depth + 1, [(timeline, start + offset) for offset in node.offsets])
        for offset in node.offsets:
            summed.put(offset, summary_of(children[timeline, start + offset], store.levels), store.levels)
        if _comparable(summed, store) != _comparable(node, store):
            raise BrokenTimelineError
        for offset in node.offsets:
            yield from walk(depth + 1, start + offset, children[timeline, start + offset])

    expected = derived.expected_deltas(connection, timeline)
    try:
        root = store.load(0, [(timeline, 0)]).get((timeline, 0))
        stored = walk(0, 0, root) if root else ()
        return all(a == b for a, b in zip_longest(stored, expected)) and visited == stored_nodes
    except (BrokenTimelineError, LookupError, ValueError, msgspec.DecodeError):
        return False
    finally:
        expected.close()


def _comparable(branch: Branch, store: StoredTrees) -> list[object]:
    """Multiplies the size in and drops zeros, since a measure keeps its columns when the last pod that had it goes."""
    branch.multiply(store.levels)
    fields = branch.net, branch.weighted, branch.high
    return [branch.offsets, *({name: column for name, column in field.items() if any(column)} for field in fields)]


def _names(
    connection: Connection, cluster: ClusterRow, owners: Sequence[tuple[int, int]]
) -> dict[tuple[int, int], str]:
    """Gives each scope and owner id its path."""
    names: dict[tuple[int, int], str] = defaultdict(lambda: cluster.name)
    paths = {
        Scope.NAMESPACE: select(namespaces.c.id, namespaces.c.name).filter_by(cluster_id=cluster.id),
        Scope.WORKLOAD: select(w.id, w.namespace, w.kind, w.name).filter_by(cluster_id=cluster.id),
    }
    for scope, query in paths.items():
        wanted = bulk.is_any(
            w.id if scope == Scope.WORKLOAD else namespaces.c.id, [id_ for s, id_ in owners if s == scope]
        )
        names |= {
            (scope, id_): "/".join((cluster.name, *path)) for id_, *path in connection.execute(query.where(wanted))
        }
    return names
