"""The statuses of the demo's ResourceQuotas, counted from their pods as the API server does."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from math import ceil

from service.demo.model import Pod
from service.demo.period import Period
from service.kube.quantity import ONE, ZERO, Quantity, parse_quantity
from service.kube.quota import QuotaStatus, unit_of_key
from service.kube.resources import ResourceList


def quota_statuses(peaks: Mapping[str, float], pods: Iterable[Pod], period: Period) -> dict[int, QuotaStatus]:
    """Gives the status from each time on. Limits follow from the peaks, so that no day's fleet exceeds them."""
    changes: dict[int, ResourceList] = defaultdict(lambda: dict.fromkeys(peaks, ZERO))
    for pod in pods:
        for since, until in pairwise([*pod.templates, pod.end]):
            for key in peaks:
                charge = (
                    ONE if key == "pods" else pod.templates[since].requests.get(key.removeprefix("requests."), ZERO)
                )
                changes[since][key] += charge
                changes[until][key] -= charge
    used, history = dict.fromkeys(peaks, ZERO), {}
    for time in sorted(time for time in changes if time <= period.now):
        history[time] = used = {key: used[key] + changes[time][key] for key in peaks}
    hard = {key: _limit(key, max(each[key] for each in history.values()), share) for key, share in peaks.items()}
    return {time: QuotaStatus(hard, each) for time, each in history.items()}


def _limit(key: str, peak: Quantity, share: float) -> Quantity:
    step = parse_quantity("1Gi") if unit_of_key(key) == "bytes" else ONE
    return step * ceil(peak.nanos / step.nanos / share)
