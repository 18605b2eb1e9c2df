"""What a pod's DRA claims take from its node's allocatable (KEP-5517), as the scheduler notes it in the status."""

from service.errors import FieldError
from service.kube.objects import ClaimStatus, PodStatus
from service.kube.pod import Side
from service.kube.resources import MAX_NAMES, ResourceList, add, as_stored, is_hugepages, read_resources, times
from service.kube.versions import Rules

CLAIMS_PATH = "status.nodeAllocatableResourceClaimStatuses"


def read_claims(status: PodStatus, rules: Rules, errors: list[FieldError]) -> ResourceList:
    """The sum of all claims. One that containers share is listed once."""
    if not rules.node_allocatable_claims:
        return {}
    total: ResourceList = {}
    for index, claim in enumerate(status.node_allocatable_resource_claim_statuses or ()):
        total = add(total, _read_claim(claim, f"{CLAIMS_PATH}[{index}]", rules, errors))
        if len(total) > MAX_NAMES:
            errors.append(FieldError(CLAIMS_PATH, f"names more than {MAX_NAMES} resources, which is the limit"))
            return {}
    return total


def with_claims(total: ResourceList, claims: ResourceList, side: Side, rules: Rules) -> ResourceList:
    """Claims add to every request. Of the limits, they add to those that exist, and to hugepages."""
    if side == "requests":
        return add(total, claims)
    if not rules.claim_mappings:
        return total
    return add(total, {name: quantity for name, quantity in claims.items() if name in total or is_hugepages(name)})


def _read_claim(claim: ClaimStatus, path: str, rules: Rules, errors: list[FieldError]) -> ResourceList:
    def read(name: str | None, quantity: object, key: str) -> ResourceList:
        return as_stored(read_resources({name or "": quantity}, f"{path}.{key}", errors))

    if not rules.claim_mappings:
        return as_stored(read_resources(claim.resources, f"{path}.resources", errors))
    parts = [read(each.name, each.quantity, "mapping") for each in claim.mapping or () if each.quantity is not None]
    for overhead in claim.overhead or ():
        parts.append(read(overhead.name, overhead.per_pod, "overhead"))
        parts.append(times(read(overhead.name, overhead.per_container, "overhead"), len(claim.containers or ())))
    return add(*parts)
