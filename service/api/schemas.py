"""The parts that replies share: a pod's breakdown, its warnings, and errors."""

from typing import Any

from marshmallow import Schema, fields, validate

from service.kube.qos import QOS_CLASSES


def text(description: str | None = None, **options: Any) -> fields.String:
    return fields.String(**_field(description, options))


def choice(*choices: str) -> fields.String:
    return text(validate=validate.OneOf(choices))


def moment(description: str | None = None, **options: Any) -> fields.String:
    return fields.String(**_field(description, options, format="date-time"))


def whole(description: str | None = None, **options: Any) -> fields.Integer:
    return fields.Integer(**_field(description, options))


def number(description: str | None = None, **options: Any) -> fields.Raw:
    """Whole numbers stay whole, and so stay exact."""
    return fields.Raw(**_field(description, options, type="number"))


def flag(description: str | None = None) -> fields.Boolean:
    return fields.Boolean(**_field(description, {}))


def mapping(values: fields.Field[Any], description: str | None = None, **options: Any) -> fields.Dict:
    return fields.Dict(fields.String(), values, **_field(description, options))


def quantities(description: str | None = None, **options: Any) -> fields.Dict:
    return mapping(fields.String(), description or "Canonical quantities by resource name.", **options)


def one(schema: type[Schema], description: str | None = None, **options: Any) -> fields.Nested:
    return fields.Nested(schema, **_field(description, options))


def many(schema: type[Schema], description: str | None = None, **options: Any) -> fields.List[Any]:
    return fields.List(fields.Nested(schema), **_field(description, options))


def texts(description: str | None = None, **options: Any) -> fields.List[str]:
    return fields.List(fields.String(), **_field(description, options))


def _field(description: str | None, options: dict[str, Any], **metadata: str) -> dict[str, Any]:
    return {"required": True, "metadata": metadata | ({"description": description} if description else {}), **options}


class Fault(Schema):
    document = whole("Which object of the body, counted from 0 through all its lists.", allow_none=True)
    name = text("That object's name.", allow_none=True)
    field = text("The field or the parameter.", allow_none=True)
    message = text()


class Problem(Schema):
    """RFC 9457."""

    type = text()
    title = text()
    status = whole()
    detail = text()
    errors = many(Fault)


class Notice(Schema):
    code = text("Stable.")
    message = text()


class Resources(Schema):
    requests = quantities()
    limits = quantities()


class DefaultedResources(Resources):
    defaulted = mapping(
        fields.String(), "Where each value that was not written came from, by `requests.cpu` and so on."
    )


class Container(DefaultedResources):
    name = text()
    role = choice("init", "sidecar", "app", "ephemeral")
    downward = mapping(
        fields.String(allow_none=True), "What each variable or file would hold; null without `allocatable`."
    )


class Phase(Resources):
    phase = choice("init", "startup", "running")
    container = text("The init container or sidecar that this step starts.", required=False)


class Numeric(Schema):
    requests = mapping(number(), "In cores, bytes or counts.")
    limits = mapping(number())


class DecidedBy(Schema):
    requests = mapping(fields.String(), "`running`, `init:NAME` or `pod-level`, by resource name.")
    limits = mapping(fields.String())


class Startup(Schema):
    requests = quantities("What the pod needs until it has started.")
    steady = quantities("What it needs afterwards.")
    releasable = quantities("The difference.")


class Replicas(Schema):
    desired = whole()
    peak = whole("At the height of a rollout.")


class WorkloadName(Schema):
    kind = text()
    name = text()


class Breakdown(Schema):
    requests = quantities("What Kubernetes reserves for one pod.")
    limits = quantities()
    numeric = one(Numeric)
    unbounded = texts("cpu or memory, when some container has no limit for it.")
    qos = choice(*QOS_CLASSES)
    pod_level = one(DefaultedResources, allow_none=True)
    overhead = quantities()
    overhead_source = text("The RuntimeClass that supplied it, unless the pod did.", allow_none=True)
    containers = many(Container)
    phases = many(Phase, "Without overhead.")
    decided_by = one(DecidedBy)
    startup = one(Startup)
    replicas = one(Replicas)
    warnings = many(Notice)
    kubernetes = text("Whose rules were used.")
    calculator = whole("Rises when the same input would give another result.")


class Named(Schema):
    kind = text()
    namespace = text()
    name = text()


class BlockState(Resources):
    role = text()


class ContainerChange(Schema):
    container = text("Or `(pod)` for pod-level resources, or `(overhead)`.")
    change = choice("added", "removed", "changed", "moved")
    before = one(BlockState, allow_none=True)
    after = one(BlockState, allow_none=True)
    requests = quantities("After less before, where they differ.")
    limits = quantities()


def listing_of(schema: type[Schema]) -> type[Schema]:
    page = {"items": many(schema), "next": text("The cursor of the next page.", allow_none=True)}
    return type(f"{schema.__name__}Listing", (Schema,), page)
