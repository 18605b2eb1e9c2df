"""Runs the collector, for one list or until it is stopped: watchers fill a buffer, which the sender empties."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from service.client.api import ServiceClient
from service.client.retry import with_retries
from service.collector.api_server import FORBIDDEN, ApiServer, ApiServerError
from service.collector.buffer import SendBuffer, SnapshotBatch
from service.collector.kinds import CLUSTER_OBJECT_KINDS
from service.collector.refused_snapshot import send_or_replace
from service.collector.sender import Sender
from service.collector.watchers import ClusterObjectWatcher, PodWatcher, Watcher, listed_policy_names

LIST_ATTEMPTS = 3
CLUSTER_OBJECT_WATCH_SECONDS = 300
CLUSTER_OBJECT_HEAD_START_SECONDS = 1
GATHER_SECONDS = 0.2
FLUSH_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CollectorOptions:
    cluster: str
    namespace: str | None
    page_size: int
    buffer_bytes: int
    heartbeat_seconds: int


def collect_once(api: ApiServer, client: ServiceClient, options: CollectorOptions) -> None:
    """Sends one snapshot. Each page is sent before the next is read, so it needs no buffer."""
    sender = Sender(client, options.cluster, options.namespace, lambda: api.version, once=True)

    def list_and_send(watcher: Watcher) -> None:
        api.read_version()
        watcher.list_all(lambda batch: sender.send([batch]))

    object_watchers, pod_watcher = _watchers(api, options, sender)
    for watcher in (*object_watchers, pod_watcher):
        with_retries(
            partial(list_and_send, watcher),
            retry_if=lambda error: isinstance(error, ApiServerError) and error.status != FORBIDDEN,
            attempts=LIST_ATTEMPTS,
        )


def collect_until_interrupted(api: ApiServer, client: ServiceClient, options: CollectorOptions) -> bool:
    """Runs until KeyboardInterrupt. False if a crash of one of its threads ended it instead."""
    buffer, crashed = SendBuffer(options.buffer_bytes), threading.Event()
    sender = Sender(client, options.cluster, options.namespace, lambda: api.version, once=False)
    object_watchers, pod_watcher = _watchers(api, options, sender)
    try:
        log.info("collecting", extra={"fields": {"cluster": options.cluster, "url": client.url}})
        _start_thread(partial(_send_forever, buffer, sender, pod_watcher), crashed)
        for watcher in object_watchers:
            _start_thread(partial(watcher.run, buffer, CLUSTER_OBJECT_WATCH_SECONDS), crashed)
        for watcher in object_watchers:  # so that the first snapshot can name them
            watcher.listed.wait(CLUSTER_OBJECT_HEAD_START_SECONDS)
        _start_thread(partial(pod_watcher.run, buffer, options.heartbeat_seconds), crashed)
        crashed.wait()
    except KeyboardInterrupt:
        pass
    buffer.close()
    sender.stopping.set()
    if buffer.wait_until_empty(FLUSH_SECONDS):
        log.info("stopped, with everything sent")
    else:
        log.error("stopped, and the events in the buffer are lost")
    return not crashed.is_set()


def _watchers(
    api: ApiServer, options: CollectorOptions, sender: Sender
) -> tuple[list[ClusterObjectWatcher], PodWatcher]:
    namespace, page_size = options.namespace, options.page_size
    kinds = [kind for kind in CLUSTER_OBJECT_KINDS if kind.namespaced or not namespace]
    object_watchers = [ClusterObjectWatcher(api, kind, namespace, page_size) for kind in kinds]
    # Only a snapshot of the whole cluster may list its policies.
    policy_names = partial(listed_policy_names, [] if namespace else object_watchers)
    return object_watchers, PodWatcher(api, namespace, page_size, policy_names, sender.lost_a_deletion)


def _send_forever(buffer: SendBuffer, sender: Sender, pod_watcher: PodWatcher) -> None:
    while True:
        batches = buffer.oldest()
        if isinstance(batches[0], SnapshotBatch):
            send_or_replace(batches[0], sender, pod_watcher.list_uids)
        else:
            sender.send(batches)
        buffer.remove_oldest(len(batches))
        if buffer.wait_until_empty(0):  # lets a burst of events share a request
            time.sleep(GATHER_SECONDS)


def _start_thread(job: Callable[[], object], crashed: threading.Event) -> None:
    """Runs a job and reports its crash, since a collector with a dead thread would look alive."""

    def run() -> None:
        try:
            job()
        except Exception:
            log.exception("the collector failed")
            crashed.set()

    threading.Thread(target=run, daemon=True).start()
