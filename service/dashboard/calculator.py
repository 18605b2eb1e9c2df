"""Paste manifests, and see what they reserve."""

from typing import Any

from flask import render_template, request

from service.api.request_context import context
from service.calculator.body import calculate_body
from service.calculator.calculation import calculate
from service.calculator.totals import Totals
from service.dashboard.tables import Cell, Table
from service.dashboard.units import in_units, readable
from service.errors import InvalidError, PodledgerError
from service.kube.breakdown import BreakdownOptions
from service.kube.versions import OLDEST_MINOR, Rules, parse_version
from service.parsing.documents import ParsedBody
from service.parsing.manifests import Defaults

MAX_FORM_BYTES = 2 * 2**20
MAX_DRAWN = 100
VERSIONS = [str(Rules(minor)) for minor in range(OLDEST_MINOR, 39)]
EXAMPLE = """\
kind: Pod
metadata: {name: example}
spec:
  initContainers:
  - name: proxy
    restartPolicy: Always
    resources: {requests: {cpu: 200m, memory: 128Mi}}
  - name: migrate
    resources: {requests: {cpu: 1, memory: 256Mi}}
  containers:
  - name: app
    resources: {requests: {cpu: 500m, memory: 1Gi}}
"""


def calculator() -> str:
    request.max_content_length = request.max_form_memory_size = MAX_FORM_BYTES
    text, version = request.form.get("manifests", EXAMPLE), request.values.get("kubernetes", str(Rules()))
    outcome: dict[str, Any]
    try:
        body = calculate_body(ParsedBody().read(text.encode()), BreakdownOptions(_rules(version)), Defaults())
        calculation = calculate(body, context().now)
        outcome = {
            "calculation": calculation,
            "drawn": calculation.items[:MAX_DRAWN],
            "totals": _totals(calculation.totals),
        }
    except PodledgerError as error:
        outcome = {"errors": error.errors}
    return render_template("calculator.html", text=text, version=version, versions=VERSIONS, **outcome)


def _rules(version: str) -> Rules:
    try:
        return parse_version(version)
    except ValueError as error:
        raise InvalidError(str(error), "kubernetes") from None


def _totals(totals: Totals) -> Table:
    sums = totals.requests, totals.limits, totals.peak_requests
    rows = [
        [
            Cell(name),
            *(Cell(readable(name, s[name]), in_units(name, s[name])) if name in s else Cell("-") for s in sums),
        ]
        for name in totals.requests
    ]
    columns = ["resource", "requests", "limits", "requests in a rollout"]
    return Table("totals", "Total, with replicas", columns, rows, empty="Nothing is requested.")
