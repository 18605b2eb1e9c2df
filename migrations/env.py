"""Alembic runs this with the connection that `service.db.migrate` opened and locked."""

from alembic import context

from service.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()
