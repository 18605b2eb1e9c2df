"""Routes for probes. Neither queues behind other requests for long."""

from concurrent.futures import ThreadPoolExecutor

from flask import Blueprint, current_app

from service.api import slots
from service.db.database import Database
from service.errors import UnavailableError

READY_SECONDS = 3

blueprint = Blueprint("health", __name__)

# A slot, a ping and a new connection can together take longer than a probe may. Only this thread waits for them.
_checks = ThreadPoolExecutor(1, "readyz")


@blueprint.get("/healthz")
def healthz() -> dict[str, str]:
    """The process answers. A database outage is no reason to restart it."""
    return {"status": "ok"}


@blueprint.get("/readyz")
def readyz() -> dict[str, str]:
    """A request would get a slot and an answer from the primary now."""
    check = _checks.submit(_ask_primary, current_app.extensions["database"])
    try:
        check.result(READY_SECONDS)
    except TimeoutError:
        check.cancel()
        raise UnavailableError(f"the database is silent, or the service busy, for {READY_SECONDS} s") from None
    return {"status": "ok"}


def _ask_primary(database: Database) -> None:
    with slots.held(), database.reading(fresh=True):
        pass
