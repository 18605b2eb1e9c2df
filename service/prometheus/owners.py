"""Gives an imported pod the labels by which its workload is named, as it would have them in the cluster."""

import re

from service.history.coverage import Interval
from service.kube.owners import CRON_RUN, HASH_LABELS
from service.prometheus.assumptions import Assumption, Assumptions
from service.prometheus.pod_series import PodSeries
from service.prometheus.reader import Key, SeriesReader

LABEL_OF_KIND = {kind: label for label, kind in HASH_LABELS.items()}
TEMPLATE_HASH = re.compile(r".+-[bcdfghjklmnpqrstvwxz2456789]{6,10}")  # Kubernetes leaves out vowels, 0, 1 and 3


class Owners:
    """The owners of ReplicaSets, ReplicationControllers and Jobs."""

    def __init__(self, reader: SeriesReader, interval: Interval, assumptions: Assumptions) -> None:
        self._assumptions = assumptions
        self._owners: dict[Key, Key] = {}
        for kind, label in (
            ("ReplicaSet", "replicaset"),
            ("ReplicationController", "replicationcontroller"),
            ("Job", "job_name"),
        ):
            by = "namespace", label, "owner_kind", "owner_name"
            # In order, so that having had an owner wins over having had none.
            for namespace, name, *owner in sorted(reader.maxima(f"kube_{kind.lower()}_owner", by, interval)):
                self._owners[namespace, kind, name] = tuple(owner)

    def naming_labels(self, pod: PodSeries) -> dict[str, str]:
        kind, name = pod.owner or ("", "")
        owner_kind, owner = self._owners.get((pod.namespace, kind, name), (None, ""))
        if kind == "ReplicaSet" and owner_kind is None and TEMPLATE_HASH.fullmatch(name):
            self._assumptions.note(Assumption.OWNER_BY_NAME, f"{pod.namespace}/{name}")
            owner_kind, owner = "Deployment", name.rpartition("-")[0]
        if kind == "ReplicaSet" and owner_kind in LABEL_OF_KIND and name.startswith(f"{owner}-"):
            return {LABEL_OF_KIND[owner_kind]: name.removeprefix(f"{owner}-")}
        if kind == "ReplicationController" and owner_kind == "DeploymentConfig":
            return {"deploymentconfig": owner}
        if kind == "Job" and owner_kind == "CronJob" and not CRON_RUN.fullmatch(name):
            self._assumptions.note(Assumption.JOB_BY_HAND, f"{pod.namespace}/{name}")
        return {}
