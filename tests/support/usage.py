"""Usage as a sender posts it, with nothing of Prometheus."""

import math

from tests.support.objects import T0, at, container, event, pod, sidecar

MIB = 2**20


def _histogram(amount, minutes):
    bucket = round(math.log(max(1, amount), 1.08))
    return {"peak": amount, "counts": {bucket: minutes}} if minutes else {}


def _resource(at_first, later, starting):
    used = 60 * (at_first * starting + later * (60 - starting))
    histograms = {"starting": _histogram(at_first, starting), "steady": _histogram(later, 60 - starting)}
    return {"seconds": 3600, "used": used, **histograms}


def used(pod="web-0", container="app", millicores=100, mib=100, to_start=None, namespace="default", **more):
    """Gives a function from an hour to its entry. With `to_start`, each hour begins with 5 minutes of that."""
    return lambda hour: {
        "namespace": namespace,
        "pod": pod,
        "container": container,
        "start": T0 + hour * 3600,
        "end": T0 + hour * 3600 + 3600,
        "cpu": _resource(to_start or 0, millicores, 5 if to_start else 0),
        "memory": _resource(0, mib * MIB, 0),
        **more,
    }


def batch(hours, *containers):
    return {
        "hours": [
            {
                "start": T0 + hour * 3600,
                "end": T0 + hour * 3600 + 3600,
                "containers": [each(hour) for each in containers],
            }
            for hour in hours
        ]
    }


def send_usage(api, hours, *containers, cluster="default", **query):
    return api.post(f"/v1/clusters/{cluster}/usage", batch(hours, *containers), **query)


def store_measured_fleet(server):
    """A day at 1 a core-hour. Web has 2 pods that ask for too much, db asks for too little, and cache has no usage."""
    web = {"initContainers": [sidecar("proxy", "500m")], "containers": [container(cpu="2", requests={"memory": "1Gi"})]}
    pods = pod(spec=web), pod("web-1", spec=web), pod("db-0", owner="db"), pod("cache-0", owner="cache")
    server.ok(f"/v1/ingest?observed_at={at(0)}", list(pods))
    server.ok("/v1/ingest", [event("BOOKMARK", {}, at(quarter / 4)) for quarter in range(24 * 4 + 1)])
    assert server.request("/v1/prices", {"rules": [{"prices": {"cpu": 1, "memory": 0}}]}, "PUT")[0] == 200
    usage = [used("db-0", millicores=1500)]
    for name in ("web-0", "web-1"):
        usage += used(name, millicores=200, to_start=1400), used(name, "proxy", millicores=100)
    server.ok("/v1/clusters/default/usage", batch(range(24), *usage))
