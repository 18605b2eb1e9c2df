"""Sends batches to the service, and decides what to do when it will not take them."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import msgspec

from service.client.api import QueryString, RefusedError, ServiceClient, ServiceUnavailableError
from service.client.retry import FIRST_BACKOFF_SECONDS, FailedAttempt, with_retries
from service.collector.buffer import AnyBatch, EventBatch, SnapshotBatch, is_deletion
from service.errors import PodledgerError

T = TypeVar("T")

ATTEMPTS_WITH_ONCE = 5
FAILURES_BEFORE_PROBING = 3
PROBES_TO_BLAME_THE_BODY = 3  # one proves little: the service may have come back just in between
MAX_ERRORS_LOGGED = 10
TOO_LARGE = 413
BAD_BODY_STATUSES = (400, 422)
EMPTY_LIST = b'{"kind": "List", "items": []}'
REQUEST_ERRORS = (ServiceUnavailableError, RefusedError)

log = logging.getLogger(__name__)


class _BadBodyError(PodledgerError):
    """The service works, but not for this body."""


class Sender:
    """Outlasts any outage, and drops only what can never be stored. With `once` it raises instead of doing either."""

    def __init__(
        self,
        client: ServiceClient,
        cluster: str,
        namespace: str | None,
        kubernetes_version: Callable[[], str | None],
        *,
        once: bool,
    ) -> None:
        self._client, self._cluster, self._namespace = client, cluster, namespace
        self._kubernetes_version, self._once = kubernetes_version, once
        self.stopping = threading.Event()  # cuts the backoff short, so that the buffer can drain in time
        self.lost_a_deletion = threading.Event()

    def send(self, batches: Sequence[AnyBatch]) -> None:
        """Sends one snapshot, or any number of events."""
        if isinstance(batches[0], SnapshotBatch):
            self._send_snapshot(batches[0])
        elif lines := [line for batch in batches if isinstance(batch, EventBatch) for line in batch.lines()]:
            self._send_events(lines, max(batch.time for batch in batches))

    def _send_events(self, lines: list[bytes], newest: int) -> None:
        """Halves a body that the service cannot take, until the event to blame is alone."""
        # With `observed_at`, a clock that is ahead fails the request, which is kept, and not each event in it.
        query: QueryString = {"cluster": self._cluster, "kubernetes": self._kubernetes_version(), "observed_at": newest}
        try:
            receipt = self._post(partial(self._client.ingest, {**query, "on_error": "skip"}, b"\n".join(lines)), query)
        except _BadBodyError as error:
            if half := len(lines) // 2:
                self._send_events(lines[:half], newest)
                self._send_events(lines[half:], newest)
            else:
                name = msgspec.json.decode(lines[0])["object"].get("metadata", {}).get("name")
                self._give_up("dropped an event that podledger cannot take", error, name=name)
                self._note_lost(lines)
            return
        if errors := receipt.errors:
            fields = {"count": len(errors), "errors": msgspec.to_builtins(errors[:MAX_ERRORS_LOGGED])}
            log.warning("podledger skipped objects", extra={"fields": fields})
            self._note_lost([lines[error.document] for error in errors if error.document is not None])

    def _send_snapshot(self, snapshot: SnapshotBatch) -> None:
        query: QueryString = {"cluster": self._cluster, "observed_at": snapshot.time}
        complete = "namespace" if self._namespace else "cluster"
        scope = {"complete": complete, "namespace": self._namespace, "allow_empty": "true"}
        lists = {"uids": snapshot.uids, **snapshot.policy_names()}
        try:
            receipt = self._post(partial(self._client.complete_snapshot, {**query, **scope}, lists), query)
        except _BadBodyError as error:
            self._give_up("dropped a snapshot, so pods that are gone may still count", error)
        else:
            fields = {"observed_at": receipt.observed_at, "pods": receipt.pods, "presumed_gone": receipt.presumed_gone}
            log.info("sent a snapshot", extra={"fields": fields})

    def _post(self, request: Callable[[], T], probe_query: QueryString) -> T:
        """Repeats a request until it succeeds. Raises _BadBodyError once it is clear that it never will."""
        failures = probes_taken = 0

        def attempt() -> T:
            nonlocal failures, probes_taken
            try:
                return request()
            except REQUEST_ERRORS as error:
                failures += 1
                status = error.status if isinstance(error, RefusedError) else None
                if status == TOO_LARGE:
                    raise _BadBodyError(error.errors) from None
                may_be_the_body = status in BAD_BODY_STATUSES if status else failures > FAILURES_BEFORE_PROBING
                if may_be_the_body and not self._once:
                    probes_taken = probes_taken + 1 if self._takes_an_empty_body(probe_query) else 0
                    if probes_taken >= (1 if status else PROBES_TO_BLAME_THE_BODY):
                        raise _BadBodyError(error.errors) from None
                raise

        # A refusal is worth waiting out too, since a token or a URL can be mended.
        retried = ServiceUnavailableError if self._once else REQUEST_ERRORS
        receipt = with_retries(
            attempt,
            retry_if=lambda error: isinstance(error, retried),
            attempts=ATTEMPTS_WITH_ONCE if self._once else None,
            on_retry=_log_retry,
            sleep=self._sleep,
        )
        if failures:
            log.info("sending again")
        return receipt

    def _takes_an_empty_body(self, query: QueryString) -> bool:
        try:
            self._client.ingest(query, EMPTY_LIST)
        except REQUEST_ERRORS:
            return False
        return True

    def _sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            time.sleep(FIRST_BACKOFF_SECONDS)

    def _give_up(self, message: str, error: PodledgerError, **fields: object) -> None:
        if self._once:
            raise error
        log.error(message, extra={"fields": {"reason": str(error), **fields}})

    def _note_lost(self, lines: list[bytes]) -> None:
        if any(map(is_deletion, lines)):
            self.lost_a_deletion.set()


def _log_retry(failed: FailedAttempt) -> None:
    fields = {"reason": str(failed.error), "retry_in": round(failed.pause, 1)}
    log.warning("cannot send, and will try again", extra={"fields": fields})
