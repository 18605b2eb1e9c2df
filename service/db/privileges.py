"""Turns Postgres's refusal of a role into the grants that it lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import Engine, exc, text

from service.db.database import translating_errors
from service.errors import ForbiddenError

# The tables go into the current schema, and the views into one of their own.
MISSING_GRANTS = """
    SELECT format('GRANT CREATE ON DATABASE %I TO %I;', current_database(), current_user)
    WHERE NOT has_database_privilege(current_database(), 'CREATE')
    UNION ALL
    SELECT format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', coalesce(current_schema(), 'public'), current_user)
    WHERE has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE
"""


@contextmanager
def explaining_privileges(engine: Engine) -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, psycopg.Error) as error:
        cause = error.orig if isinstance(error, exc.DBAPIError) else error
        # The second is what a role gets that may use no schema of its search_path.
        if not isinstance(cause, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
            raise
        refusal = cause.diag.message_primary or ""
        with translating_errors(), engine.connect() as connection:
            grants = " ".join(connection.scalars(text(MISSING_GRANTS)))
            has_schema = connection.scalar(text("SELECT to_regclass('alembic_version')"))
        if grants and not has_schema:
            raise ForbiddenError(f"{refusal}: as the database's owner, run {grants}") from None
        raise ForbiddenError(f"{refusal}: connect as the role that owns podledger's tables") from None
