"""Routes for probes."""

from flask import Blueprint, current_app

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
def healthz() -> dict[str, str]:
    """The process answers. A database outage is no reason to restart it."""
    return {"status": "ok"}


@blueprint.get("/readyz")
def readyz() -> dict[str, str]:
    with current_app.extensions["database"].reading(fresh=True):
        return {"status": "ok"}
