"""Puts the followers, the outbox and the sender together, for one list or until stopped."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from service.client.backoff import pause_after
from service.client.connection import Connection
from service.collector.api_server import ApiServer, ClusterError
from service.collector.follower import Follower
from service.collector.kinds import SURROUNDINGS
from service.collector.outbox import Outbox
from service.collector.pods import PodFollower
from service.collector.sender import Sender
from service.collector.surroundings import SurroundingsFollower, policy_names

LIST_ATTEMPTS = 3
SURROUNDINGS_WATCH_SECONDS = 300
SURROUNDINGS_HEAD_START_SECONDS = 1
GATHER_SECONDS = 0.2
FLUSH_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Plan:
    cluster: str
    namespace: str | None
    page_size: int
    buffer_bytes: int
    heartbeat_seconds: int


def collect_once(api: ApiServer, connection: Connection, plan: Plan) -> None:
    """Sends each page before it reads the next, so it needs no buffer."""
    sender = Sender(connection, plan.cluster, plan.namespace, lambda: api.version, patient=False)
    surroundings, pods = _followers(api, plan, sender)
    follower: Follower
    for follower in (*surroundings, pods):
        for attempt in range(1, LIST_ATTEMPTS + 1):
            try:
                api.read_version()
                follower.list_all(lambda parcel: sender.deliver([parcel]))
                break
            except ClusterError as error:
                if attempt == LIST_ATTEMPTS or error.status == 403:
                    raise
                time.sleep(pause_after(attempt))


def collect_until_interrupted(api: ApiServer, connection: Connection, plan: Plan) -> bool:
    """Runs until KeyboardInterrupt. False if it was a fault of its own that ended it."""
    outbox, crashed = Outbox(plan.buffer_bytes), threading.Event()
    sender = Sender(connection, plan.cluster, plan.namespace, lambda: api.version, patient=True)
    surroundings, pods = _followers(api, plan, sender)
    try:
        log.info("collecting", extra={"fields": {"cluster": plan.cluster, "url": connection.url}})
        _start(partial(_send, outbox, sender), crashed)
        for follower in surroundings:
            _start(partial(follower.follow, outbox, SURROUNDINGS_WATCH_SECONDS), crashed)
        for follower in surroundings:  # so that the first snapshot can name them
            follower.listed.wait(SURROUNDINGS_HEAD_START_SECONDS)
        _start(partial(pods.follow, outbox, plan.heartbeat_seconds), crashed)
        crashed.wait()
    except KeyboardInterrupt:
        pass
    outbox.close()
    sender.hurry.set()
    if outbox.wait_until_empty(FLUSH_SECONDS):
        log.info("stopped, with everything sent")
    else:
        log.error("stopped, and the events in the buffer are lost")
    return not crashed.is_set()


def _followers(api: ApiServer, plan: Plan, sender: Sender) -> tuple[list[SurroundingsFollower], PodFollower]:
    kinds = [kind for kind in SURROUNDINGS if kind.namespaced or not plan.namespace]
    surroundings = [SurroundingsFollower(api, kind, plan.namespace, plan.page_size) for kind in kinds]
    policies = partial(policy_names, [] if plan.namespace else surroundings)  # only a cluster's snapshot may list them
    return surroundings, PodFollower(api, plan.namespace, plan.page_size, policies, sender.lost_a_deletion)


def _send(outbox: Outbox, sender: Sender) -> None:
    while True:
        parcels = outbox.oldest()
        sender.deliver(parcels)
        outbox.remove_oldest(len(parcels))
        if outbox.wait_until_empty(0):  # lets a burst of events share a request
            time.sleep(GATHER_SECONDS)


def _start(job: Callable[[], object], crashed: threading.Event) -> None:
    """A collector with a dead thread would look alive, so the process ends with it."""

    def run() -> None:
        try:
            job()
        except Exception:
            log.exception("the collector failed")
            crashed.set()

    threading.Thread(target=run, daemon=True).start()
