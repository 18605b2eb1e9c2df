"""Nodes, quotas, and the labels of namespaces and workloads, from their series."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from service.history.coverage import Interval
from service.kube.cluster_objects import NAMESPACE, NODE, RESOURCE_QUOTA
from service.kube.owners import CRON_RUN
from service.kube.times import format_time
from service.prometheus.assumptions import Assumption, Assumptions
from service.prometheus.events import History
from service.prometheus.pod_series import label_steps
from service.prometheus.reader import Key, SeriesReader, merged_samples
from service.prometheus.scrapes import Scrapes, Steps, states
from service.prometheus.spelling import Spelling, quantity_of

# The labels that name an object in its series, its own name last.
NAMED_BY = {
    NODE: ("node",),
    NAMESPACE: ("namespace",),
    RESOURCE_QUOTA: ("namespace", "resourcequota"),
    "Deployment": ("namespace", "deployment"),
    "StatefulSet": ("namespace", "statefulset"),
    "DaemonSet": ("namespace", "daemonset"),
    "CronJob": ("namespace", "cronjob"),
    "Job": ("namespace", "job_name"),
}
WITH_ONLY_LABELS = [kind for kind in NAMED_BY if kind not in (NODE, RESOURCE_QUOTA)]


class ObjectReader:
    def __init__(
        self, reader: SeriesReader, interval: Interval, scrapes: Scrapes, spelling: Spelling, assumptions: Assumptions
    ) -> None:
        self._reader, self._interval, self._scrapes = reader, interval, scrapes
        self._spelling, self._assumptions = spelling, assumptions

    def histories(self) -> Iterator[History]:
        for names in self._reader.maxima("kube_limitrange", ("namespace", "limitrange"), self._interval):
            self._assumptions.note(Assumption.LIMIT_RANGES, "/".join(names))
        yield from self._quotas()
        yield from self._nodes()
        for kind in WITH_ONLY_LABELS:
            labelled = self._labels(kind)
            created = self._created(kind) if labelled else {}
            for key, steps in labelled.items():
                if not (kind == "Job" and CRON_RUN.fullmatch(key[-1])):  # whose pods are its CronJob's
                    own = [(time, _object(kind, key, created, steps.at(time))) for time in steps.times]
                    yield History(_key(kind, key), [*own, (steps.last_sample, own[-1][1])], outlasts_series=True)

    def _quotas(self) -> Iterator[History]:
        quotas = self._steps("kube_resourcequota", RESOURCE_QUOTA, ("type", "resource"))
        created = self._created(RESOURCE_QUOTA) if quotas else {}
        for key, series in quotas.items():
            own = []
            for time, values in states(series, self._scrapes):
                status: dict[str, dict[str, Any]] = {"hard": {}, "used": {}}
                for (type_, resource), value in sorted(values.items()):
                    status.setdefault(type_, {})[resource] = quantity_of(resource, value)
                own.append((time, _object(RESOURCE_QUOTA, key, created) | {"status": status}))
            yield History(_key(RESOURCE_QUOTA, key), own)

    def _nodes(self) -> Iterator[History]:
        nodes, labelled = self._steps("kube_node_status_allocatable", NODE, ("resource",)), self._labels(NODE)
        self._assumptions.note_unless(nodes, Assumption.NO_NODES)
        self._assumptions.note_unless(labelled or not nodes, Assumption.NO_NODE_LABELS)
        created = self._created(NODE)
        for key, sizes in nodes.items():
            series: dict[Key, Steps[Any]] = {**sizes, **({(): labelled[key]} if key in labelled else {})}
            own = []
            for time, values in states(series, self._scrapes):
                names = {self._spelling.resource(each[0]): value for each, value in sorted(values.items()) if each}
                labels = labelled[key].at(time) if key in labelled else None
                if allocatable := {name: quantity_of(name, value) for name, value in names.items()}:
                    own.append((time, _object(NODE, key, created, labels) | {"status": {"allocatable": allocatable}}))
            yield History(_key(NODE, key), own)

    def _steps(self, metric: str, kind: str, by: Key) -> dict[Key, dict[Key, Steps[float]]]:
        names = NAMED_BY[kind]
        found: dict[Key, dict[Key, Steps[float]]] = defaultdict(dict)
        for key, series in self._reader.series_by(metric, (*names, *by), self._interval).items():
            if samples := merged_samples(series):
                found[key[: len(names)]][key[len(names) :]] = Steps.of(samples)
        return found

    def _labels(self, kind: str) -> dict[Key, Steps[dict[str, str]]]:
        """Leaves out objects that have none: their labels were not allowed, which is not to say that they had none."""
        by_object = self._reader.series_by(f"kube_{kind.lower()}_labels", NAMED_BY[kind], self._interval)
        labelled = {key: [s for s in series if self._spelling.labels(s.labels)] for key, series in by_object.items()}
        return {key: label_steps(series, self._spelling) for key, series in labelled.items() if series}

    def _created(self, kind: str) -> dict[Key, float]:
        return self._reader.minima(f"kube_{kind.lower()}_created", NAMED_BY[kind], self._interval)


def _key(kind: str, names: Key) -> str:
    return "/".join((kind, *names))


def _object(kind: str, names: Key, created: dict[Key, float], labels: dict[str, str] | None = None) -> dict[str, Any]:
    # With no uid it would be taken for a manifest.
    metadata: dict[str, Any] = dict(zip(("name", "namespace"), reversed(names), strict=False), uid="unknown")
    if created.get(names, 0) > 0:
        metadata["creationTimestamp"] = format_time(int(created[names]))
    return {"kind": kind, "metadata": metadata if labels is None else metadata | {"labels": labels}}
