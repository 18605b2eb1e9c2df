"""Pod templates and workloads that the demo's clusters share."""

from service.demo.model import FROM_THE_START, DaemonSet, Deployment, Json, Template, Workload

GPU = "nvidia.com/gpu"


def system_workloads() -> list[Workload]:
    no_limits = {"name": "agent", "image": "agent:1", "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}}}
    return [
        Deployment("kube-system", "coredns", always(running(container("coredns", "250m", "170Mi"))), replicas=2),
        DaemonSet("kube-system", "log-agent", always(running(no_limits))),
    ]


def container(name: str, cpu: str, memory: str, **limits: str) -> Json:
    resources = {"requests": {"cpu": cpu, "memory": memory, **limits}, "limits": {"memory": memory, **limits}}
    return {"name": name, "image": f"{name}:1", "resources": resources}


def running(container: Json) -> Template:
    return Template({"containers": [container]})


def app(cpu: str, memory: str) -> Template:
    return running(container("app", cpu, memory))


def always(template: Template) -> dict[int, Template]:
    return {FROM_THE_START: template}
