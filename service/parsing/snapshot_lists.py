"""The body that completes a snapshot which was sent in pages."""

from msgspec import Struct

from service.errors import InvalidError, TooLargeError, UnreadableError
from service.parsing.body import split_values
from service.parsing.decoding import decoder
from service.parsing.manifests import STORABLE_RULE, is_storable

MAX_UIDS = 500_000


class _Lists(Struct, forbid_unknown_fields=True):
    uids: list[str] | None = None
    limit_ranges: list[str] | None = None
    runtime_classes: list[str] | None = None


_decode = decoder(_Lists, "")


def read_snapshot_lists(body: bytes) -> tuple[list[str], dict[str, set[str]]]:
    """The pods' uids, and the names of each other kind that is listed."""
    values = split_values(body)
    if len(values) != 1 or not bytes(values[0]).startswith(b"{"):
        raise UnreadableError('the body must be one object, such as {"uids": ["..."]}')
    if body.count(b",") > 2 * MAX_UIDS or len((lists := _decode(values[0])).uids or ()) > MAX_UIDS:
        raise TooLargeError(f"a snapshot may list {MAX_UIDS:,} pods: complete one namespace at a time")
    if lists.uids is None:
        raise InvalidError("is required: list the uid of every pod in the snapshot", "uids")
    if not all(uid and is_storable(uid) for uid in lists.uids):
        raise InvalidError(f"each {STORABLE_RULE}", "uids")
    policies = {"LimitRange": lists.limit_ranges, "RuntimeClass": lists.runtime_classes}
    return lists.uids, {kind: set(names) for kind, names in policies.items() if names is not None}
