"""Delivers parcels to the service, and decides what to do when it will not take them."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from service.client.backoff import FIRST_SECONDS, pause_after
from service.client.connection import AwayError, Connection, RefusedError
from service.collector.parcels import DELETION, Events, Parcel, Snapshot
from service.errors import PodledgerError

IMPATIENT_ATTEMPTS = 5
STRIKES = 3
MAX_ERRORS_LOGGED = 10
TOO_LARGE = 413
ABOUT_THE_BODY = (400, 422)
NOTHING = b'{"kind": "List", "items": []}'

log = logging.getLogger(__name__)


class _PoisonError(PodledgerError):
    """The service works, but not for this body."""


class Sender:
    """A patient sender outlasts any outage, and drops only what can never be stored. An impatient one raises."""

    def __init__(
        self,
        connection: Connection,
        cluster: str,
        namespace: str | None,
        version: Callable[[], str | None],
        *,
        patient: bool,
    ) -> None:
        self._connection, self._cluster, self._namespace = connection, cluster, namespace
        self._version, self._patient = version, patient
        self.hurry = threading.Event()
        self.lost_a_deletion = threading.Event()

    def deliver(self, parcels: Sequence[Parcel]) -> None:
        """Takes one snapshot, or any number of events."""
        if isinstance(parcels[0], Snapshot):
            self._complete(parcels[0])
        elif lines := [line for parcel in parcels if isinstance(parcel, Events) for line in parcel.lines()]:
            self._ingest(lines, max(parcel.time for parcel in parcels))

    def _ingest(self, lines: list[bytes], newest: int) -> None:
        # With `observed_at`, a clock that is ahead fails the request, which is kept, and not each event in it.
        query = {"cluster": self._cluster, "kubernetes": self._version(), "observed_at": newest}
        try:
            receipt = self._post("/v1/ingest", query, {"on_error": "skip"}, b"\n".join(lines))
        except _PoisonError as error:
            if half := len(lines) // 2:
                self._ingest(lines[:half], newest)
                self._ingest(lines[half:], newest)
            else:
                name = msgspec.json.decode(lines[0])["object"].get("metadata", {}).get("name")
                self._give_up("dropped an event that podledger cannot take", error, name=name)
                self._note_loss(lines)
            return
        if errors := receipt["errors"]:
            fields = {"count": len(errors), "errors": errors[:MAX_ERRORS_LOGGED]}
            log.warning("podledger skipped objects", extra={"fields": fields})
            self._note_loss([lines[error["document"]] for error in errors if error["document"] is not None])

    def _complete(self, snapshot: Snapshot) -> None:
        query = {"cluster": self._cluster, "observed_at": snapshot.time}
        scope = "namespace" if self._namespace else "cluster"
        more = {"complete": scope, "namespace": self._namespace, "allow_empty": "true"}
        body = msgspec.json.encode({"uids": snapshot.uids, **snapshot.policies()})
        try:
            receipt = self._post("/v1/snapshots", query, more, body)
        except _PoisonError as error:
            self._give_up("dropped a snapshot, so pods that are gone may still count", error)
        else:
            fields = {key: receipt[key] for key in ("observed_at", "pods", "presumed_gone")}
            log.info("sent a snapshot", extra={"fields": fields})

    def _post(self, path: str, query: dict[str, Any], more: dict[str, Any], body: bytes) -> Any:
        attempt = strikes = 0
        while True:
            attempt += 1
            try:
                receipt = self._connection.json(path, query | more, body)
            except (AwayError, RefusedError) as error:
                status = error.status if isinstance(error, RefusedError) else None
                if status == TOO_LARGE:
                    raise _PoisonError(error.errors) from None
                if not self._patient and (status or attempt == IMPATIENT_ATTEMPTS):
                    raise
                # One success of the probe proves little: the service may have come back just in between.
                if status in ABOUT_THE_BODY or (status is None and attempt > STRIKES):
                    strikes = strikes + 1 if self._takes_an_empty_body(query) else 0
                    if strikes >= (1 if status else STRIKES):
                        raise _PoisonError(error.errors) from None
                pause = max(pause_after(attempt), min(getattr(error, "retry_after", 0), 60))
                fields = {"reason": str(error), "retry_in": round(pause, 1)}
                log.warning("cannot send, and will try again", extra={"fields": fields})
                if self.hurry.wait(pause):
                    time.sleep(FIRST_SECONDS)
            else:
                if attempt > 1:
                    log.info("sending again")
                return receipt

    def _takes_an_empty_body(self, query: dict[str, Any]) -> bool:
        try:
            self._connection.json("/v1/ingest", query, NOTHING)
        except (AwayError, RefusedError):
            return False
        return True

    def _give_up(self, message: str, error: PodledgerError, **fields: Any) -> None:
        if not self._patient:
            raise error
        log.error(message, extra={"fields": {"reason": str(error), **fields}})

    def _note_loss(self, lines: list[bytes]) -> None:
        if any(line.startswith(DELETION) for line in lines):
            self.lost_a_deletion.set()
