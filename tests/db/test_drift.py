from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from service.db.tables import metadata
from tests.support.objects import ROOT


def test_the_migrations_build_the_tables_that_the_code_describes(migrated):
    with migrated.primary.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_openapi_yaml_is_what_the_code_generates(api):
    assert (ROOT / "openapi.yaml").read_text() == api.get("/openapi.yaml"), "run `make openapi`"
