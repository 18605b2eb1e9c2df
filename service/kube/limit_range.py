"""LimitRanges: their own defaults and validation, and the LimitRanger admission plugin."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from service.errors import FieldError
from service.kube.objects import LimitRangeItem, LimitRangeSpec
from service.kube.phases import aggregate
from service.kube.pod import SIDES, Pod, Requirements
from service.kube.quantity import NANO, ONE, Quantity
from service.kube.resources import COMPUTE, ResourceList, allows_overcommit, as_stored, name_problem, read_resources
from service.kube.versions import Rules


@dataclass(frozen=True, slots=True)
class Bounds:
    """One Container or Pod item of a LimitRange."""

    source: str
    type: str
    min: ResourceList
    max: ResourceList
    default: ResourceList
    default_request: ResourceList
    ratio: ResourceList


def read_limit_range(name: str, spec: LimitRangeSpec, errors: list[FieldError]) -> list[Bounds]:
    found: dict[str, Bounds] = {}
    for index, item in enumerate(spec.limits or ()):
        path = f"spec.limits[{index}]"
        if item.type in found:
            errors.append(FieldError(f"{path}.type", f"a LimitRange may have one item of type {item.type}: merge them"))
        elif item.type in ("Container", "Pod"):
            found[item.type] = bounds = _read_item(f"LimitRange/{name}", item, path, errors)
            errors.extend(_item_errors(bounds, path))
        elif item.type != "PersistentVolumeClaim" and "/" not in (item.type or ""):
            errors.append(FieldError(f"{path}.type", "must be Container, Pod or PersistentVolumeClaim"))
    return list(found.values())


def _read_item(source: str, item: LimitRangeItem, path: str, errors: list[FieldError]) -> Bounds:
    def read(value: object, key: str) -> ResourceList:
        resources = read_resources(value, f"{path}.{key}", errors)
        errors.extend(FieldError(f"{path}.{key}[{n}]", problem) for n in resources if (problem := name_problem(n)))
        return as_stored(resources)

    least, most = read(item.min, "min"), read(item.max, "max")
    default, request = read(item.default, "default"), read(item.default_request, "defaultRequest")
    if item.type == "Container":
        default = most | default
        request = least | default | request
    ratio = read(item.max_limit_request_ratio, "maxLimitRequestRatio")
    return Bounds(source, item.type or "", least, most, default, request, ratio)


def _item_errors(item: Bounds, path: str) -> Iterator[FieldError]:
    if item.type == "Pod" and (item.default or item.default_request):
        yield FieldError(path, "type Pod takes no default or defaultRequest: use type Container")
    rising = {"min": item.min, "defaultRequest": item.default_request, "default": item.default, "max": item.max}
    for (low_key, low), (high_key, high) in combinations(rising.items(), 2):
        for name in low.keys() & high.keys():
            if low[name] > high[name]:
                yield FieldError(f"{path}.{low_key}[{name}]", f"{low[name]} is above the {high_key} of {high[name]}")
    for name, ratio in item.ratio.items():
        spread_known = name in item.min and name in item.max
        if ratio < ONE or (spread_known and ratio.nanos * item.min[name].nanos > item.max[name].nanos * NANO):
            yield FieldError(f"{path}.maxLimitRequestRatio[{name}]", f"{ratio} must lie between 1 and max/min")
    for name, limit in item.default.items():
        if not allows_overcommit(name) and item.default_request.get(name, limit) != limit:
            yield FieldError(f"{path}.defaultRequest[{name}]", f"must equal the default of {limit}")


def apply_defaults(pod: Pod, limit_ranges: list[Bounds]) -> None:
    for bounds in limit_ranges:
        for container in pod.containers:
            container.default("limits", bounds.default, bounds.source)
            container.default("requests", bounds.default_request, bounds.source)


def bound_errors(pod: Pod, limit_ranges: list[Bounds], rules: Rules) -> Iterator[FieldError]:
    for bounds in limit_ranges:
        for block in pod.containers if bounds.type == "Container" else [_totals(pod)]:
            for side, name, problem in _breaches(block, bounds, rules):
                message = f"{problem} that {bounds.source} sets for each {bounds.type.lower()}"
                yield FieldError(f"{block.path}.resources.{side}[{name}]", message)


def _totals(pod: Pod) -> Requirements:
    """The LimitRanger's own view of a pod: no overhead, and no pod-level hugepages."""
    totals = Requirements(path=pod.path, requests={}, limits={})
    for side in SIDES:
        totals.side(side).update(aggregate(pod.containers, side))
        if pod.pod_level:
            totals.side(side).update({n: q for n, q in pod.pod_level.side(side).items() if n in COMPUTE})
    return totals


def _breaches(block: Requirements, bounds: Bounds, rules: Rules) -> Iterator[tuple[str, str, str]]:
    for name, least in bounds.min.items():
        if name not in block.requests:
            yield "requests", name, f"must be set, to meet the minimum of {least}"
        for side in SIDES:
            if (value := block.side(side).get(name, least)) < least:
                yield side, name, f"{value} is below the minimum of {least}"
    for name, most in bounds.max.items():
        if name not in block.limits:
            yield "limits", name, f"must be set, to meet the maximum of {most}"
        for side in SIDES:
            if (value := block.side(side).get(name, most)) > most:
                yield side, name, f"{value} is above the maximum of {most}"
    for name, ratio in bounds.ratio.items():
        request, limit = block.requests.get(name), block.limits.get(name)
        if not request or not limit:
            yield "limits" if request else "requests", name, f"must be above zero, to meet the ratio of {ratio}"
        elif _exceeds_ratio(request, limit, ratio, rules):
            yield "limits", name, f"{limit} over a request of {request} is above the ratio of {ratio}"


def _exceeds_ratio(request: Quantity, limit: Quantity, ratio: Quantity, rules: Rules) -> bool:
    if rules.exact_limit_ratio:
        return limit.nanos * NANO > ratio.nanos * request.nanos
    # Upstream divides in float64, and so refuses some pods that sit exactly on the ratio.
    return float(limit.milli_value) / float(request.milli_value) * 1000 > ratio.milli_value
