"""The init and sidecar formula (KEP-753; component-helpers `resource.PodRequests` and `PodLimits`)."""

from collections.abc import Sequence
from typing import Final

from service.kube.pod import Container, Side
from service.kube.resources import ResourceList, add, largest

RUNNING: Final = "running"


def phase_sums(containers: Sequence[Container], side: Side) -> list[ResourceList]:
    """What each init step needs, in order, and last what the running phase needs.

    A step needs its own container plus the sidecars before it. Running needs all app containers and all sidecars.
    """
    steps = []
    sidecars: ResourceList = {}
    for container in containers:
        if container.role == "sidecar":
            sidecars = add(sidecars, container.side(side))
            steps.append(sidecars)
        elif container.role == "init":
            steps.append(add(container.side(side), sidecars))
    return [*steps, add(*(c.side(side) for c in containers if c.role == "app"), sidecars)]


def peak_of(sums: Sequence[ResourceList]) -> ResourceList:
    """The largest phase, per resource. The running phase wins a tie."""
    return largest(sums[-1], *sums[:-1])


def aggregate(containers: Sequence[Container], side: Side) -> ResourceList:
    return peak_of(phase_sums(containers, side))


def with_overhead(total: ResourceList, overhead: ResourceList, side: Side) -> ResourceList:
    """Overhead adds to every request, but a resource with no limit stays without one."""
    return add(total, overhead if side == "requests" else {n: q for n, q in overhead.items() if total.get(n)})
