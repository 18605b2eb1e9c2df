import threading
from functools import partial
from unittest.mock import Mock

import pytest

from service.client.retry import with_retries
from service.collector.api_server import GONE, ApiServerError, ListMeta, ListPage, WatchEvent
from service.collector.buffer import SendBuffer
from service.collector.kinds import NODE
from service.collector.object_watchers import ClusterObjectWatcher


def failing_watch(error, *resource_versions):
    yield from (WatchEvent("BOOKMARK", {"metadata": {"resourceVersion": each}}) for each in resource_versions)
    raise error


def test_progress_resets_the_backoff_and_only_an_expired_watch_lists_again(monkeypatch):
    pauses, down = [], ApiServerError("down")
    monkeypatch.setattr("service.collector.watchers.with_retries", partial(with_retries, sleep=pauses.append))
    api = Mock()
    api.pages.side_effect = [[ListPage(ListMeta("1"), [])], [ListPage(ListMeta("7"), [])]]
    api.watch.side_effect = [
        failing_watch(down),
        failing_watch(down),
        failing_watch(down, "2"),
        failing_watch(ApiServerError("expired", GONE)),
        failing_watch(down),
        [],  # runs its full time
        failing_watch(down),
        KeyboardInterrupt,
    ]
    with pytest.raises(KeyboardInterrupt):
        ClusterObjectWatcher(api, NODE, None, 500, threading.Event()).run(SendBuffer(2**20), 0)
    assert [call.args[1] for call in api.watch.call_args_list] == ["1", "1", "1", "2", "7", "7", "7", "7"]
    for pause, most in zip(pauses, [0.5, 1, 0.5, 1, 2, 0.5], strict=True):
        assert most / 2 <= pause <= most
    assert api.read_version.call_count == 1 + len(pauses)
