"""Each environment variable that a release's docs named still has its effect."""

import json
import os
import time

import psycopg
import pytest
import yaml

from tests.support.objects import ROOT, at, pod, workload
from tests.support.processes import free_port, new_database

INGEST = f"/v1/ingest?observed_at={at(10)}"
PROVEN = set()


def proves(*names):
    PROVEN.update(names)
    return lambda test: test


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """So that a variable that is no longer read falls back to nothing of the developer's."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def test_every_setting_has_a_test_here(release):
    assert set(release.read("settings")) - PROVEN == set()


@proves("DATABASE_URL", "DATABASE_READ_URL")
def test_writes_go_to_one_database_and_listings_to_the_other(processes, postgres):
    def clusters(server):
        return [cluster["name"] for cluster in server.ok("/v1/clusters")["items"]]

    with new_database(postgres) as primary, new_database(postgres) as replica:
        processes.serve(DATABASE_URL=replica).ok(f"{INGEST}&cluster=read", pod())
        both = processes.serve(DATABASE_URL=primary, DATABASE_READ_URL=replica)
        both.ok(f"{INGEST}&cluster=written", pod())
        assert (clusters(both), clusters(processes.serve(DATABASE_URL=primary))) == (["read"], ["written"])


@proves("PODLEDGER_DATA_DIR")
def test_the_embedded_database_is_in_the_data_folder(processes, tmp_path):
    assert processes.run("token", "create", "kept-here", PODLEDGER_DATA_DIR=str(tmp_path / "chosen"))[0] == 0
    assert "kept-here" in processes.run("token", "list", "--data-dir", tmp_path / "chosen")[1]


@proves("XDG_DATA_HOME")
@pytest.mark.parametrize(("data_home", "folder"), [("{}/chosen", "chosen/podledger"), ("", ".local/share/podledger")])
def test_the_data_folder_is_in_the_users_data_home(processes, tmp_path, data_home, folder):
    variables = {"PODLEDGER_DATA_DIR": "", "XDG_DATA_HOME": data_home.format(tmp_path)}
    assert processes.run("token", "create", "kept-here", **variables)[0] == 0
    assert "kept-here" in processes.run("token", "list", "--data-dir", tmp_path / folder)[1]


@proves("PODLEDGER_PRICES")
def test_prices_give_a_cost(processes, empty_database_url):
    server = processes.serve(DATABASE_URL=empty_database_url, PODLEDGER_PRICES="cpu=0.25")
    server.ok(INGEST, pod(cpu="2"))
    assert server.ok(f"/v1/reports?from={at(0)}&to={at(10)}")["total"].get("cost") == 2 * 10 * 0.25


@proves("PODLEDGER_ALLOWED_HOSTS")
def test_only_the_allowed_hosts_are_answered(processes, empty_database_url):
    server = processes.serve(DATABASE_URL=empty_database_url, PODLEDGER_ALLOWED_HOSTS="a.test,b.test")
    assert [server.request("/v1/clusters", Host=host)[0] for host in ("a.test", "b.test", "c.test")] == [200, 200, 403]


@proves("PODLEDGER_QUERY_SECONDS")
def test_a_query_that_waits_is_given_up(processes, empty_database_url):
    server = processes.serve(DATABASE_URL=empty_database_url, PODLEDGER_QUERY_SECONDS="1")
    with psycopg.connect(empty_database_url) as connection:
        tables = connection.execute("SELECT string_agg(tablename, ', ') FROM pg_tables WHERE schemaname = 'public'")
        connection.execute(f"LOCK TABLE {tables.fetchone()[0]}")
        started = time.monotonic()
        assert server.request("/v1/reports")[0] == 422
        assert 1 <= time.monotonic() - started < 25  # the default is 30


@proves("PODLEDGER_URL", "PODLEDGER_TOKEN")
def test_clients_find_the_service_and_their_token(processes, empty_database_url):
    secret = processes.run("token", "create", "--scope", "write", DATABASE_URL=empty_database_url)[1].strip()
    url = processes.serve(DATABASE_URL=empty_database_url).url
    client = {"PODLEDGER_URL": url, "PODLEDGER_TOKEN": secret}
    report = "report", "--from", at(0), "--to", at(10), "-o", "json"
    assert [processes.run(*report, **variables)[0] for variables in ({"PODLEDGER_URL": url}, client)] == [2, 0]
    assert processes.run("push", "-", "--observed-at", at(10), stdin=json.dumps(pod()).encode(), **client)[0] == 0
    assert json.loads(processes.run(*report, **client)[1])["total"]["pod_hours"] == 10


@proves("KUBECONFIG")
def test_the_collector_opens_the_kubeconfig(processes, tmp_path):
    (kubeconfig := tmp_path / "chosen-config").write_text("clusters: []")
    status, _, errors = processes.run(
        "collect", "--once", "--url", f"http://127.0.0.1:{free_port()}", KUBECONFIG=str(kubeconfig)
    )
    assert (status, str(kubeconfig) in errors) == (2, True)


@proves("TMPDIR")
def test_many_manifests_wait_in_the_temporary_folder(processes, empty_database_url, tmp_path):
    url = processes.serve(DATABASE_URL=empty_database_url).url
    (folder := tmp_path / "chosen").mkdir()
    os.utime(folder, (0, 0))  # the file has no name, but Python tries the folder with one that has
    large = [workload(name=f"w{n}", pod={"hostname": "x" * 2**20}) for n in range(12)]
    status, _, errors = processes.run(
        "push", "-", "--url", url, stdin="\n".join(map(json.dumps, large)).encode(), TMPDIR=str(folder)
    )
    assert (status, folder.stat().st_mtime > 0) == (0, True), errors


@proves("POSTGRES_PASSWORD")
def test_compose_gives_the_password_to_both_containers():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for name in ("podledger", "postgres"):
        assert any("${POSTGRES_PASSWORD" in value for value in services[name]["environment"].values())
