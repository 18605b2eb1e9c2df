"""When podledger is unavailable or says no, and when the collector itself restarts."""

import re
import signal
import time

import pytest

from service.client.api import ServiceClient
from service.collector.buffer import EventBatch
from service.collector.sender import Sender
from tests.support.collecting import logged, wait_for_log
from tests.support.gateway import gateway
from tests.support.objects import pod

RETRYING = "cannot send, and will try again"


def test_an_outage_of_podledger_loses_no_event_and_no_time(scene, start_own_server):
    start_own_server()
    collector = scene.collect()
    scene.server.stop(signal.SIGKILL)
    created = scene.add_pod("brief")
    time.sleep(1.5)
    deleted = scene.delete_pod("brief")
    start_own_server()

    # Stopping sends what is buffered, without waiting for the back-off.
    assert collector.stop(signal.SIGTERM) == 0
    assert logged(collector, RETRYING)
    assert logged(collector, "stopped, with everything sent")
    ((start, end, _),) = scene.holds()["brief"]
    assert start == created
    assert end in deleted


def test_a_restarted_collector_makes_up_for_the_gap(scene):
    starts = {name: scene.add_pod(name) for name in ("stays", "goes")}
    scene.collect().stop(signal.SIGKILL)
    scene.delete_pod("goes")
    starts["comes"] = scene.add_pod("comes")
    restarted = time.time()
    scene.collect()
    holds = scene.holds()
    assert holds["stays"] == [(starts["stays"], None, "100m")]
    assert holds["comes"] == [(starts["comes"], None, "100m")]
    assert restarted < holds["goes"][0][1] <= time.time()


def test_past_the_buffer_it_says_so_and_lists_again(scene):
    refusal, delivered = [None], []

    def refuse(path, body):
        if refusal[0] is None:
            delivered.append(path.encode() + body)
        return refusal[0]

    scene.add_pod("goes")
    names = [f"web-{number}" for number in range(12)]
    with gateway(scene.url, refuse) as url:
        collector = scene.collect("--url", url, "--namespace", scene.name, "--buffer", "2Ki", "--page-size", 2)
        refusal[0] = 401  # a token can be mended, so it is no reason to drop anything
        for name in names:
            scene.add_pod(name)
        assert "the buffer of 2,048 bytes is full" in wait_for_log(collector, "listing again")["reason"]
        overflowed_at = time.time()
        scene.delete_pod("goes")
        time.sleep(2)
        delivered.clear()
        refusal[0] = None
        wait_for_log(collector, "sent a snapshot", 2)  # of a list that is several times the buffer
        assert scene.running() == set(names)
        scene.catch_up()
        collector.stop()
    assert len(logged(collector, "listing again")) == 1
    before_the_snapshot = b"".join(delivered).partition(b"/v1/snapshots")[0]
    heartbeats = re.findall(rb'"BOOKMARK","object":{},"observed_at":([0-9]+)', before_the_snapshot)
    assert all(int(heartbeat) <= overflowed_at for heartbeat in heartbeats)
    assert b'"BOOKMARK","object":{},"observed_at":' in b"".join(delivered)


def test_large_batches_are_split_and_a_bad_event_is_dropped(scene):
    def refuse(_, body):
        return 413 if body.count(b"\n") >= 2 else 400 if b"bad-pod" in body else None

    names = [f"web-{number}" for number in range(5)]
    for name in (*names, "bad-pod"):
        scene.add_pod(name)
    with gateway(scene.url, refuse) as url:
        collector = scene.collect("--url", url, "--namespace", scene.name)
        collector.stop()
    assert scene.running() == set(names)
    assert [entry["name"] for entry in logged(collector, "dropped an event that podledger cannot take")] == ["bad-pod"]


def test_an_event_that_always_breaks_the_service_is_dropped_but_not_during_an_outage(scene):
    refusals = []

    def refuse(_, body):
        if len(refusals) < 8 or b"bad-pod" in body:
            refusals.append(body)
            return 500
        return None

    with gateway(scene.url, refuse) as url:
        sender = Sender(ServiceClient(url), scene.name, None, lambda: "v1.34.3", once=False)
        sender.stopping.set()
        for name in ("web", "bad-pod"):
            sender.send([EventBatch.of("ADDED", [pod(name)], int(time.time()))])
    assert [item["name"] for item in scene.get(f"/v1/pods?cluster={scene.name}")["items"]] == ["web"]


def test_a_dropped_deletion_makes_a_list_due_for_its_own_kind_only(scene):
    with gateway(scene.url, lambda _, body: 422 if b"DELETED" in body else None) as url:
        sender = Sender(ServiceClient(url), scene.name, None, lambda: "v1.34.3", once=False)
        sender.send([EventBatch.of("DELETED", [{"kind": "Node", "metadata": {"name": "old"}}], int(time.time()))])
    assert [sender.lost_a_deletion[kind].is_set() for kind in ("Node", "Pod")] == [True, False]


def stored_after_sending(scene, names, refuse):
    with gateway(scene.url, refuse) as url:
        sender = Sender(ServiceClient(url), scene.name, None, lambda: "v1.34.3", once=False)
        sender.sleep = lambda _: None
        sender.send([EventBatch.of("ADDED", map(pod, names), int(time.time()))])
    return {item["name"] for item in scene.get(f"/v1/pods?cluster={scene.name}")["items"]}


@pytest.mark.parametrize(
    ("status", "refused"),
    [(503, b'"ADDED"'), (504, b'"ADDED"'), (500, b'"type"')],
    ids=["503 for pods", "504 for pods", "500 for every write"],
)
def test_no_event_is_dropped_though_an_empty_body_passes(scene, status, refused):
    statuses = [status] * 40

    def refuse(_, body):
        return statuses.pop() if refused in body and statuses else None

    assert stored_after_sending(scene, ["a", "b"], refuse) == {"a", "b"}
    assert not statuses


def test_a_body_that_is_too_slow_for_the_service_is_split(scene):
    assert stored_after_sending(scene, ["a", "b"], lambda _, body: 504 if b"\n" in body else None) == {"a", "b"}


def test_only_the_event_that_breaks_the_service_is_dropped_from_a_batch(scene):
    names = ["bad-pod", "a", "b"]
    assert stored_after_sending(scene, names, lambda _, body: 500 if b"bad-pod" in body else None) == {"a", "b"}
