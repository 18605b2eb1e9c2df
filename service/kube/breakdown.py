"""What one pod reserves, and why."""

from dataclasses import dataclass, field, replace

from msgspec import Struct

from service.errors import FieldError, InvalidError, WarningMessage
from service.kube import resize, startup
from service.kube.admission import Policies, admit, settle
from service.kube.claims import read_claims, with_claims
from service.kube.downward import downward_values
from service.kube.gates import gate_warnings
from service.kube.objects import PodSpec, PodStatus
from service.kube.phases import RUNNING, peak_of, phase_sums, with_overhead
from service.kube.pod import SIDES, Container, Pod, Requirements, Side, read_pod
from service.kube.pod_level import PodLevel, pod_level_of
from service.kube.qos import QOS_CLASSES, QosClass, qos_class
from service.kube.quantity import ZERO
from service.kube.resize import Views
from service.kube.resources import COMPUTE, ResourceList, add, difference, in_order, largest
from service.kube.versions import Rules

# Stored with each breakdown. Raise it whenever the same input would give another result.
CALCULATOR_VERSION = 2

POD_LEVEL, POD_STATUS = "pod-level", "pod-status"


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
    before_overhead: ResourceList
    phases: list[ResourceList]  # one per init step, then the running phase; without overhead
    decided_by: dict[str, str]


@dataclass(frozen=True, slots=True)
class Breakdown:
    rules: Rules
    requests: Total
    limits: Total
    containers: list[Container]
    ephemeral: list[Container]
    pod_level: Requirements | None  # like the containers, with what it holds during a resize
    claims: ResourceList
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
    status = source.status if options.status else None
    views = _views(pod, status, options, errors)
    containers = [_largest_of(versions) for versions in zip(*views.values(), strict=True)]
    claims = read_claims(source.status, rules, errors) if source.status else {}
    levels = {side: pod_level_of(pod, status, side, rules, errors) for side in SIDES}
    annotations_path = f"{source.prefix}metadata.annotations"
    starting = startup.while_starting(containers, source.annotations, annotations_path, side_errors)
    started = [startup.once_started(view, source.annotations, annotations_path, side_errors) for view in views.values()]
    if errors:
        raise InvalidError(dict.fromkeys(errors))
    pod.warnings.extend(WarningMessage("field-ignored", str(each)) for each in dict.fromkeys(side_errors))
    pod.warnings.extend(startup.guesses(containers, source.annotations))
    if policies:
        pod.warnings.extend(gate_warnings(pod, status, bool(claims), rules))

    if not options.overhead:
        pod.overhead, pod.overhead_source = {}, None
    if pod.overhead and levels["requests"].reads_status:
        message = f"overhead is counted once, but a bug in Kubernetes {rules} may make the scheduler book it twice"
        pod.warnings.append(WarningMessage("overhead-booked-twice", message))
    requests, limits = (_total(pod, views, claims, levels[side], side, rules) for side in SIDES)
    own_requests, own_limits = levels["requests"].own, levels["limits"].own
    startup_phase = None if starting is None else phase_sums(starting, "requests")[-1]
    running = largest(*(phase_sums(view, "requests")[-1] for view in started))
    unbounded = [n for n in COMPUTE if not own_limits.get(n) and not all(c.limits.get(n) for c in containers)]
    return Breakdown(
        rules=rules,
        requests=requests,
        limits=limits,
        containers=containers,
        ephemeral=pod.ephemeral,
        pod_level=pod.pod_level and replace(pod.pod_level, requests=own_requests, limits=own_limits),
        claims=claims,
        overhead=pod.overhead,
        overhead_source=pod.overhead_source,
        qos=qos,
        unbounded=unbounded,
        startup_phase=startup_phase,
        startup=largest(requests.reserved, add(startup_phase, claims, pod.overhead) if startup_phase else {}),
        steady=add(_steady(running, requests) | own_requests, pod.overhead),
        downward=downward,
        warnings=pod.warnings,
    )


def _views(pod: Pod, status: PodStatus | None, options: BreakdownOptions, errors: list[FieldError]) -> Views:
    views: Views = {"desired": pod.containers}
    if status:
        views = resize.views(pod.containers, status, options.rules, errors)
        if resize.is_infeasible(status, options.rules):
            message = "the node cannot fit the resize in the spec, so the pod holds what its status reports"
            pod.warnings.append(WarningMessage("resize-infeasible", message))
    return _with_missing_requests(views, options.missing_requests) if options.missing_requests else views


def _with_missing_requests(views: Views, missing: ResourceList) -> Views:
    """Each view is filled on its own, so a request that only the spec has is still missing from the status."""
    for versions in zip(*views.values(), strict=True):
        written = _largest_of(versions).requests
        for name, quantity in missing.items():
            if name not in written or (quantity > written[name] and any(name not in c.requests for c in versions)):
                versions[0].defaulted[f"requests.{name}"] = "missing_requests"
    return {key: [replace(c, requests=missing | c.requests) for c in view] for key, view in views.items()}


def _largest_of(versions: tuple[Container, ...]) -> Container:
    return replace(
        versions[0],
        requests=largest(*(version.requests for version in versions)),
        limits=largest(*(version.limits for version in versions)),
    )


def _total(pod: Pod, views: Views, claims: ResourceList, level: PodLevel, side: Side, rules: Rules) -> Total:
    by_view = {key: phase_sums(view, side) for key, view in views.items()}
    phases = [largest(*sums) for sums in zip(*by_view.values(), strict=True)]
    peak = peak_of(phases)
    totals = {key: peak_of(sums) for key, sums in by_view.items()}
    for key in totals:
        # What is actuated includes the claims already, and nothing allocates a limit.
        if claims and (key == "desired" or (key, side) == ("allocated", "requests")):
            totals[key] = with_claims(totals[key], claims, side, rules)
    held = from_containers = largest(*totals.values())
    if level.stand_in is not None:
        held = largest(totals.get("desired", {}), level.stand_in)
    held = held | level.reported | level.own
    reserved = with_overhead(held, pod.overhead, side)
    steps = [(f"init:{c.name}", sums) for c, sums in zip(pod.containers, phases[:-1], strict=False)]

    def decider(name: str) -> str:
        if name in level.own:
            return POD_LEVEL
        if held.get(name, ZERO) != from_containers.get(name, ZERO):
            return POD_STATUS
        return next(label for label, sums in [(RUNNING, phases[-1]), *steps] if sums.get(name) == peak.get(name))

    return Total(reserved, held, phases, {name: decider(name) for name in in_order(reserved)})


def _steady(running: ResourceList, requests: Total) -> ResourceList:
    """What the pod holds beyond its largest phase, for claims or by its status, does not end with startup."""
    held = requests.before_overhead
    beyond = {name: more for name, more in difference(held, peak_of(requests.phases)).items() if more > ZERO}
    return {name: min(needed, held[name]) for name, needed in add(running, beyond).items() if name in held}
