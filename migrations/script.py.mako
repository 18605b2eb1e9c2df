"""${message}"""

# The release before this one must keep working on the new schema, since instances are replaced one by one:
# add now, and drop or rename a release later. All pending migrations run in one transaction.

import sqlalchemy as sa
from alembic import op
${imports if imports else ""}
revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades if upgrades else "pass"}
