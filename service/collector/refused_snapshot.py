"""Holds the queue at a snapshot that the service refuses, and lists again until the service takes one."""

import logging
from collections.abc import Callable

from service.client.retry import backoff_pauses
from service.collector.api_server import ApiServerError
from service.collector.buffer import SnapshotBatch
from service.collector.kinds import POD
from service.collector.sender import BadBodyError, Sender

MAX_PAUSE_SECONDS = 300  # a list of every pod is hard work for the API server

log = logging.getLogger(__name__)


def send_or_replace(snapshot: SnapshotBatch, sender: Sender, list_again: Callable[[], SnapshotBatch]) -> None:
    """Returns once the service has this snapshot or a later one.

    Nothing else is sent meanwhile: any pod or heartbeat would advance `as_of`, and so bill the pods that are gone.
    """
    refusal = _refusal_of(snapshot, sender)
    pauses = backoff_pauses(MAX_PAUSE_SECONDS)
    while refusal:
        pause = next(pauses)
        fields = {"reason": str(refusal), "pods": len(snapshot.uids), "retry_in": round(pause, 1)}
        log.error("podledger refused a snapshot, so nothing is sent until it takes one", extra={"fields": fields})
        sender.sleep(pause)
        replaced = _send_a_new_one(sender, list_again)
        # Worth a try even if it was replaced, since it ends the pods that are gone at an earlier time.
        refusal = _refusal_of(snapshot, sender)
        if replaced:
            log.info("podledger took a later snapshot", extra={"fields": {"took_the_first_too": not refusal}})
            return


def _send_a_new_one(sender: Sender, list_again: Callable[[], SnapshotBatch]) -> bool:
    log.warning("listing again", extra={"fields": {"kind": POD.name, "reason": "podledger refused a snapshot"}})
    try:
        return _refusal_of(list_again(), sender) is None
    except ApiServerError as error:
        fields = {"kind": POD.name, "reason": str(error)}
        log.warning("cannot read the cluster, and will try again", extra={"fields": fields})
        return False


def _refusal_of(snapshot: SnapshotBatch, sender: Sender) -> BadBodyError | None:
    try:
        sender.send([snapshot])
    except BadBodyError as error:
        return error
    return None
