"""Calculations and diffs that draw on what a cluster has stored. They store nothing."""

from service.auth.context import Context
from service.calculator.baseline import Baseline
from service.calculator.body import CalculatedBody, calculate_body
from service.db import cluster_objects, clusters
from service.db.filters import Filters
from service.inventory.baselines import stored_baseline
from service.kube.breakdown import BreakdownOptions
from service.kube.cluster_objects import CLUSTER_WIDE, ClusterObject
from service.parsing.documents import ParsedBody
from service.parsing.manifests import Defaults


def body_for(
    context: Context, parsed: ParsedBody, options: BreakdownOptions, defaults: Defaults, cluster: str | None
) -> CalculatedBody:
    """Calculates the body under the cluster's LimitRanges and RuntimeClasses, if a cluster is named."""
    return calculate_body(parsed, options, defaults, _policies(context, cluster) if cluster else ())


def baseline_for(context: Context, body: CalculatedBody, cluster: str) -> Baseline:
    with context.database.reading(fresh=True) as connection:
        return stored_baseline(connection, context.grant.narrow(Filters((cluster,))), body)


def _policies(context: Context, name: str) -> list[ClusterObject]:
    context.grant.require_cluster(name)
    with context.database.reading(fresh=True) as connection:
        cluster = clusters.find(connection, name)
        policies = cluster_objects.policies(connection, cluster.id) if cluster else []
    allowed = context.grant.namespaces
    return [found for found in policies if allowed is None or found.key.namespace in (CLUSTER_WIDE, *allowed)]
