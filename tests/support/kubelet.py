"""Plays the kubelet in one namespace: starts bound pods, finishes Jobs, applies resizes, removes deleted pods."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime

from tests.support.objects import stamp

JOB_SECONDS = 5


def seconds(timestamp):
    return int(datetime.fromisoformat(timestamp).timestamp())


def scheduled_at(pod):
    (condition,) = (each for each in pod["status"]["conditions"] if each["type"] == "PodScheduled")
    return seconds(condition["lastTransitionTime"])


@contextmanager
def stand_in_kubelet(plane, namespace):
    path, stop = f"/api/v1/namespaces/{namespace}/pods", threading.Event()

    def run():
        while not stop.wait(0.2):
            for pod in plane.ok("GET", path)["items"]:
                _tend(plane, f"{path}/{pod['metadata']['name']}", pod)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        try:
            yield
        finally:
            stop.set()
            running.result()


def _tend(plane, path, pod):
    spec, status = pod["spec"], pod["status"]
    if "deletionTimestamp" in pod["metadata"]:
        plane.request("DELETE", f"{path}?gracePeriodSeconds=0")
    elif "nodeName" in spec and status["phase"] != "Succeeded":
        started = scheduled_at(pod)  # containers start at once, so a Job holds its node for just JOB_SECONDS
        done = spec["restartPolicy"] != "Always" and time.time() >= started + JOB_SECONDS
        applied = {each["name"]: each["resources"] for each in status.get("containerStatuses", [])}
        if done or applied != {each["name"]: each["resources"] for each in spec["containers"]}:
            finished = stamp(started + JOB_SECONDS) if done else None
            plane.request("PATCH", f"{path}/status", {"status": _status(spec, stamp(started), finished)})


def _status(spec, started, finished):
    ended = {"exitCode": 0, "reason": "Completed", "startedAt": started, "finishedAt": finished}
    return {
        "phase": "Succeeded" if finished else "Running",
        "startTime": started,
        "conditions": [
            {"type": kind, "status": str(not finished), "lastTransitionTime": finished or started}
            for kind in ("ContainersReady", "Ready")
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "restartCount": 0,
                "ready": not finished,
                "started": not finished,
                "state": {"terminated": ended} if finished else {"running": {"startedAt": started}},
                "resources": container["resources"],
                "allocatedResources": container["resources"].get("requests"),
            }
            for container in spec["containers"]
        ],
    }
