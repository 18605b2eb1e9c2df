"""Connections and transactions, and the one place where driver errors become ours."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import Connection, Engine, create_engine, exc

from service.db.client_timeouts import install_timeouts, set_timeout
from service.db.shared_rows import forgetting_on_error
from service.db.urls import parse_url
from service.errors import InvalidError, UnavailableError

log = logging.getLogger(__name__)

DEFAULT_QUERY_SECONDS = 30
LOCK_SECONDS = 60
WRITE_SECONDS = 300  # for one statement of a write, after which the server is taken for frozen
GRACE_SECONDS = 5  # in which a server that works says that a query has timed out
# The first passes those after it on to Citus's workers. Without Citus, Postgres accepts it and it does nothing.
ALWAYS = {"citus.propagate_set_commands": "local", "jit": "off"}
# The planner, with statistics that lag a bulk load, would often scan instead.
BY_KEY = dict.fromkeys(("enable_seqscan", "enable_hashjoin", "enable_mergejoin"), "off")


def connect(url: str) -> Engine:
    address = parse_url(url)
    # A host that has vanished sends no reset, so only timeouts can tell.
    timeouts = {
        "connect_timeout": "5",
        "keepalives_idle": "10",
        "keepalives_interval": "5",
        "tcp_user_timeout": "30000",
    }
    engine = create_engine(
        address.set(query={**timeouts, **address.query}),
        pool_pre_ping=True,
        pool_size=4,
        pool_use_lifo=True,
        pool_timeout=10,
        query_cache_size=200,  # a compiled report takes up to a megabyte
        hide_parameters=True,
        # No prepared statements: the best plan depends on the window, and PgBouncer need not track them.
        connect_args={"prepare_threshold": None, "application_name": "podledger", "client_encoding": "utf8"},
    )
    install_timeouts(engine)
    return engine


class Database:
    def __init__(self, url: str, read_url: str | None = None, query_seconds: int = DEFAULT_QUERY_SECONDS) -> None:
        self.primary = connect(url)
        self.replica = connect(read_url) if read_url else self.primary
        self.query_seconds = query_seconds

    def close(self) -> None:
        self.primary.dispose()
        self.replica.dispose()

    def analyze(self) -> None:
        """After a bulk load, so that the first queries need not wait for autovacuum's statistics."""
        with self.writing(by_key=False) as connection:
            connection.exec_driver_sql("ANALYZE")

    @contextmanager
    def reading(self, *, fresh: bool = False, timed: bool = True) -> Iterator[Connection]:
        """One consistent view, from the replica unless it must be `fresh`."""
        settings = {"work_mem": "64MB", "statement_timeout": f"{self.query_seconds if timed else 0}s"}
        engine, wait_seconds = (
            self.primary if fresh else self.replica,
            self.query_seconds + GRACE_SECONDS if timed else None,
        )
        with self._transaction(engine, "REPEATABLE READ, READ ONLY", settings, wait_seconds) as connection:
            yield connection

    @contextmanager
    def writing(self, *, by_key: bool = True) -> Iterator[Connection]:
        """Commits, to disk, when the block ends without an error.

        Whole-cluster work is not `by_key`, and may take any time.
        """
        settings = {"lock_timeout": f"{LOCK_SECONDS}s"}
        if by_key:
            settings |= BY_KEY
        with self._transaction(
            self.primary, "READ COMMITTED", settings, WRITE_SECONDS if by_key else None
        ) as connection:
            yield connection

    @contextmanager
    def _transaction(
        self, engine: Engine, isolation: str, settings: dict[str, str], wait_seconds: int | None
    ) -> Iterator[Connection]:
        with (
            translating_errors(self.query_seconds),
            engine.connect() as connection,
            forgetting_on_error(connection),
            connection.begin(),
        ):
            set_timeout(connection, wait_seconds)
            connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL {isolation}; {_set_local(ALWAYS | settings)}")
            yield connection


def look_up_by_key(connection: Connection) -> None:
    """Has the rest of the transaction use indexes, as `Database.writing` does."""
    connection.exec_driver_sql(_set_local(BY_KEY))


def _set_local(settings: dict[str, str]) -> str:
    return "; ".join(f"SET LOCAL {name} = '{value}'" for name, value in settings.items())


@contextmanager
def translating_errors(query_seconds: int = DEFAULT_QUERY_SECONDS) -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError, psycopg.Error) as error:
        cause = error.orig if isinstance(error, exc.DBAPIError) else error
        if isinstance(cause, psycopg.errors.QueryCanceled):
            fix = "shorten the window, lengthen the step or add a filter"
            raise InvalidError(f"the query took longer than the limit of {query_seconds} s: {fix}") from None
        # A primary that has been demoted answers, but only to reads.
        unavailable = psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction | exc.TimeoutError
        if isinstance(cause, unavailable):
            log.warning("the database is unavailable: %s", cause)
            raise UnavailableError("the database is unavailable: send the same request again shortly") from cause
        raise
