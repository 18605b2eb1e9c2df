"""Routes that store nothing."""

from flask import Response
from marshmallow import Schema, fields

from service.api import parameters, schemas
from service.api.parameters import Arguments, defaults_of, options_of
from service.api.schemas import choice, flag, many, mapping, one, quantities, text, texts, whole
from service.api.views import OBJECTS, OTHER_FORMATS, Reply, Routes, context, read_objects
from service.inventory import calculations as estimates
from service.rendering.calculation import diff_sections
from service.rendering.sections import as_markdown, as_text

routes = Routes("calculate", "What pods reserve, and what a change will cost")


class CalculatedItem(schemas.Breakdown, schemas.Named):
    document = whole()
    workload = one(schemas.WorkloadName)
    counted = flag("Whether it is in `totals`, which count each workload once.")


class Totals(schemas.Resources):
    peak_requests = quantities("With every workload at the height of a rollout.")


class CalculatedTotals(Totals):
    peak_limits = quantities()


class QuotaResource(Schema):
    hard = text()
    used = text("At rest.")
    peak = text("With every workload at the height of a rollout.")
    holds_at_rest = flag()
    holds_in_rollout = flag()


class QuotaRefusal(schemas.WorkloadName):
    must_specify = texts("The keys that the quota tracks and some container leaves unset.")


class Quota(Schema):
    namespace = text()
    name = text()
    holds = flag("Both at rest and in a rollout.")
    holds_at_rest = flag()
    holds_in_rollout = flag()
    resources = mapping(one(QuotaResource))
    refused = many(QuotaRefusal)


class Calculation(Schema):
    items = many(CalculatedItem)
    totals = one(CalculatedTotals)
    quotas = many(Quota)
    skipped = mapping(fields.Integer(), "Objects without pods, by kind.")


class WorkloadSize(schemas.Resources):
    replicas = one(schemas.Replicas)
    totals = one(Totals)


class WorkloadChange(schemas.Named):
    status = choice("added", "removed", "changed", "unchanged")
    before = one(WorkloadSize, allow_none=True)
    after = one(WorkloadSize, allow_none=True)
    change = one(Totals)
    containers = many(schemas.ContainerChange)
    warnings = many(schemas.Notice)


class DiffTotals(Schema):
    before = one(Totals)
    after = one(Totals)
    change = one(Totals)


class Excess(Schema):
    increase = text()
    allowed = text()


class Diff(Schema):
    items = many(WorkloadChange)
    totals = one(DiffTotals)
    exceeded = mapping(one(Excess))
    quotas = many(Quota)


@routes.add("POST /calculate", parameters.CalculateParameters, Calculation, body=OBJECTS)
def calculate(arguments: Arguments) -> Reply:
    """Break down each pod and template in the body"""
    how = options_of(arguments), defaults_of(arguments), arguments.get("cluster")
    return estimates.calculate_for(context(), read_objects(), *how)


@routes.add("POST /diff", parameters.DiffParameters, Diff, body=OBJECTS)
def diff(arguments: Arguments) -> Reply | Response:
    """Compare the body's manifests with what the cluster has stored"""
    how = (
        options_of(arguments),
        defaults_of(arguments),
        arguments.get("cluster", "default"),
        arguments.get("max_increase"),
    )
    reply = estimates.diff_against_stored(context(), read_objects(), *how)
    if (form := arguments.get("format", "json")) == "json":
        return reply
    return Response(
        (as_markdown if form == "markdown" else as_text)(diff_sections(reply)), mimetype=OTHER_FORMATS[form]
    )
