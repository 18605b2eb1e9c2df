"""`podledger report`"""

import sys
from collections.abc import Callable

import click
import msgspec

from service.cli.client_options import token_option, url_option
from service.cli.command import Command
from service.cli.report_table import report_section
from service.client.api import RefusedError, ServiceClient
from service.errors import FieldError
from service.rendering.sections import as_text, printable

# The service checks the values, so that its rules are in one place.
PARAMETERS = {
    "window": "a length such as 24h or 7d (the default); or today, yesterday, month or lastmonth",
    "from": "included: RFC 3339, a date, or epoch seconds",
    "to": "left out (default now)",
    "step": "a row per hour, day, week or month",
    "tz": "the IANA time zone that days are cut in (default UTC)",
    "group_by": "any of cluster, namespace, workload (the default), kind, node, source and label:KEY, with commas",
    "cluster": "one name, or several with commas between",
    "namespace": "likewise",
    "kind": "likewise, of the workload",
    "workload": "likewise",
    "selector": "a Kubernetes label selector",
    "source": "observed for real pods only, or declared for manifests only",
    "sort": "a name or a figure, with - for the largest first (default -cpu.request_hours)",
    "limit": "only the top groups",
    "prices": "per core-hour, GiB-hour or unit-hour, such as cpu=0.03,memory=0.004",
}
SHORT_FLAGS = {"namespace": ["-n"], "selector": ["-l"]}


def _flag(parameter: str) -> str:
    return f"--{parameter.replace('_', '-')}"


def _parameter_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, meaning in reversed(PARAMETERS.items()):
        command = click.option(*SHORT_FLAGS.get(name, ()), _flag(name), help=meaning)(command)
    return command


@click.command(cls=Command, epilog="Write --sort=-name or --sort=-label:KEY with the =, since -n and -l are flags.")
@url_option
@token_option
@_parameter_options
@click.option("-o", "--output", "--format", type=click.Choice(["table", "csv", "json"]), default="table")
def report_command(url: str, token: str | None, output: str, **flags: str | None) -> None:
    client = ServiceClient(url, token)
    query = {name: flags[name] for name in PARAMETERS}
    try:
        if output == "csv":
            text, warnings = client.get_csv("/v1/reports", query)
            sys.stdout.buffer.write(text)
            for warning in warnings:
                print(f"podledger: warning: {printable(warning)}", file=sys.stderr)
        elif output == "json":
            reply = msgspec.json.encode(client.get_json("/v1/reports", query))
            sys.stdout.buffer.write(msgspec.json.format(reply) + b"\n")
        else:
            print(as_text([report_section(client.get_json("/v1/reports", query))]), end="")
    except RefusedError as refusal:
        errors = [FieldError(_flag(e.field), e.message) if e.field in PARAMETERS else e for e in refusal.errors]
        raise RefusedError(refusal.status, errors) from None
