"""A generated fleet's pod lifetimes."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from benchmarks.pods import Template
from service.history.holds import DAY

YEAR = 365 * DAY
BIG_WORKLOAD = ("team-0", "CronJob", "job-0")


class Lifetime(NamedTuple):
    template: Template
    start: int
    end: int


@dataclass(frozen=True)
class Fleet:
    """A fifth of the workloads are CronJobs. Deployments get a new image each week and a new size each month."""

    workloads: int
    pods_a_year: int
    replicas: int  # of a Deployment, on average
    start: int

    def template(self, index: int, time: int) -> Template:
        is_job = index % 5 == 0
        age = time - self.start + index * 7919
        size = Random(f"{index}/{0 if is_job else age // (30 * DAY)}")
        return Template(
            namespace=f"team-{index // 5 % 50}",
            kind="CronJob" if is_job else "Deployment",
            name=f"{'job' if is_job else 'service'}-{index}",
            team=f"team-{index // 5 % 20}",
            release=age // (7 * DAY) + 1,
            millicores=size.randrange(1, 40) * 50,
            mebibytes=size.randrange(1, 32) * 128,
            meshed=index % 3 == 1,
        )

    def days(self, count: int) -> Iterator[list[Lifetime]]:
        """The pods that start on each day. One CronJob has a tenth of them, and the two kinds share the rest."""
        random, jobs = Random(1), self.workloads // 5
        share = 0.45 * self.pods_a_year
        slots = [
            (index, self.start)
            for index in range(self.workloads)
            for _ in range(1 if index % 5 == 0 else random.randrange(1, 2 * self.replicas))
        ]
        life, period = round(YEAR * (len(slots) - jobs) / share), round(YEAR * (jobs - 1) / share)
        for midnight in range(self.start + DAY, self.start + (count + 1) * DAY, DAY):
            started = []
            templates = [self.template(index, midnight - DAY) for index in range(self.workloads)]
            for slot, (index, time) in enumerate(slots):
                while time < midnight:
                    if index % 5:
                        end = time + random.randrange(life // 4, life * 7 // 4)
                        following = end - random.randrange(20)  # a new pod starts before the old one has gone
                    else:
                        end = time + random.randrange(5, 120)
                        following = time + (period + index % 61 - 30 if index else YEAR * 10 // self.pods_a_year)
                    started.append(Lifetime(templates[index], time, end))
                    time = following
                slots[slot] = index, time
            yield started
