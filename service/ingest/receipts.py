"""What a sender is told of what was stored."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from service.errors import FieldError, WarningMessage


class Receipt(Struct):
    cluster: str
    observed_at: datetime
    as_of: datetime | None
    pods: Annotated[int, Meta(description="Sightings of observed pods.")]
    presumed_gone: Annotated[int, Meta(description="Open pods that this complete snapshot misses.")]


class IngestReceipt(Receipt):
    new: Annotated[int, Meta(description="Observed pods that were not known.")]
    changed: int
    unchanged: int
    declared: Annotated[int, Meta(description="Manifests, and Pods without a uid.")]
    remembered: Annotated[
        int, Meta(description="Nodes, Namespaces, quotas, policies, and workloads sent for their labels.")
    ]
    skipped: Annotated[
        dict[str, int], Meta(description="Other objects, and templates that a controller owns, by kind.")
    ]
    errors: Annotated[list[FieldError], Meta(description="With `on_error=skip`, why objects were left out.")]
    warnings: list[WarningMessage]


class SnapshotReceipt(Receipt):
    awaited: Annotated[int, Meta(description="Listed pods that have not arrived. They may still.")]
