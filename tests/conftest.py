import os

import pytest
from hypothesis import HealthCheck, settings

from service.app import create_app
from service.auth.context import Context
from service.auth.grants import Grant
from service.auth.tokens import create_token
from service.db.database import Database
from service.db.migrate import migrate
from service.db.tables import metadata
from service.embedded_postgres.launch import embedded_postgres
from service.settings import Settings
from tests.support.citus import on_workers_too
from tests.support.client import Api
from tests.support.processes import Processes, new_database

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in list(os.environ):
    if name.startswith(("PODLEDGER_", "DATABASE_")) or name == "KUBECONFIG":
        del os.environ[name]
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1,localhost"


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """The URL of a real server: the embedded one, unless TEST_DATABASE_URL names another."""
    if url := os.environ.get("TEST_DATABASE_URL"):
        yield url
    else:
        with embedded_postgres(tmp_path_factory.mktemp("postgres")) as url:
            yield url


@pytest.fixture
def empty_database_url(postgres):
    with new_database(postgres) as url:
        yield url


@pytest.fixture(scope="session")
def migrated(postgres):
    with new_database(postgres) as url, on_workers_too(url):
        database = Database(url)
        migrate(database.primary)
        yield database
        database.close()


@pytest.fixture
def database(migrated):
    with migrated.primary.begin() as connection:
        connection.exec_driver_sql("; ".join(f"DELETE FROM {table.name}" for table in reversed(metadata.sorted_tables)))
    return migrated


@pytest.fixture(scope="session")
def app(migrated):
    return create_app(migrated, Settings())


@pytest.fixture
def api(app, database):
    return Api(app.test_client())


@pytest.fixture
def token(api, database):
    """Creates a token, and gives the API as its holder calls it."""

    def create(scope, clusters=None, namespaces=None, name=None):
        return api.with_token(create_token(Context(database), Grant(scope, clusters, namespaces, name or scope)))

    return create


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started
