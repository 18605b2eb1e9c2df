from concurrent.futures import ThreadPoolExecutor

import pytest

from service.cli.main import main
from service.history import peaks
from tests.support.client import Api
from tests.support.objects import at, pod, workload
from tests.support.worlds import World, integral, peak


@pytest.fixture
def verify(database, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", database.primary.url.render_as_string(hide_password=False))
    return lambda *flags: (main(["verify", *flags]), capsys.readouterr().out)


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ("UPDATE rollups SET moment = moment + 1", "StatefulSet/web: "),
        ("DELETE FROM rollups WHERE span = 86400", "rollup rows differ"),
        ("DELETE FROM peaks WHERE depth = 2", "the namespace's peaks differ"),
        ("UPDATE peaks SET node = 'garbage' WHERE depth = 0", "the cluster's peaks differ"),
        (
            "UPDATE peaks p SET node = (SELECT min(node::text)::bytea FROM peaks WHERE depth = 3) WHERE depth = 3",
            "peaks differ",
        ),
        ("INSERT INTO peaks SELECT track, 5, cluster_id, 3, node FROM peaks WHERE depth = 0", "peaks differ"),
    ],
)
def test_verify_finds_and_repairs(api, database, verify, monkeypatch, damage, finding):
    monkeypatch.setattr(peaks, "MAX_LEAF", 1)
    api.ingest([pod(f"p{n}", str(n), at(n), end=at(n * 9)) for n in range(1, 9)], at(99))
    api.ingest(workload(), at(3))
    report = api.get("/v1/reports", start=at(0), to=at(200), step="day")
    assert verify()[0] == 0
    with database.primary.begin() as connection:
        connection.exec_driver_sql(damage)
    status, out = verify()
    assert (status, finding in out) == (1, True)
    assert (verify("--repair")[0], verify()[0]) == (0, 0)
    assert api.get("/v1/reports", start=at(0), to=at(200), step="day") == report


def test_concurrent_batches_give_what_any_order_would(api, app, verify):
    world = World(99, pods=30)

    def send(request):
        path, body, query = request
        Api(app.test_client()).post(path, body, **query)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, world.shuffled_requests()))
    span = 0, world.as_of
    cpu = api.total(*span)["resources"]["cpu"]
    assert (cpu["request_hours"], cpu["request_peak"]) == (
        integral(world.holds(), *span, "cpu") / 3_600_000,
        peak(world.holds(), *span, "cpu") / 1000,
    )
    assert verify()[0] == 0
