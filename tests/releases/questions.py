"""What the recorder asks a release, once its history is stored. Every window is fixed and in the past."""

from tests.releases import history
from tests.releases.exchanges import get, post, request
from tests.releases.history import day, declared, ingest, uids
from tests.support.objects import ROOT, container, event, manifest, workload

WHOLE = {"start": "2025-02-27", "to": "2025-04-15"}
PRICES = "cpu=0.031,memory=0.004,nvidia.com/gpu=2.5"
GROUPINGS = ("cluster", "namespace", "workload", "kind", "node", "label:team", "cluster,namespace", "node,label:tier")
FILTERS = (
    {"cluster": "staging"},
    {"cluster": "prod", "namespace": "shop"},
    {"namespace": "ops,ci"},
    {"kind": "Job,Deployment"},
    {"workload": "db,cache"},
    {"q": "OP/WE"},
    {"selector": "team=platform"},
    {"selector": "team notin (data,platform),!tier"},
    {"namespace": "nowhere"},
)
SHOP = "/v1/workloads/prod/shop"
WEB = f"{SHOP}/Deployment/web"


def in_both_formats(path, **query):
    return get(path, **query), get(path, format="csv", **query)


def _pages(caller, path, **query):
    """Each page of a listing, by the cursors that the release gives."""
    cursor = {}
    while True:
        yield from in_both_formats(path, **query, **cursor)
        if not (following := caller.ok(get(path, **query, **cursor))["next"]):
            return
        cursor = {"cursor": following}


def _listings(caller):
    yield from _pages(caller, "/v1/pods", limit=60)
    yield from _pages(caller, "/v1/pods", sort="-id", namespace="shop", limit=7)
    yield from _pages(caller, "/v1/workloads", limit=8)
    yield from _pages(caller, f"{SHOP}/Deployment/api/revisions", limit=2)
    yield from _pages(caller, "/v1/clusters", limit=1)
    yield from _pages(caller, "/v1/nodes/prod", limit=1)
    for filters in FILTERS:
        yield get("/v1/pods", format="csv", sort="id", **filters)
        yield get("/v1/workloads", format="csv", **filters)
    for item in caller.ok(get("/v1/pods", namespace="shop,ops"))["items"]:
        yield get(f"/v1/pods/{item['id']}")


def _workloads(caller):
    for item in caller.ok(get("/v1/workloads"))["items"]:
        path = "/v1/workloads/{cluster}/{namespace}/{kind}/{name}".format(**item)
        yield from (get(path), get(f"{path}/revisions"), get(f"{path}/report", step="week", **WHOLE))
    yield get(WEB, format="csv")
    yield get(f"{WEB}/revisions", format="csv")
    yield from in_both_formats(f"{WEB}/report", prices=PRICES, **WHOLE)
    yield get(f"{WEB}/report", step="hour", start=day(11, 22), to=day(12, 2))
    yield get(f"{WEB}/report", step="month", tz="America/New_York", peaks="false", **WHOLE)
    yield get(f"{SHOP}/StatefulSet/cache/report", selector="team=platform", step="day", window="4d", to=day(24))
    yield get("/v1/workloads/prod/data/CronJob/tick/report", start=day(3, 0, 10), to=day(3, 6, 20))


def _clusters():
    for cluster, nodes in (("prod", ("node-1", "node-2")), ("staging", ("small-1",))):
        yield from (get(f"/v1/clusters/{cluster}"), get(f"/v1/nodes/{cluster}"))
        for node in nodes:
            yield from in_both_formats(f"/v1/nodes/{cluster}/{node}")
            for moment in (day(0), day(6, 0, 44), day(11, 23, 30), day(29), day(99)):
                yield get(f"/v1/nodes/{cluster}/{node}", at=moment)


def _reports():
    for group_by in GROUPINGS:
        yield from in_both_formats("/v1/reports", group_by=group_by, **WHOLE)
        yield get("/v1/reports", group_by=group_by, step="month", tz="Europe/Berlin", prices=PRICES, **WHOLE)
        yield get("/v1/reports", group_by=group_by, start=day(4, 7, 13), to=day(38, 19, 1))
        yield from in_both_formats("/v1/reports/changes", group_by=group_by, start=day(20), to=day(40))
    for zone in ("UTC", "Europe/Berlin", "America/New_York", "Asia/Kathmandu"):
        yield get("/v1/reports", group_by="cluster", step="day", tz=zone, format="csv", **WHOLE)
        yield get("/v1/reports", group_by="namespace", step="week", tz=zone, **WHOLE)
        yield get("/v1/reports", group_by="cluster", step="hour", tz=zone, start=day(28, 22), to=day(29, 4))
    for filters in FILTERS:
        yield get("/v1/reports", **filters, **WHOLE)
        yield get("/v1/reports/changes", start=day(15), to=day(30), **filters)
    for sort in ("name", "-namespace", "pod_hours", "-pods_peak", "-cpu.request_peak", "memory.limit_avg", "-cost"):
        yield get("/v1/reports", sort=sort, limit=4, prices=PRICES, **WHOLE)
    for sort in ("name", "-cpu.magnitude", "cpu.gone", "-memory.new"):
        yield get("/v1/reports/changes", sort=sort, limit=3, prices=PRICES, window="2w", to=day(28))
    yield get("/v1/reports", group_by="label:team", sort="-label:team", format="csv", prices=PRICES, **WHOLE)
    yield get("/v1/reports", sort="-nvidia.com/gpu.request_hours", limit=2, step="week", **WHOLE)
    yield get("/v1/reports", peaks="false", window="90m", to=day(12, 1))
    yield get("/v1/reports", group_by="cluster", start=history.FIRST_DAY, to=(history.FIRST_DAY + 86400) * 1000)
    yield get("/v1/reports", group_by="cluster", to=day(33))
    yield get("/v1/reports/changes", start="2025-04-01", to="2025-05-01", tz="Europe/Berlin", group_by="namespace")
    for window in ("today", "yesterday", "month", "lastmonth"):
        yield get("/v1/reports", window=window, keep_body=False)


def _calculations():
    worked = (ROOT / "examples" / "worked.yaml").read_text()
    defaulted = workload(name="fresh", cpu=None, replicas=2, pod={"runtimeClassName": "kata"})
    quota = {"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": {"requests.cpu": "10"}}}
    limit = {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}
    yield post("/v1/calculate", worked)
    yield post("/v1/calculate", worked, kubernetes="1.27", overhead="false")
    yield post("/v1/calculate", [*history.PAGES[0], history.SANDBOX, history.TRAIN, {"kind": "Service"}], status=0)
    yield post("/v1/calculate", [defaulted, quota], cluster="prod", namespace="shop")
    yield post("/v1/calculate", [defaulted, quota], cluster="staging", namespace="shop")
    yield post("/v1/calculate", defaulted, missing_requests="cpu=100m,memory=200Mi")
    yield post("/v1/calculate", {"containers": [container(env=[limit])]}, name="bare", allocatable="cpu=4")
    yield post("/v1/calculate", declared("DaemonSet", "agent", "50m"), nodes=12)
    # None of these draws a warning, whose wording would be in the text formats.
    changes = [
        declared("Deployment", "api", "3", replicas=4),
        declared("Deployment", "web", "1", replicas=2),
        declared("Deployment", "legacy", "500m"),
        declared("StatefulSet", "queue", "1"),
    ]
    for format_ in ("json", "markdown", "table"):
        yield post("/v1/diff", changes, cluster="prod", namespace="shop", format=format_)
        yield post(
            "/v1/diff", [*changes, quota], cluster="prod", namespace="shop", max_increase="cpu=2", format=format_
        )
    yield post("/v1/diff", [defaulted, history.API], cluster="prod", namespace="shop")


def _access():
    for token in ("shop", "reader", "revoked", None):
        for path in ("pods", "workloads", "clusters", "nodes/prod", "nodes/prod/node-1", "nodes/staging"):
            yield get(f"/v1/{path}", token=token, format="csv")
        yield get("/v1/reports", token=token, group_by="cluster", **WHOLE)
        yield get("/v1/reports/changes", token=token, group_by="namespace", start=day(20), to=day(40))
        yield get("/v1/workloads/prod/data/Job/train", token=token)
        yield get("/v1/clusters/staging", token=token)
        yield post("/v1/ingest", history.TRAIN, token=token, cluster="prod", observed_at=day(31))
        yield request("DELETE", WEB, token=token)


def _errors():
    yield from (get(path) for path in ("/v1/pods/999999", f"{SHOP}/Deployment/none", "/v1/nodes/prod/none"))
    for wrong in ({"step": "year"}, {"tz": "Berlin"}, {"group_by": "team"}, {"sort": "-cost"}, {"selector": "a in"}):
        yield get("/v1/reports", **wrong, **WHOLE)
    yield get("/v1/reports", start=day(2), to=day(1))
    yield from (get("/v1/pods", **wrong) for wrong in ({"limit": 0}, {"cursor": "nonsense"}, {"namspace": "shop"}))
    yield post("/v1/calculate", manifest(container(limits={"memory": "512MB"})))
    yield post("/v1/calculate", manifest(container(cpu="2", limits={"cpu": "1"})))
    yield post("/v1/calculate", '{"kind": ')
    yield post("/v1/pods", history.PAGES[0])
    yield post("/v1/snapshots", {"uids": []}, cluster="prod")
    yield ingest(history.QUIET, day(40), complete="namespace")


def _beside_the_api():
    yield from (get(path, token=None) for path in ("/healthz", "/readyz"))
    yield from (get(path, token=None, keep_body=False) for path in ("/docs", "/openapi.yaml", "/sign-in"))
    for page in ("/", "/nodes", "/nodes/prod/node-1", "/workloads/prod/shop/Deployment/web", "/calculator"):
        yield get(page, keep_body=False)


def reads(caller):
    """Requests that change nothing."""
    stored = [*_listings(caller), *_workloads(caller), *_clusters(), *_reports()]
    return [*stored, *_calculations(), *_access(), *_errors(), *_beside_the_api()]


def writes():
    """Requests that change what is stored, in order. No reply shows a new id, since any unused one would do."""
    broken = history.observed("broken-0", "lots", day(40))
    batch = [history.observed("new-0", "1", day(40)), event("DELETED", history.SANDBOX), history.PENDING, broken]
    changes = [
        post("/v1/snapshots", uids(history.PAGES[0] + history.PAGES[1]), cluster="prod", observed_at=day(40)),
        post("/v1/pods", history.API, token="shop", cluster="prod", namespace="shop", observed_at=day(41)),
        post("/v1/pods", history.RESIZED_DB, cluster="prod", observed_at=day(41)),
        ingest([*batch, history.node("node-3"), {"kind": "Service"}], day(42), on_error="skip"),
        ingest(declared("DaemonSet", "logs", "10m"), day(42), namespace="ops"),
        ingest(history.NEW_WEB, day(43), token="shop", complete="namespace", namespace="shop"),
        post(f"{SHOP}/Deployment/api/retire", observed_at=day(43)),
        request("DELETE", "/v1/workloads/prod/data/CronJob/tick"),
        request("DELETE", "/v1/clusters/staging"),
    ]
    outcome = [get("/v1/reports", group_by=group_by, **WHOLE) for group_by in ("workload", "namespace", "cluster")]
    return [*changes, *outcome, get("/v1/clusters"), get("/v1/nodes/prod")]
