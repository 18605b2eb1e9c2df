"""Bring a database's schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, func, select

from service.db.database import translating_errors
from service.errors import InvalidError

LOCK = int.from_bytes(b"podledge")
OLDEST_POSTGRES = 15


def alembic_config(connection: Connection | None = None) -> Config:
    in_wheel = Path(__file__).with_name("migrations")
    location = in_wheel if in_wheel.is_dir() else Path(__file__).parents[2] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    return config


def migrate(engine: Engine) -> str:
    """In one transaction and under a lock, so that instances can start together. Gives the schema's revision."""
    with translating_errors(), engine.begin() as connection:
        if (version := int((connection.dialect.server_version_info or (0,))[0])) < OLDEST_POSTGRES:
            raise InvalidError(f"this is Postgres {version}, and podledger needs {OLDEST_POSTGRES} or later")
        connection.execute(select(func.pg_advisory_xact_lock(LOCK)))
        # A migration that waits for a table makes every other query wait behind it.
        connection.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
        config = alembic_config(connection)
        scripts = ScriptDirectory.from_config(config)
        current = MigrationContext.configure(connection).get_current_revision()
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise InvalidError(
                f"the schema is at revision {current}, which this podledger does not know: upgrade podledger"
            )
        command.upgrade(config, "head")
        return scripts.get_current_head() or ""
