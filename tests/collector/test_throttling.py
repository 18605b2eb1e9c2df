"""An API server that answers 429."""

import time
from itertools import pairwise

from service.collector.run import LIST_ATTEMPTS
from tests.support.control_plane import ADMIN_TOKEN
from tests.support.gateway import gateway
from tests.support.processes import wait_for

NAMES = {"web-0", "web-1", "web-2"}


def test_a_list_waits_and_goes_on_from_its_page(scene, plane, tmp_path):
    first_pages, second_pages = [], []

    def throttle(path, _):
        if "/pods?" not in path:
            return None
        requests, refusals = (second_pages, LIST_ATTEMPTS) if "continue=" in path else (first_pages, 1)
        requests.append(time.monotonic())
        return 429 if len(requests) <= refusals else None

    for name in NAMES:
        scene.add_pod(name)
    with gateway(plane.url, throttle, plane.tls, retry_after=2) as url:
        kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": ADMIN_TOKEN}, url)
        status, errors = scene.once("--kubeconfig", kubeconfig, "--namespace", scene.name, "--page-size", 2)
    assert (status, len(first_pages), len(second_pages)) == (0, 2, LIST_ATTEMPTS + 1), errors
    assert all(later - earlier >= 2 for each in (first_pages, second_pages) for earlier, later in pairwise(each))
    assert scene.running() == NAMES


def test_a_watch_waits_and_resumes_without_a_list(scene, plane, tmp_path):
    lists, watches = [], []

    def throttle(path, _):
        if "/pods?" in path:
            (watches if "watch=true" in path else lists).append(time.monotonic())
        return 429 if "watch=true" in path else None

    with gateway(plane.url, throttle, plane.tls, retry_after=2) as url:
        kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": ADMIN_TOKEN}, url)
        scene.collect("--kubeconfig", kubeconfig, "--namespace", scene.name)
        wait_for(lambda: len(watches) >= 2, "a second watch")
    assert (len(lists), watches[1] - watches[0] >= 2) == (1, True)
