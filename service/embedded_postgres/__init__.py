"""The Postgres that runs when no DATABASE_URL is set."""
