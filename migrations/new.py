"""Draft a migration from the changes to `service/db/tables.py`: `python -m migrations.new "Add a thing"`."""

import sys
import tempfile
from pathlib import Path

from alembic import command
from alembic.script import ScriptDirectory

from service.db.database import connect
from service.db.migrate import alembic_config, migrate
from service.embedded_postgres.launch import embedded_postgres

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
        engine = connect(url)
        migrate(engine)
        with engine.connect() as connection:
            config = alembic_config(connection)
            number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
            command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
