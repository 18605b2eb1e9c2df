"""The demo's many small teams, and a few whose cost is not in their CPU."""

from collections.abc import Iterator
from random import Random

from service.demo.model import FROM_THE_START, Cluster, Deployment, Namespace, NodePool, StatefulSet, Workload
from service.demo.period import Period
from service.demo.templates import GPU, always, app, container, running, system_workloads

SMALL_TEAMS = (
    *("accounts", "catalog", "comms", "compliance", "content", "growth", "identity", "inventory"),
    *("logistics", "mobile", "partners", "pricing", "reviews", "support"),
)
SERVICES = ("api", "worker", "frontend", "events", "sync", "admin")
SIZES = (("100m", "256Mi"), ("250m", "512Mi"), ("500m", "1Gi"), ("750m", "1Gi"), ("1", "2Gi"))


def teams_cluster(period: Period) -> Cluster:
    pools = [
        NodePool("general", {"cpu": "31700m", "memory": "120Gi"}, min_nodes=2),
        NodePool("memory", {"cpu": "31700m", "memory": "480Gi"}, min_nodes=1),
        NodePool("gpu", {"cpu": "31700m", "memory": "120Gi", GPU: "8"}, min_nodes=1),
    ]
    teams = {name: name for name in (*SMALL_TEAMS, "sessions", "vision")} | {"kube-system": "platform"}
    cache = {FROM_THE_START: app("250m", "200Gi"), period.days_ago(3.2): app("250m", "400Gi")}
    detector = {
        since: running(container("app", "500m", "8Gi", **{GPU: gpus}))
        for since, gpus in ((FROM_THE_START, "1"), (period.days_ago(2.6), "4"))
    }
    workloads = [
        *_services(period),
        StatefulSet("sessions", "cache", cache, "memory", replicas=1),
        Deployment("vision", "detector", detector, "gpu", replicas=1, new_images=0),
        *system_workloads(),
    ]
    return Cluster(
        "demo-apps", pools, [Namespace(name, {FROM_THE_START: team}) for name, team in teams.items()], workloads
    )


def _services(period: Period) -> Iterator[Workload]:
    random = Random(0)
    for team in SMALL_TEAMS:
        for service in SERVICES:
            templates = always(app(*random.choice(SIZES)))
            if random.random() < 0.15:
                templates[period.days_ago(random.uniform(1, 12))] = app(*random.choice(SIZES))
            replicas, by_day = random.randint(1, 3), int(service == "api" and random.random() < 0.4)
            yield Deployment(team, f"{team}-{service}", templates, replicas=replicas, by_day=by_day, new_images=1)
