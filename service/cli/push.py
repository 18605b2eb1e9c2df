"""`podledger push`"""

import argparse
import time

from service.cli.arguments import STANDARD_INPUT, add_service, files_in, parsed_by, whole_number
from service.client import retries
from service.client.connection import Connection
from service.errors import FieldError, InvalidError, PodledgerError
from service.kube.replicas import MAX_REPLICAS
from service.kube.times import format_time, parse_time
from service.push.pages import in_pages
from service.push.progress import Progress
from service.push.read_ahead import read_ahead
from service.push.roll import Roll
from service.push.selection import Selection
from service.push.sources import Source, share_read
from service.push.staleness import Staleness
from service.push.summary import summary, summary_of_failure
from service.push.upload import MAX_KEPT, Upload
from service.rendering.sections import printable

PASSED_ON = ("cluster", "kubernetes", "namespace", "name", "nodes", "on_error")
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
        f" (default {retries.SECONDS_AT_FIRST}, and {retries.SECONDS_ONCE_ANSWERED} once it has answered)",
    )
    parser.epilog = "Exits with 1 if objects were skipped for errors, and with 2 if it stopped before the end."


def run(options: argparse.Namespace) -> int:
    # One time for every page and every retry is what makes sending twice harmless.
    moment = int(time.time()) if options.observed_at is None else options.observed_at
    query = {name: getattr(options, name) for name in PASSED_ON} | {"observed_at": (stamp := format_time(moment))}
    roll, progress = _roll(options), Progress()
    sources = [Source(None if name == STANDARD_INPUT else name) for name in files_in(options.files)]
    selection = Selection(sources, roll, Staleness(moment) if options.observed_at is None else None)
    connection = Connection(options.url, options.token)
    upload = Upload(connection, retries.Retries(options.retry_for, progress.say), query, roll)
    try:
        progress.show(0, share_read(sources))
        for page in read_ahead(in_pages(selection.entries(), options.page_size)):
            upload.send(page)
            progress.show(upload.tally.sent, share_read(sources))
        if roll:
            upload.complete(roll)
    except (PodledgerError, KeyboardInterrupt) as error:
        _give_reasons(progress, upload, selection, error.errors if isinstance(error, PodledgerError) else [])
        progress.say(summary_of_failure(upload.tally, stamp, meant_to_complete=roll is not None))
        return STOPPED if isinstance(error, PodledgerError) else INTERRUPTED
    _give_reasons(progress, upload, selection, [])
    print(printable(summary(upload.tally, selection.left_out, options.cluster, stamp)))
    return SOME_SKIPPED if upload.tally.invalid else 0


def _roll(options: argparse.Namespace) -> Roll | None:
    if options.complete == "namespace" and not options.namespace:
        raise InvalidError("is required with --complete namespace", "--namespace")
    if not options.complete:
        return None
    return Roll(options.namespace if options.complete == "namespace" else None, options.allow_empty)


def _give_reasons(progress: Progress, upload: Upload, selection: Selection, fatal: list[FieldError]) -> None:
    tally = upload.tally
    progress.clear()
    stale = selection.staleness.warning() if selection.staleness and tally.sent else None
    for warning in filter(None, (stale, *tally.warnings)):
        progress.say(f"warning: {warning.message} [{warning.code}]")
    for field_error in (*tally.errors, *fatal[:MAX_KEPT]):
        progress.say(field_error)
    if more := tally.not_kept + len(fatal[MAX_KEPT:]):
        progress.say(f"and {more:,} more")
