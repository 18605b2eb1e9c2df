"""Calculations and diffs that draw on what a cluster has stored. They store nothing."""

from typing import Any

import msgspec

from service.auth.context import Context
from service.calculator import diff
from service.calculator.calculation import calculate
from service.db import cluster_objects, clusters, workloads
from service.db.filters import Filters
from service.inventory.workloads import current_pod
from service.kube.breakdown import Options
from service.kube.cluster_objects import CLUSTER_WIDE, ClusterObject
from service.kube.owners import Workload
from service.kube.resources import ResourceList
from service.parsing.documents import Batch
from service.parsing.manifests import Defaults


def calculate_for(
    context: Context, batch: Batch, options: Options, defaults: Defaults, cluster: str | None
) -> dict[str, Any]:
    return calculate(batch, options, defaults, _remembered(context, cluster) if cluster else ())


def diff_against_stored(
    context: Context,
    batch: Batch,
    options: Options,
    defaults: Defaults,
    cluster: str,
    max_increase: ResourceList | None,
) -> dict[str, Any]:
    """Each workload is compared with its latest manifest, or failing that with its live pods."""
    calculation = calculate_for(context, batch, options, defaults, cluster)
    wanted = diff.by_workload(calculation)
    filters = Filters((cluster,), tuple({w.namespace for w in wanted}), None, tuple({w.name for w in wanted}))
    with context.database.reading(fresh=True) as connection:
        found = {w.id: Workload(*w.path[1:]) for w in workloads.matching(connection, context.grant.narrow(filters))}
        current = workloads.current(connection, [id_ for id_, workload in found.items() if workload in wanted])
    before = {
        found[id_]: [msgspec.json.decode(now.declared_explanation) if now.declared_explanation else current_pod(now)]
        for id_, now in current.items()
        if now.declared_explanation or (now.observed and now.explanation)
    }
    return diff.diff(before, calculation, max_increase)


def _remembered(context: Context, name: str) -> list[ClusterObject]:
    context.grant.require_cluster(name)
    with context.database.reading(fresh=True) as connection:
        cluster = clusters.find(connection, name)
        policies = cluster_objects.policies(connection, cluster.id) if cluster else []
    allowed = context.grant.namespaces
    return [found for found in policies if allowed is None or found.namespace in (CLUSTER_WIDE, *allowed)]
