"""A fleet of 25 teams and 112 workloads whose figures can be worked out by hand.

It is watched for two days, then not for twelve hours, and then for twelve more. A core costs 1 an hour, as does a GiB,
and a GPU 50. The second day is the one that tests look at.
"""

from tests.support.objects import at, container, event, namespace, node, pod, resource_quota, sidecar

GPU = "nvidia.com/gpu"
DAY = "from=2025-06-03&through=2025-06-03"
PRICES = {"currency": "EUR", "rules": [{"prices": {"cpu": 1, "memory": 1, GPU: 50}}]}
SMALL_TEAMS = [f"t{number:02}" for number in range(1, 22)]  # each has five workloads of as many cores as its number
TEAMS = [*SMALL_TEAMS, "sessions", "vision", "shop", "=1+1"]


def events():
    nodes = [
        node("big", "1500", "64Gi", {"pool": "general"}),
        node("spare", "100", "64Gi", {"pool": "general"}),
        node("special", "10", "800Gi", {"pool": "special"}, **{GPU: "8"}),
    ]
    places = [namespace(team, team=team) for team in TEAMS[:-1]]
    quota = resource_quota({"requests.cpu": "10"}, {"requests.cpu": "9"}, namespace="shop")
    heard = (*range(48 * 4 + 1), *range(60 * 4, 72 * 4 + 1))
    return [
        *(event("ADDED", each, at(0)) for each in (*nodes, *places, quota)),
        *(event("MODIFIED", each, at(72)) for each in _lasting_pods()),
        *(event("MODIFIED", each, at(48)) for each in _ended_pods()),
        *({"type": "BOOKMARK", "observed_at": at(quarter / 4)} for quarter in heard),
    ]


def _sized(name, place, requests, **more):
    spec = {"containers": [container(requests=requests, limits=requests)]}
    return pod(name, owner=name.partition("-")[0], namespace=place, node="special", spec=spec, **more)


def _lasting_pods():
    for team in SMALL_TEAMS:
        for number in range(5):
            name = f"{team}{'abcde'[number]}"
            yield pod(f"{name}-0", str(int(team[1:])), owner=name, namespace=team, node="big")
    yield _sized("cache-1", "sessions", {"cpu": "250m", "memory": "400Gi"}, start=at(24))
    yield _sized("detector-1", "vision", {"cpu": "250m", GPU: "4"}, start=at(24))
    meshed = {"initContainers": [container("migrate", "3"), sidecar(cpu="500m")]}
    yield pod("checkout-0", "1", owner="checkout", namespace="shop", node="big", spec=meshed)
    slow_start = {"podledger/startup-requests": '{"app": {"cpu": "5"}}'}
    yield pod("billing-0", "1", owner="billing", namespace="shop", node="big", annotations=slow_start)
    yield pod("kube-dns-0", "2", owner="dns", namespace="kube-system", node="big")


def _ended_pods():
    yield _sized("cache-0", "sessions", {"cpu": "250m", "memory": "200Gi"}, end=at(24))
    yield _sized("detector-0", "vision", {"cpu": "250m", GPU: "1"}, end=at(24))
    yield pod("legacy-0", "2", owner="legacy", namespace="shop", node="big", end=at(36), labels={"team": "=1+1"})
    for hour in range(48):
        times = {"start": at(hour), "end": at(hour, 5)}
        yield pod(f"ping-{hour}", "720m", owner="ping", kind="CronJob", namespace="shop", node="big", **times)
