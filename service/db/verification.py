"""`podledger verify`."""

from collections.abc import Iterator

from service.db import clusters, verify, workloads
from service.db.database import Database
from service.db.filters import Filters
from service.db.peak_series import Scope, owner_of
from service.errors import NotFoundError


def differences(database: Database, only_cluster: str | None, *, repair: bool) -> Iterator[str]:
    """Checking takes no lock. Repairing makes writes to that cluster wait."""
    with database.reading(fresh=True) as connection:
        chosen = clusters.matching(connection, Filters(clusters=(only_cluster,) if only_cluster else None))
    if only_cluster and not chosen:
        raise NotFoundError(f"no cluster is called {only_cluster}")
    for cluster in chosen:
        with database.reading(fresh=True, timed=False) as connection:
            rollups = verify.wrong_rollups(connection, cluster.id)
            tracks = verify.wrong_tracks(connection, cluster.id)
            names = {
                **{
                    (Scope.WORKLOAD, w.id): "/".join(w.path)
                    for w in workloads.matching(connection, Filters((cluster.name,)))
                },
                **{
                    (Scope.NAMESPACE, id_): f"{cluster.name}/{name}"
                    for (_, name), id_ in workloads.namespace_ids(connection, [cluster.id]).items()
                },
            }
        for workload_id, count in rollups.items():
            yield f"{names.get((Scope.WORKLOAD, workload_id), cluster.name)}: {count} rollup rows differ from the holds"
        for scope, owner, _ in map(owner_of, tracks):
            yield f"{names.get((scope, owner), cluster.name)}: the {scope.name.lower()}'s peaks differ from the holds"
        if repair and (rollups or tracks):
            with database.writing() as connection:
                if clusters.lock(connection, cluster.name):
                    verify.repair_rollups(connection, cluster.id, rollups.keys())
                    for track in tracks:
                        verify.repair_track(connection, cluster.id, track)
