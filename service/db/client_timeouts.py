"""Gives up on a Postgres that has frozen. It still acknowledges packets, so no timeout of libpq's would."""

from contextlib import suppress
from typing import Any

import psycopg
from sqlalchemy import Connection, Engine, event

PING_SECONDS = 3
CANCEL_SECONDS = 1


class ConnectionWithTimeout(psycopg.Connection[Any]):
    timeout_seconds: float | None = None  # the longest that it waits for one statement

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.timeout_seconds)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:  # the answer is still due
                with suppress(psycopg.Error):  # or a server that is only slow would go on, and keep its locks
                    self.cancel_safe(timeout=CANCEL_SECONDS)
                self.close()
            raise


def install_timeouts(engine: Engine) -> None:
    """Gives the engine such connections, and has its pool replace one that does not answer its ping."""

    @event.listens_for(engine, "do_connect")
    def connect(_: object, __: object, arguments: Any, options: Any) -> ConnectionWithTimeout:
        return ConnectionWithTimeout.connect(*arguments, **options)

    @event.listens_for(engine, "checkin")
    def before_ping(driver: ConnectionWithTimeout | None, _: object) -> None:
        if driver:
            driver.timeout_seconds = PING_SECONDS

    @event.listens_for(engine, "checkout")
    def after_ping(driver: ConnectionWithTimeout, *_: object) -> None:
        driver.timeout_seconds = None


def set_timeout(connection: Connection, seconds: float | None) -> None:
    """Holds until the connection goes back to its pool."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, ConnectionWithTimeout)
    driver.timeout_seconds = seconds
