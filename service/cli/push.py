"""`podledger push`"""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Literal

import click

from service.cli.arguments import FILES_HELP, STANDARD_INPUT, ParsedBy, files_in, whole_number
from service.cli.client_options import token_option, url_option
from service.cli.command import Command
from service.cli.push_output import ProgressBar, print_files_left, print_message, print_result
from service.client.api import ServiceClient
from service.kube.fields import MAX_REPLICAS
from service.kube.times import parse_time
from service.parsing.redaction import redacts_commands
from service.push.dated_files import FROM_NAME, in_order_of_time
from service.push.input_files import InputFile
from service.push.run import PushOptions, push
from service.push.upload import RETRY_SECONDS_AT_FIRST, RETRY_SECONDS_ONCE_ANSWERED

SOME_SKIPPED, STOPPED, INTERRUPTED = 1, 2, 130
EXITS_HELP = "Exits with 1 if objects were skipped for errors, and with 2 if it stopped before the end."


def _parse_observed_at(text: str) -> int | str:
    return text if text == FROM_NAME else parse_time(text)


@click.command(cls=Command, epilog=f"{FILES_HELP}\n\n{EXITS_HELP}")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@url_option
@token_option
@click.option("--cluster", default="default", help="created on first use (default default)")
@click.option(
    "--observed-at",
    type=ParsedBy(_parse_observed_at),
    metavar="TIME",
    help=f"when this was true (default now); {FROM_NAME} pushes each file by itself, at the time in its name",
)
@click.option("--kubernetes", metavar="1.N", help="whose rules")
@click.option("-n", "--namespace", help="for objects that have none, and the scope of --complete namespace")
@click.option("--name", help="for an object that has none, such as a bare pod spec")
@click.option("--nodes", type=whole_number(0, MAX_REPLICAS), metavar="N", help="how many nodes a DaemonSet runs on")
@click.option(
    "--complete",
    type=click.Choice(["cluster", "namespace"]),
    help="these are all of its pods, so the others are gone; likewise nodes and quotas, if there are any",
)
@click.option("--allow-empty", is_flag=True, help="a complete snapshot may have no pods")
@click.option(
    "--on-error",
    type=click.Choice(["fail", "skip"]),
    default="fail",
    help="skip stores the valid objects and lists the rest",
)
@click.option(
    "--page-size", type=whole_number(1, 10_000), default=1000, metavar="N", help="objects per request (default 1000)"
)
@click.option(
    "--retry-for",
    type=whole_number(0, 86_400),
    metavar="SECONDS",
    help="how long to try a request again while the service is unavailable"
    f" (default {RETRY_SECONDS_AT_FIRST}, and {RETRY_SECONDS_ONCE_ANSWERED} once it has answered)",
)
def push_command(
    files: Sequence[str],
    url: str,
    token: str | None,
    cluster: str,
    observed_at: int | str | None,
    kubernetes: str | None,
    namespace: str | None,
    name: str | None,
    nodes: int | None,
    complete: Literal["cluster", "namespace"] | None,
    allow_empty: bool,
    on_error: Literal["fail", "skip"],
    page_size: int,
    retry_for: int | None,
) -> int:
    options = PushOptions(
        cluster=cluster,
        observed_at=None if isinstance(observed_at, str) else observed_at,
        kubernetes=kubernetes,
        namespace=namespace,
        name=name,
        nodes=nodes,
        complete=complete,
        allow_empty=allow_empty,
        on_error=on_error,
        page_size=page_size,
        retry_for=retry_for,
        redact_commands=redacts_commands(os.environ),
    )
    names = files_in(files, _print_other_files) if observed_at == FROM_NAME else files_in(files)
    inputs = [InputFile(None if name == STANDARD_INPUT else name) for name in names]
    client = ServiceClient(url, token)
    return (_push_each if observed_at == FROM_NAME else _push_together)(inputs, client, options)


def _print_other_files(names: list[str]) -> None:
    """A dump that is left out would be a hole in the history."""
    more = f" and {len(names) - 1:,} more" * (len(names) > 1)
    print_message(f"left out {names[0]}{more}: of a folder, only JSON and YAML files are read, plain or gzipped")


def _push_each(inputs: list[InputFile], client: ServiceClient, options: PushOptions) -> int:
    """Pushes each file at the time in its name, oldest first, until one stops. Gives the exit status."""
    dumps, worst = in_order_of_time(inputs, are_snapshots=bool(options.complete)), 0
    for number, (time, file) in enumerate(dumps, 1):
        worst = max(worst, _push_together([file], client, replace(options, observed_at=time), file.name))
        if worst >= STOPPED:
            print_files_left(len(dumps) - number)
            break
        if options.retry_for is None:
            options = replace(options, retry_for=RETRY_SECONDS_ONCE_ANSWERED)
    return worst


def _push_together(
    inputs: list[InputFile], client: ServiceClient, options: PushOptions, dated_file: str | None = None
) -> int:
    """Pushes the files at one time, and prints the result. Gives the exit status."""
    with closing(ProgressBar()) as bar:
        result = push(inputs, client, options, on_progress=bar.show, on_retry=print_message)
    print_result(result, options, dated_file)
    if result.stopped_by:
        return INTERRUPTED if isinstance(result.stopped_by, KeyboardInterrupt) else STOPPED
    return SOME_SKIPPED if result.totals.invalid else 0
