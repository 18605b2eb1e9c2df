"""A database on Citus, for a run by hand. TEST_DATABASE_URL is the coordinator, and TEST_CITUS_WORKERS the rest."""

import os
from contextlib import ExitStack, contextmanager

import psycopg
from sqlalchemy import make_url

WORKERS = [each.rpartition(":") for each in os.environ.get("TEST_CITUS_WORKERS", "").split(",") if each]


def run(url, *statements):
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@contextmanager
def on_workers_too(database_url):
    """Gives the coordinator's new database the extension and its workers, if there are any."""
    url = make_url(database_url)
    with ExitStack() as cleanup:
        if WORKERS:
            run(url, "CREATE EXTENSION citus", f"SELECT citus_set_coordinator_host('{url.host}', {url.port})")
        for host, _, port in WORKERS:
            worker = url.set(host=host, port=int(port))
            run(worker.set(database="postgres"), f"CREATE DATABASE {url.database}")
            cleanup.callback(run, worker.set(database="postgres"), f"DROP DATABASE {url.database} WITH (FORCE)")
            run(worker, "CREATE EXTENSION citus")
            run(url, f"SELECT citus_add_node('{host}', {port})")
        yield
