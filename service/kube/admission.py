"""What happens to a manifest between `kubectl apply` and etcd, in the API server's order."""

from dataclasses import dataclass, field

from service.errors import FieldError, WarningMessage, quoted
from service.kube import defaults, limit_range
from service.kube.limit_range import Bounds
from service.kube.pod import Pod
from service.kube.resources import ResourceList, ordered
from service.kube.validation import pod_errors
from service.kube.versions import Rules


@dataclass(frozen=True, slots=True)
class Policies:
    """What the cluster would apply to a new pod in one namespace."""

    limit_ranges: list[Bounds] = field(default_factory=list)
    runtime_classes: dict[str, ResourceList] = field(default_factory=dict)


def settle(pod: Pod, rules: Rules, limit_ranges: list[Bounds]) -> None:
    """Defaults and rounding."""
    defaults.copy_limits_to_requests(pod)
    if not rules.pod_level_fixes:
        defaults.default_pod_level(pod, rules)  # on sums that are not yet rounded
    defaults.round_quantities(pod)
    limit_range.apply_defaults(pod, limit_ranges)
    defaults.default_pod_level(pod, rules)  # older servers do it again when they read the pod back


def admit(pod: Pod, rules: Rules, policies: Policies, errors: list[FieldError]) -> None:
    """Default the pod in place, and add to `errors` every reason why the API server would refuse it."""
    all_read = not errors
    settle(pod, rules, policies.limit_ranges)
    _apply_runtime_class(pod, policies.runtime_classes, errors)
    errors.extend(pod_errors(pod, rules))
    if all_read:  # else a quantity that could not be read would also be reported as missing
        errors.extend(limit_range.bound_errors(pod, policies.limit_ranges, rules))


def _apply_runtime_class(pod: Pod, classes: dict[str, ResourceList], errors: list[FieldError]) -> None:
    name = pod.spec.runtime_class_name
    if name in classes:
        if pod.overhead and pod.overhead != classes[name]:
            sets = {resource: str(quantity) for resource, quantity in ordered(classes[name]).items()}
            problem = f"differs from RuntimeClass {name}, which sets {sets or 'none'}: remove it"
            errors.append(FieldError(f"{pod.path}.overhead", problem))
        elif not pod.overhead and classes[name]:
            pod.overhead, pod.overhead_source = classes[name], f"RuntimeClass/{name}"
    elif name:
        message = f"RuntimeClass {quoted(name)} is not known, so its overhead may be missing: send it along"
        pod.warnings.append(WarningMessage("unknown-runtime-class", message))
    elif pod.overhead:
        message = "spec.overhead is counted, but Kubernetes accepts it only from a RuntimeClass"
        pod.warnings.append(WarningMessage("overhead-without-runtime-class", message))
