"""Routes that store nothing."""

from flask import Response

from service.api import parameters
from service.api.bodies import OBJECTS, read_objects
from service.api.parameters import Arguments, defaults_of, options_of
from service.api.request_context import context
from service.api.routing import OTHER_FORMATS, Routes
from service.calculator.calculation import Calculation
from service.calculator.diff import Diff
from service.inventory.calculations import calculate_for, diff_against_stored
from service.rendering.diff import diff_sections
from service.rendering.sections import as_markdown, as_text

routes = Routes("calculate", "What pods reserve, and what a change will cost")


@routes.add("POST /calculate", parameters.CalculateParameters, body=OBJECTS)
def calculate(arguments: Arguments) -> Calculation:
    """Break down each pod and template in the body"""
    options, defaults = options_of(arguments), defaults_of(arguments)
    return calculate_for(context(), read_objects(), options, defaults, arguments.get("cluster"))


@routes.add("POST /diff", parameters.DiffParameters, body=OBJECTS)
def diff(arguments: Arguments) -> Diff | Response:
    """Compare the body's manifests with what the cluster has stored"""
    cluster = arguments.setdefault("cluster", "default")
    change = diff_against_stored(context(), calculate(arguments), cluster, arguments.get("max_increase"))
    if (form := arguments.get("format", "json")) == "json":
        return change
    write = as_markdown if form == "markdown" else as_text
    return Response(write(diff_sections(change)), mimetype=OTHER_FORMATS[form])
