"""Filling a database with history.

Sending millions of pods as JSON would take most of an hour, so each template is decoded once and its pods are copies.
From there on this is the ordinary write transaction. Each pod is seen twice: when it starts and when it is deleted.
"""

from collections import defaultdict
from random import Random

import msgspec
from msgspec.structs import replace

from benchmarks.fleet import Lifetime
from benchmarks.pods import Template, new_uid, node_name, running_pod, suffix
from service.calculator.calculator import Calculator
from service.db import clusters
from service.db.database import Database
from service.history.holds import DAY
from service.ingest import known_pods
from service.ingest.compute import add_records
from service.ingest.records import ObservedPod, PendingWrites
from service.ingest.write import write
from service.kube.breakdown import BreakdownOptions
from service.kube.lifecycle import Lifecycle, Start
from service.kube.times import format_time
from service.parsing.contents import DocumentErrors
from service.parsing.documents import ParsedBody
from service.parsing.manifests import Defaults


class Loader:
    def __init__(self, database: Database, cluster: str) -> None:
        self._database, self._cluster, self._random = database, cluster, Random(cluster)
        self._models: dict[str, tuple[Template, ObservedPod]] = {}
        self._due: dict[int, list[ObservedPod]] = defaultdict(list)
        self.pods = 0

    def load_day(self, midnight: int, lifetimes: list[Lifetime]) -> None:
        """`midnight` ends the day."""
        for lifetime in lifetimes:
            for sighting in self._sightings(lifetime):
                self._due[sighting.time // DAY].append(sighting)
        self.pods += len(lifetimes)
        observed = sorted(self._due.pop(midnight // DAY - 1, []), key=lambda entry: entry.time)
        with self._database.writing() as connection:
            cluster = clusters.lock_or_create(connection, self._cluster)
            known = known_pods.find(connection, cluster.id, [e.uid for e in observed if e.deleted])
            write(connection, cluster, PendingWrites(observed, heartbeats=[midnight]), known)

    def _sightings(self, lifetime: Lifetime) -> tuple[ObservedPod, ObservedPod]:
        template, start, end = lifetime
        random, owner, version = self._random, template.owner_name(start), start - 1_500_000_000
        # The same per-pod values that `templates.split` would make, so that the rows have their real size.
        per_pod_values = f'-{suffix(random)}"\n"{version}"\n"{format_time(start)}"'
        if template.kind == "CronJob":
            per_pod_values += f'\n\n"{new_uid(random)}"\n"{owner}'
        started = replace(
            self._model(template, start),
            time=start,
            name=f"{owner}-{suffix(random)}",
            uid=new_uid(random),
            version=version,
            node=node_name(random),
            per_pod_values=per_pod_values,
            lifecycle=Lifecycle(start, Start(0, start), start, False, None, None),
        )
        return started, replace(started, time=end, version=version + 1, deleted=True)

    def _model(self, template: Template, start: int) -> ObservedPod:
        if template.name not in self._models or self._models[template.name][0] != template:
            body = msgspec.json.encode(running_pod(template, start, self._random))
            (document,), writes = ParsedBody().read(body).documents, PendingWrites()
            add_records(writes, [(document, start)], Calculator(BreakdownOptions(), ()), Defaults(), DocumentErrors())
            self._models[template.name] = template, writes.observed[0]
        return self._models[template.name][1]
