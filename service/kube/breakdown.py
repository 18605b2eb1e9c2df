"""What one pod reserves, and why."""

from dataclasses import dataclass, field, replace

from msgspec import Struct

from service.errors import FieldError, InvalidError, WarningMessage
from service.kube import resize, startup
from service.kube.admission import Policies, admit, settle
from service.kube.downward import downward_values
from service.kube.objects import PodSpec, PodStatus
from service.kube.phases import RUNNING, peak_of, phase_sums, with_overhead
from service.kube.pod import SIDES, Container, Pod, Requirements, Side, read_pod
from service.kube.qos import QOS_CLASSES, QosClass, qos_class
from service.kube.resources import COMPUTE, ResourceList, add, in_order, largest
from service.kube.versions import Rules

# Stored with each breakdown. Raise it whenever the same input would give another result.
CALCULATOR_VERSION = 1


class PodInput(Struct, gc=False):
    """All that a breakdown depends on in the object itself."""

    spec: PodSpec
    status: PodStatus | None = None
    annotations: dict[str, str] = {}
    prefix: str = ""  # where the pod is in its object, such as "spec.template."


@dataclass(frozen=True, slots=True)
class BreakdownOptions:
    rules: Rules = field(default_factory=Rules)
    overhead: bool = True
    status: bool = True
    missing_requests: ResourceList = field(default_factory=dict)
    allocatable: ResourceList = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Total:
    """The pod's requests, or its limits."""

    reserved: ResourceList
    phases: list[ResourceList]  # one per init step, then the running phase; without overhead
    decided_by: dict[str, str]


@dataclass(frozen=True, slots=True)
class Breakdown:
    rules: Rules
    requests: Total
    limits: Total
    containers: list[Container]
    ephemeral: list[Container]
    pod_level: Requirements | None
    overhead: ResourceList
    overhead_source: str | None
    qos: QosClass
    unbounded: list[str]
    startup_phase: ResourceList | None
    startup: ResourceList
    steady: ResourceList
    downward: dict[str, dict[str, str | None]]
    warnings: list[WarningMessage]  # about the input. `advice` has those about the outcome

    @property
    def sidecar_requests(self) -> ResourceList:
        sidecars = add(*(c.requests for c in self.containers if c.role == "sidecar"))
        # During a resize in 1.37 the containers' own maxima can add up to more than the pod holds.
        return {name: min(sidecars[name], total) for name, total in self.requests.reserved.items() if name in sidecars}


def break_down(source: PodInput, options: BreakdownOptions, policies: Policies | None) -> Breakdown:
    """Works out what the pod reserves, or raises InvalidError with every error.

    `policies` is None for a pod that a cluster has already admitted.
    """
    rules = options.rules
    errors: list[FieldError] = []
    pod = read_pod(source.spec, f"{source.prefix}spec", rules, errors)
    if policies is None:
        settle(pod, rules, [])
    else:
        admit(pod, rules, policies, errors)
    reported_qos = source.status and source.status.qos_class
    qos = next((name for name in QOS_CLASSES if name == reported_qos), None) or qos_class(pod, rules)

    # What does not change the reservation is no reason to refuse a pod that already runs.
    side_errors = errors if policies else []
    downward = downward_values(pod, rules, options.allocatable, side_errors)
    views = _views(pod, source.status, options, errors)
    containers = [_largest_of(versions) for versions in zip(*views, strict=True)]
    annotations_path = f"{source.prefix}metadata.annotations"
    starting = startup.while_starting(containers, source.annotations, annotations_path, side_errors)
    started = [startup.once_started(view, source.annotations, annotations_path, side_errors) for view in views]
    if errors:
        raise InvalidError(dict.fromkeys(errors))
    pod.warnings.extend(WarningMessage("field-ignored", str(each)) for each in dict.fromkeys(side_errors))

    if not options.overhead:
        pod.overhead, pod.overhead_source = {}, None
    requests, limits = (_total(pod, views, side, rules) for side in SIDES)
    startup_phase = None if starting is None else phase_sums(starting, "requests")[-1]
    running = largest(*(phase_sums(view, "requests")[-1] for view in started))
    unbounded = [
        name
        for name in COMPUTE
        if not _pod_level(pod, "limits", rules).get(name) and not all(c.limits.get(name) for c in containers)
    ]
    return Breakdown(
        rules=rules,
        requests=requests,
        limits=limits,
        containers=containers,
        ephemeral=pod.ephemeral,
        pod_level=pod.pod_level,
        overhead=pod.overhead,
        overhead_source=pod.overhead_source,
        qos=qos,
        unbounded=unbounded,
        startup_phase=startup_phase,
        startup=largest(requests.reserved, add(startup_phase or {}, pod.overhead)),
        steady=add(running | _pod_level(pod, "requests", rules), pod.overhead),
        downward=downward,
        warnings=pod.warnings,
    )


def _views(
    pod: Pod, status: PodStatus | None, options: BreakdownOptions, errors: list[FieldError]
) -> list[list[Container]]:
    views = [pod.containers]
    if status and options.status:
        views = resize.views(pod.containers, status, options.rules, errors)
        if resize.is_infeasible(status, options.rules):
            message = "the node cannot fit the resize in the spec, so the pod holds what its status reports"
            pod.warnings.append(WarningMessage("resize-infeasible", message))
    if options.missing_requests:
        views = [[replace(c, requests=dict(c.requests)) for c in view] for view in views]
        for versions in zip(*views, strict=True):
            requested = _largest_of(versions).requests
            missing = {name: value for name, value in options.missing_requests.items() if name not in requested}
            for container in versions:
                container.default("requests", missing, "missing_requests")
    return views


def _largest_of(versions: tuple[Container, ...]) -> Container:
    return replace(
        versions[0],
        requests=largest(*(version.requests for version in versions)),
        limits=largest(*(version.limits for version in versions)),
    )


def _pod_level(pod: Pod, side: Side, rules: Rules) -> ResourceList:
    return (
        {n: q for n, q in pod.pod_level.side(side).items() if rules.is_pod_level_resource(n)} if pod.pod_level else {}
    )


def _total(pod: Pod, views: list[list[Container]], side: Side, rules: Rules) -> Total:
    phases = [largest(*sums) for sums in zip(*(phase_sums(view, side) for view in views), strict=True)]
    peak, own = peak_of(phases), _pod_level(pod, side, rules)
    reserved = with_overhead(peak | own, pod.overhead, side)
    steps = [(f"init:{c.name}", sums) for c, sums in zip(pod.containers, phases[:-1], strict=False)]

    def decider(name: str) -> str:
        if name in own:
            return "pod-level"
        return next(label for label, sums in [(RUNNING, phases[-1]), *steps] if sums.get(name) == peak.get(name))

    return Total(reserved, phases, {name: decider(name) for name in in_order(reserved)})
