"""`podledger report`"""

import argparse
import re
import sys

import msgspec

from service.cli.arguments import add_service
from service.cli.report_table import report_section
from service.client.api import RefusedError, ServiceClient
from service.errors import FieldError
from service.rendering.sections import as_text

# The service checks the values, so that its rules are in one place.
PARAMETERS = {
    "window": "a length such as 24h or 7d (the default); or today, yesterday, month or lastmonth",
    "from": "included: RFC 3339, a date, or epoch seconds",
    "to": "left out (default now)",
    "step": "a row per hour, day, week or month",
    "tz": "the IANA time zone that days are cut in (default UTC)",
    "group_by": "any of cluster, namespace, workload (the default), kind, node and label:KEY, with commas between",
    "cluster": "one name, or several with commas between",
    "namespace": "likewise",
    "kind": "likewise, of the workload",
    "workload": "likewise",
    "selector": "a Kubernetes label selector",
    "sort": "a name or a figure, with - for the largest first (default -cpu.request_hours)",
    "limit": "only the top groups",
    "prices": "per core-hour, GiB-hour or unit-hour, such as cpu=0.03,memory=0.004",
}
SHORT_FLAGS = {"namespace": ["-n"], "selector": ["-l"]}
DESCENDING_SORT = re.compile(r"-[^-]")


def configure(parser: argparse.ArgumentParser) -> None:
    add_service(parser)
    for name, meaning in PARAMETERS.items():
        parser.add_argument(*SHORT_FLAGS.get(name, ()), _flag(name), help=meaning)
    parser.add_argument("-o", "--output", "--format", choices=("table", "csv", "json"), default="table")
    # argparse takes what is no flag of ours for a value only if it looks like a negative number.
    parser._negative_number_matcher = DESCENDING_SORT
    parser.epilog = "Write --sort=-name or --sort=-label:KEY with the =, since -n and -l are flags."


def run(options: argparse.Namespace) -> int:
    client = ServiceClient(options.url, options.token)
    query = {name: getattr(options, name) for name in PARAMETERS}
    try:
        if options.output == "csv":
            sys.stdout.buffer.write(client.get("/v1/reports", query | {"format": "csv"}))
        elif options.output == "json":
            reply = msgspec.json.encode(client.get_json("/v1/reports", query))
            sys.stdout.buffer.write(msgspec.json.format(reply) + b"\n")
        else:
            print(as_text([report_section(client.get_json("/v1/reports", query))]), end="")
    except RefusedError as error:
        errors = [FieldError(_flag(f.field), f.message) if f.field in PARAMETERS else f for f in error.errors]
        raise RefusedError(error.status, errors) from None
    return 0


def _flag(parameter: str) -> str:
    return f"--{parameter.replace('_', '-')}"
