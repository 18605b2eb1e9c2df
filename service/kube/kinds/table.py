"""The kinds whose pods are counted, by API group. A new one is a row in KINDS, and a case in the tests."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from service.kube import replicas
from service.kube.fields import Fields
from service.kube.kinds import operated, pod_sets, ray, spark
from service.kube.kinds.pod_sets import Finder, PodSet, each_of, template_at, training_job
from service.kube.owners import WorkloadName
from service.kube.replicas import Scale, at_once

KUBERNETES = ""  # stands for all of its own groups
SUSPENDED = ("spec.suspend", "spec.runPolicy.suspend")
STATES = ("status.state.phase", "status.applicationState.state", "status.jobDeploymentStatus")
ENDED = ("complete", "completed", "succeeded", "failed", "aborted", "terminated")


class Kind(NamedTuple):
    group: str
    name: str
    find: Finder
    finishes: bool = False  # its pods run to an end, so its manifest does not say for how long
    # The workloads that its pods will belong to, if not itself. None of them if their names cannot be foreseen.
    runs_as: Callable[[Fields, str], list[WorkloadName]] | None = None
    adds: str | None = None  # what its operator adds that the object does not show

    def pod_sets(self, whole: Fields) -> Iterator[PodSet]:
        is_stopped = any(whole.get(path) is True for path in SUSPENDED) or (self.finishes and _has_ended(whole))
        return (each._replace(scale=Scale(0)) if is_stopped else each for each in self.find(whole))


def _has_ended(whole: Fields) -> bool:
    conditions = (each for _, each in Fields(whole.value, "", []).elements("status.conditions"))
    states = *map(whole.get, STATES), *(each.get("type") for each in conditions if each.get("status") in ("True", True))
    return any(str(state).lower() in ENDED for state in states)


_REPLICATED = template_at("spec.template", replicas.replicated)
_CRON_JOB = template_at("spec.jobTemplate.spec.template", pod_sets.job, "spec.jobTemplate")
_VOLCANO_TASK = template_at("template", lambda task: at_once(task.count_or("replicas", 0)), "")
_JOB_SET = each_of("spec.replicatedJobs", template_at("template.spec.template", pod_sets.replicated_job, ""))
_KUBEFLOW, _MONITORING, _SPARK, _CNPG = (
    "kubeflow.org",
    "monitoring.coreos.com",
    "sparkoperator.k8s.io",
    "postgresql.cnpg.io",
)
_RELOADER = "a config-reloader container, sized by the operator's flags: 10m and 50Mi by default"
_RAY_INIT = "an init container to each worker"

KINDS = (
    Kind(KUBERNETES, "Deployment", template_at("spec.template", replicas.deployment)),
    Kind(KUBERNETES, "ReplicaSet", _REPLICATED),
    Kind(KUBERNETES, "ReplicationController", _REPLICATED),
    Kind(KUBERNETES, "StatefulSet", _REPLICATED),
    Kind(KUBERNETES, "DaemonSet", template_at("spec.template", replicas.daemon_set, "")),
    Kind(KUBERNETES, "Job", template_at("spec.template", pod_sets.job, ""), finishes=True),
    Kind(KUBERNETES, "CronJob", _CRON_JOB, finishes=True),
    Kind(KUBERNETES, "PodTemplate", template_at("template", lambda _: Scale(0))),
    Kind("argoproj.io", "Rollout", template_at("spec.template", replicas.argo_rollout)),
    Kind("apps.openshift.io", "DeploymentConfig", template_at("spec.template", replicas.deployment_config)),
    Kind(
        "serving.knative.dev", "Service", template_at("spec.template", pod_sets.knative_service), adds="a queue-proxy"
    ),
    Kind("keda.sh", "ScaledJob", template_at("spec.jobTargetRef.template", pod_sets.scaled_job), finishes=True),
    Kind("batch.volcano.sh", "Job", each_of("spec.tasks", _VOLCANO_TASK), finishes=True),
    Kind("batch.volcano.sh", "CronJob", each_of("spec.jobTemplate.spec.tasks", _VOLCANO_TASK), finishes=True),
    Kind("jobset.x-k8s.io", "JobSet", _JOB_SET, finishes=True),
    Kind(_KUBEFLOW, "PyTorchJob", training_job("pytorchReplicaSpecs"), True, adds="an init container to each worker"),
    Kind(_KUBEFLOW, "TFJob", training_job("tfReplicaSpecs"), finishes=True),
    Kind(_KUBEFLOW, "MPIJob", training_job("mpiReplicaSpecs"), True, adds="in v1, an init container to the launcher"),
    Kind(_KUBEFLOW, "XGBoostJob", training_job("xgbReplicaSpecs"), finishes=True),
    Kind(_KUBEFLOW, "PaddleJob", training_job("paddleReplicaSpecs"), finishes=True),
    Kind(_KUBEFLOW, "JAXJob", training_job("jaxReplicaSpecs"), finishes=True),
    Kind(_KUBEFLOW, "MXJob", training_job("mxReplicaSpecs"), finishes=True),
    Kind("ray.io", "RayCluster", ray.cluster, adds=_RAY_INIT),
    Kind("ray.io", "RayJob", ray.job, True, adds=_RAY_INIT),
    Kind("ray.io", "RayService", ray.service, runs_as=lambda *_: [], adds=_RAY_INIT),
    Kind(_SPARK, "SparkApplication", spark.application_at("spec"), finishes=True),
    Kind(_SPARK, "ScheduledSparkApplication", spark.application_at("spec.template"), finishes=True),
    *(
        Kind(_MONITORING, name, find, runs_as=operated.stateful_sets(prefix), adds=_RELOADER)
        for name, prefix, find in (
            ("Prometheus", "prometheus", operated.monitoring("prometheus")),
            ("PrometheusAgent", "prom-agent", operated.monitoring("prometheus")),
            ("Alertmanager", "alertmanager", operated.monitoring("alertmanager", {"memory": "200Mi"})),
            ("ThanosRuler", "thanos-ruler", operated.monitoring("thanos-ruler", {"memory": "200Mi"})),
        )
    ),
    Kind(
        _CNPG, "Cluster", operated.postgres_cluster, adds="a Job that sets each instance up, and any plugin's sidecar"
    ),
    Kind(_CNPG, "Pooler", operated.postgres_pooler, runs_as=lambda _, name: [WorkloadName("Deployment", name)]),
)

BY_GROUP = {(kind.group, kind.name): kind for kind in KINDS}
BUILT_IN = {kind.name: kind for kind in KINDS if kind.group == KUBERNETES}
# For an object with a pod template where a Deployment has it. A copy of a known kind, such as Kruise's, follows that.
BY_NAME = {kind.name: kind for kind in KINDS if kind.name in ("Rollout", "DeploymentConfig")} | {
    name: kind for name, kind in BUILT_IN.items() if name not in ("CronJob", "PodTemplate")
}
ANY_OTHER = Kind("", "", _REPLICATED)
