"""Pods as an API server gives them: 5 to 8 KB each, much of it managedFields."""

import uuid
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from service.kube.times import format_time

Json = dict[str, Any]

LASTING_NODES = 300
SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"


@dataclass(frozen=True, slots=True)
class Template:
    namespace: str
    kind: str  # Deployment, CronJob, or Job for one-off Jobs that each get a name of their own
    name: str
    team: str
    release: int
    millicores: int
    mebibytes: int
    meshed: bool
    own_label: bool = False
    network_annotations: bool = False

    @property
    def reserved_millicores(self) -> int:
        return self.millicores + 100 * self.meshed

    def owner_name(self, start: int) -> str:
        ending = {"Deployment": f"d{self.release:09x}", "CronJob": start // 60, "Job": f"x{start:x}"}
        return f"{self.name}-{ending[self.kind]}"


class OwnValues(NamedTuple):
    """What differs between the pods of one template. The name, which begins with the owner's, comes before it."""

    name: str
    uid: str
    owner: str
    owner_uid: str
    version: str
    created: str
    token_volume: str
    node: str
    address: str
    sandbox: str
    run: str

    @classmethod
    def new(cls, template: Template, start: int, random: Random, node: str | None = None) -> "OwnValues":
        owner = template.owner_name(start)
        return cls(
            name=f"{owner}-{suffix(random)}",
            uid=new_uid(random),
            owner=owner,
            owner_uid=new_uid(Random(owner) if template.kind == "Deployment" else random),
            version=str(start - 1_500_000_000),
            created=format_time(start),
            token_volume=f"kube-api-access-{suffix(random)}",
            node=node or node_name(random.randrange(LASTING_NODES)),
            address=f"10.{random.randrange(256)}.{random.randrange(256)}.{random.randrange(256)}",
            sandbox=f"{random.getrandbits(256):064x}",
            run=f"run-{random.getrandbits(48):012x}",
        )


def suffix(random: Random) -> str:
    return "".join(random.choices(SUFFIX_LETTERS, k=5))


def new_uid(random: Random) -> str:
    return str(uuid.UUID(int=random.getrandbits(128), version=4))


def node_name(number: int) -> str:
    return f"ip-10-{number // 256}-{number % 256}-17.eu-west-1.compute.internal"


def running_pod(template: Template, start: int, random: Random, own: OwnValues | None = None) -> Json:
    own = own or OwnValues.new(template, start, random)
    stamp, owner, token, is_job = own.created, own.owner, own.token_volume, template.kind != "Deployment"
    labels = {"app": template.name, "team": template.team}
    labels |= {"job-name": owner, "controller-uid": own.owner_uid} if is_job else {"pod-template-hash": owner[-10:]}
    if template.own_label:
        labels["run"] = own.run
    annotations = {"prometheus.io/scrape": "true"}
    if template.network_annotations:
        annotations |= {f"cni.projectcalico.org/{key}": f"{own.address}/32" for key in ("podIP", "podIPs")}
        annotations["cni.projectcalico.org/containerID"] = own.sandbox
    app = _container("app", f"{template.name}:1.{template.release}", template.millicores, template.mebibytes, token)
    app["env"] = [{"name": f"SETTING_{n}", "value": f"{template.name}-{n}"} for n in range(6)]
    app["readinessProbe"] = {"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
    init = [_container("proxy", "proxy:1.24", 100, 128, token) | {"restartPolicy": "Always"}] if template.meshed else []
    sources = [{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}, {"configMap": {"name": "ca.crt"}}]
    spec = {
        "volumes": [{"name": token, "projected": {"sources": sources, "defaultMode": 420}}],
        "initContainers": init,
        "containers": [app],
        "restartPolicy": "Never" if is_job else "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": template.name,
        "nodeName": own.node,
        "schedulerName": "default-scheduler",
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("not-ready", "unreachable")
        ],
    }
    status = {
        "phase": "Running",
        "conditions": [
            {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": stamp}
            for kind in ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
        ],
        "podIP": own.address,
        "startTime": stamp,
        "initContainerStatuses": [_status(container, stamp, random) for container in init],
        "containerStatuses": [_status(app, stamp, random)],
        "qosClass": "Burstable",
    }
    reference = {"kind": "Job" if is_job else "ReplicaSet", "name": owner, "uid": own.owner_uid, "controller": True}
    metadata = {
        "name": own.name,
        "generateName": f"{owner}-",
        "namespace": template.namespace,
        "uid": own.uid,
        "resourceVersion": own.version,
        "creationTimestamp": stamp,
        "labels": labels,
        "annotations": annotations,
        "ownerReferences": [reference],
        "managedFields": [
            {
                "manager": manager,
                "operation": "Update",
                "time": stamp,
                "fieldsType": "FieldsV1",
                "fieldsV1": _fields(owned),
            }
            for manager, owned in (("kube-controller-manager", {"spec": spec}), ("kubelet", {"status": status}))
        ],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def _container(name: str, image: str, millicores: int, mebibytes: int, token: str) -> Json:
    memory = {"memory": f"{mebibytes}Mi"}
    return {
        "name": name,
        "image": f"registry.example/{image}",
        "resources": {
            "requests": {"cpu": f"{millicores}m", **memory},
            "limits": {"cpu": f"{2 * millicores}m", **memory},
        },
        "volumeMounts": [
            {"name": token, "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
        ],
        "terminationMessagePath": "/dev/termination-log",
        "imagePullPolicy": "IfNotPresent",
    }


def _status(container: Json, stamp: str, random: Random) -> Json:
    return {
        "name": container["name"],
        "state": {"running": {"startedAt": stamp}},
        "ready": True,
        "started": True,
        "restartCount": 0,
        "image": container["image"],
        "containerID": f"containerd://{random.getrandbits(256):064x}",
        "allocatedResources": container["resources"]["requests"],
        "resources": container["resources"],
    }


def _fields(value: Any) -> Json:
    if isinstance(value, dict):
        return {f"f:{key}": _fields(inner) for key, inner in value.items()}
    keyed = [each for each in value if "name" in each or "type" in each] if isinstance(value, list) else []
    return {f'k:{{"name":"{each.get("name") or each["type"]}"}}': _fields(each) for each in keyed}
