"""An upgrade that is killed, what one leaves alone, and what one corrects."""

import psycopg
import pytest

from tests.releases.restoring import restore
from tests.support.objects import DATA
from tests.support.processes import wait_for

HOLDS = "SELECT * FROM reporting.holds WHERE NOT declared ORDER BY 1, 2, pod"
IS_WAITING = "SELECT true FROM pg_locks WHERE NOT granted AND relation = 'reporting.daily'::regclass"


@pytest.fixture
def old(release, empty_database_url):
    restore(release.backup, empty_database_url)
    with psycopg.connect(empty_database_url, autocommit=True) as connection:
        yield connection


def test_a_killed_upgrade_leaves_the_old_data_whole(release, processes, old, empty_database_url):
    before = old.execute(HOLDS).fetchall()
    with psycopg.connect(empty_database_url) as blocker:
        # This locks the view and none of its tables, so the upgrade stops when it has copied everything.
        blocker.execute("COMMENT ON VIEW reporting.daily IS 'in use'")
        upgrade = processes.start("migrate", DATABASE_URL=empty_database_url)
        wait_for(lambda: old.execute(IS_WAITING).fetchone(), "the upgrade to reach the views")
        upgrade.process.kill()
        upgrade.process.wait()
    assert "pods and manifests to schema" in upgrade.log.read_text()
    assert old.execute(HOLDS).fetchall() == before
    assert old.execute("SELECT version_num FROM alembic_version").fetchone() == (release.folder.name,)
    assert processes.run("migrate", DATABASE_URL=empty_database_url)[0] == 0
    assert old.execute(HOLDS).fetchall() == before


@pytest.mark.parametrize("command", ["token list", "token create", "verify"])
def test_other_commands_leave_an_older_schema_alone(release, processes, old, empty_database_url, command):
    status, _, error = processes.run(*command.split(), DATABASE_URL=empty_database_url)
    assert (status, "podledger migrate" in error) == (2, True)
    assert old.execute("SELECT version_num FROM alembic_version").fetchone() == (release.folder.name,)


def test_grants_and_own_views_stay_and_the_old_release_cannot_write(processes, old, empty_database_url):
    old.execute("GRANT SELECT ON reporting.daily TO PUBLIC; CREATE VIEW own AS SELECT count(*) FROM reporting.clusters")
    count = old.execute("SELECT * FROM own").fetchone()
    assert processes.run("migrate", DATABASE_URL=empty_database_url)[0] == 0
    assert old.execute("SELECT * FROM own").fetchone() == count
    assert old.execute("SELECT has_table_privilege('public', 'reporting.daily', 'SELECT')").fetchone() == (True,)
    with pytest.raises(psycopg.errors.UndefinedColumn):
        old.execute("UPDATE clusters SET writes = writes + 1")  # how it began every write


def test_stored_pods_are_corrected_where_their_facts_allow(processes, empty_database_url):
    """The backup has a cluster for each of five files beside it, and two more, as schema 0002 stored them."""
    restore(DATA / "history" / "stored-by-0002.dump", empty_database_url)
    server = processes.serve(DATABASE_URL=empty_database_url)
    day = "/v1/reports?from=2026-09-01&to=2026-09-02&group_by=cluster"
    expected = {
        "rejected-after-reboot": 10,
        "stuck-then-deleted": 6,
        "mirror-recreated": 12,
        "silent-collector": 24,
        "finish-ahead": 5,  # first seen finished at 5 h, with a finishedAt at 20 h
    }  # A Helm hook has no hours, nor has a pod that was rejected at once and deleted after 12 h.
    for _ in ("upgraded", "sent again"):
        assert {row["cluster"]: row["pod_hours"] for row in server.ok(day)["rows"]} == expected
        assert processes.run("verify", DATABASE_URL=empty_database_url)[0] == 0
        for name in (
            "rejected-after-reboot",
            "stuck-then-deleted",
            "mirror-recreated",
            "helm-hook",
            "silent-collector",
        ):
            server.ok(f"/v1/ingest?cluster={name}", (DATA / "history" / f"{name}.jsonl").read_text())
    assert server.ok(f"{day}&cluster=silent-collector")["coverage"]["fraction"] == 0.5
