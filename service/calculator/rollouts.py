"""What a workload holds while its pods are replaced, when the old ones have another size than the new."""

from collections.abc import Sequence
from typing import NamedTuple

from service.kube.quantity import ZERO, Quantity
from service.kube.replicas import Replicas, Scale

Sizes = Sequence[tuple[Quantity, int]]  # each with its number of pods


class Rollout(NamedTuple):
    peak: Quantity  # if nothing holds it back
    least_peak: Quantity  # if a quota does. With less room than this, it gets stuck


def rollout(scale: Scale, replicas: Replicas, new: Quantity, old: Sizes) -> Rollout:
    """Without old pods, it is the next rollout of the new ones."""
    desired, unavailable = replicas.desired, scale.most_unavailable(replicas.desired)
    if unavailable == desired and replicas.peak == desired:
        return Rollout(new * desired, new * desired)
    old = [each for each in old if each[1]] or [(new, desired)]
    # A Deployment that is also scaled up scales its old pods first.
    missing = desired - sum(count for _, count in old) if replicas.peak > desired else 0
    old = _largest([*old, (old[-1][0], max(missing, 0))], desired)
    # Only a new pod can be refused, so there is at least one.
    peak = new + _total(_largest([*old, (new, desired - 1)], replicas.peak - 1))
    if scale.keeps_old:
        return Rollout(peak, peak)
    # When the nth new pod is made, as many old ones are left as keep it available. The sum bends only at these.
    turns = {1, desired - unavailable, desired - unavailable + 1, desired}
    needs = (new * n + _total(_largest(old, desired - unavailable - n + 1)) for n in turns if 1 <= n <= desired)
    return Rollout(peak, min(peak, max(needs)))


def _largest(sizes: Sizes, count: int) -> Sizes:
    taken = []
    for size, available in sorted(sizes, reverse=True):
        taken.append((size, pods := max(0, min(available, count))))
        count -= pods
    return taken


def _total(sizes: Sizes) -> Quantity:
    return sum((size * count for size, count in sizes), ZERO)
