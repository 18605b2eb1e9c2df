"""One test's view of the control plane and of podledger: a namespace in the first, and a cluster in the second."""

import json
import time

from tests.support.kubelet import seconds
from tests.support.objects import container
from tests.support.processes import wait_for


class Scene:
    def __init__(self, plane, server, processes, name):
        self.plane, self.server, self.processes, self.name = plane, server, processes, name
        self.url = server.url
        self.pods = f"/api/v1/namespaces/{name}/pods"
        self.headers = {}

    def arguments(self, *more):
        """A flag in `more` overrides the one here."""
        return "collect", "--kubeconfig", self.plane.kubeconfig, "--url", self.url, "--cluster", self.name, *more

    def collect(self, *more, **environment):
        collector = self.processes.start(*self.arguments("--heartbeat", 1, *more), **environment)
        wait_for_log(collector, "sent a snapshot")
        return collector

    def once(self, *more, **environment):
        status, _, errors = self.processes.run(*self.arguments("--once", *more), **environment)
        return status, errors

    def add_pod(self, name, cpu="100m", **fields):
        """On a node, and with a status that says since when."""
        spec = {"nodeName": "node-1", "containers": [container(cpu=cpu, **fields)]}
        pod = self.plane.ok("POST", self.pods, {"metadata": {"name": name}, "spec": spec})
        return seconds(pod["metadata"]["creationTimestamp"])

    def delete_pod(self, name):
        """The seconds in which it may have happened."""
        before = int(time.time())
        self.plane.ok("DELETE", f"{self.pods}/{name}?gracePeriodSeconds=0")
        return range(before, int(time.time()) + 1)

    def get(self, path):
        return self.server.ok(path, **self.headers)

    def holds(self):
        """Of each pod in the namespace, by name: (start, end, cpu)."""
        return {
            item["name"]: [
                (seconds(hold["start"]), hold["end"] and seconds(hold["end"]), hold["requests"]["cpu"])
                for hold in item["holds"]
            ]
            for item in self.get(f"/v1/pods?cluster={self.name}&namespace={self.name}&limit=1000")["items"]
        }

    def running(self):
        return {name for name, holds in self.holds().items() if holds and holds[-1][1] is None}

    def wait_until_running(self, *names):
        wait_for(lambda: self.running() == set(names), f"just {names} to be running")

    def as_of(self):
        return seconds(self.get(f"/v1/clusters/{self.name}")["as_of"])

    def catch_up(self):
        now = time.time()
        wait_for(lambda: self.as_of() >= now, "a heartbeat")


def logged(collector, message, **fields):
    entries = map(json.loads, collector.log.read_text().split("\n")[:-1])
    return [entry for entry in entries if entry.items() >= {"message": message, **fields}.items()]


def wait_for_log(collector, message, count=1, **fields):
    def found():
        assert collector.process.poll() is None, collector.log.read_text()
        return logged(collector, message, **fields)[count - 1 :]

    return wait_for(found, f"{message!r} in {collector.log}")[0]
