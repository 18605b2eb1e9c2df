"""`podledger push`"""

import argparse
from contextlib import closing
from dataclasses import fields

from service.cli.arguments import STANDARD_INPUT, add_service, files_in, parsed_by, whole_number
from service.cli.push_output import ProgressBar, print_message, print_result
from service.client.api import ServiceClient
from service.kube.replicas import MAX_REPLICAS
from service.kube.times import parse_time
from service.push.input_files import InputFile
from service.push.run import PushOptions, push
from service.push.upload import RETRY_SECONDS_AT_FIRST, RETRY_SECONDS_ONCE_ANSWERED

SOME_SKIPPED, STOPPED, INTERRUPTED = 1, 2, 130


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="JSON or YAML, plain or .gz; a folder; or - for standard input")
    add_service(parser)
    add("--cluster", default="default", help="created on first use (default %(default)s)")
    add("--observed-at", type=parsed_by(parse_time), metavar="TIME", help="when this was true (default now)")
    add("--kubernetes", metavar="1.N", help="whose rules")
    add("-n", "--namespace", help="for objects that have none, and the scope of --complete namespace")
    add("--name", help="for an object that has none, such as a bare pod spec")
    add("--nodes", type=whole_number(0, MAX_REPLICAS), metavar="N", help="how many nodes a DaemonSet runs on")
    add("--complete", choices=("cluster", "namespace"), help="these are all of its pods, so the others are gone")
    add("--allow-empty", action="store_true", help="a complete snapshot may have no pods")
    add("--on-error", choices=("fail", "skip"), default="fail", help="skip stores the valid objects and lists the rest")
    add(
        "--page-size",
        type=whole_number(1, 10_000),
        default=1000,
        metavar="N",
        help="objects per request (default 1000)",
    )
    add(
        "--retry-for",
        type=whole_number(0, 86_400),
        metavar="SECONDS",
        help="how long to try a request again while the service is away"
        f" (default {RETRY_SECONDS_AT_FIRST}, and {RETRY_SECONDS_ONCE_ANSWERED} once it has answered)",
    )
    parser.epilog = "Exits with 1 if objects were skipped for errors, and with 2 if it stopped before the end."


def run(flags: argparse.Namespace) -> int:
    options = PushOptions(**{field.name: getattr(flags, field.name) for field in fields(PushOptions)})
    inputs = [InputFile(None if name == STANDARD_INPUT else name) for name in files_in(flags.files)]
    client = ServiceClient(flags.url, flags.token)
    with closing(ProgressBar()) as bar:
        result = push(inputs, client, options, on_progress=bar.show, on_retry=print_message)
    print_result(result, options)
    if result.stopped_by:
        return INTERRUPTED if isinstance(result.stopped_by, KeyboardInterrupt) else STOPPED
    return SOME_SKIPPED if result.totals.invalid else 0
