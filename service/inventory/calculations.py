"""Calculations and diffs that draw on what a cluster has stored. They store nothing."""

from service.auth.context import Context
from service.calculator.calculation import Calculation, calculate
from service.calculator.diff import Diff, by_workload, diff
from service.db import cluster_objects, clusters, workloads
from service.db.filters import Filters
from service.inventory.current import current_state
from service.kube.breakdown import BreakdownOptions
from service.kube.cluster_objects import CLUSTER_WIDE, ClusterObject
from service.kube.owners import Workload
from service.kube.resources import ResourceList
from service.parsing.documents import ParsedBody
from service.parsing.manifests import Defaults


def calculate_for(
    context: Context, parsed: ParsedBody, options: BreakdownOptions, defaults: Defaults, cluster: str | None
) -> Calculation:
    """Calculates the body under the cluster's LimitRanges and RuntimeClasses, if a cluster is named."""
    return calculate(parsed, options, defaults, _policies(context, cluster) if cluster else ())


def diff_against_stored(
    context: Context, calculation: Calculation, cluster: str, max_increase: ResourceList | None
) -> Diff:
    """Compares each workload with its latest manifest, or failing that with its live pods."""
    wanted = by_workload(calculation)
    filters = Filters((cluster,), tuple({w.namespace for w in wanted}), None, tuple({w.name for w in wanted}))
    with context.database.reading(fresh=True) as connection:
        rows = workloads.matching(connection, context.grant.narrow(filters))
        found = {row.id: Workload(row.path.namespace, row.path.kind, row.path.name) for row in rows}
        current = current_state(connection, [id_ for id_, workload in found.items() if workload in wanted])
    before = {
        found[id_]: [pod] for id_, state in current.items() if (pod := state.declared or (state.observed and state.pod))
    }
    return diff(before, calculation, max_increase)


def _policies(context: Context, name: str) -> list[ClusterObject]:
    context.grant.require_cluster(name)
    with context.database.reading(fresh=True) as connection:
        cluster = clusters.find(connection, name)
        policies = cluster_objects.policies(connection, cluster.id) if cluster else []
    allowed = context.grant.namespaces
    return [found for found in policies if allowed is None or found.key.namespace in (CLUSTER_WIDE, *allowed)]
