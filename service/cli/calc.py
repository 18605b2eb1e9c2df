"""`podledger calc`"""

import sys
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import msgspec

from service.calculator.calculation import Calculation, calculate
from service.calculator.diff import Diff, by_workload, diff
from service.cli.arguments import FILES_HELP, STANDARD_INPUT, ParsedBy, files_in, whole_number
from service.cli.command import Command
from service.errors import FieldError, InvalidError, PodledgerError
from service.json_codec import to_json
from service.kube.breakdown import BreakdownOptions
from service.kube.replicas import MAX_REPLICAS
from service.kube.resources import ResourceList, parse_resources
from service.kube.versions import Rules, parse_version
from service.parsing.body import gunzip
from service.parsing.documents import ParsedBody
from service.parsing.manifests import Defaults
from service.rendering.calculation import calculation_sections
from service.rendering.diff import diff_sections
from service.rendering.sections import as_markdown, as_text

EXITS_HELP = "Exits with 1 if a quota does not hold or --max-increase is passed, and with 2 for bad input."

resources_option = partial(click.option, type=ParsedBy(parse_resources), default=dict, metavar="cpu=N,memory=N")


@click.command(cls=Command, epilog=f"{FILES_HELP}\n\n{EXITS_HELP}")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--against", multiple=True, metavar="FILE", help="the old manifests, to print the change; may be repeated"
)
@resources_option("--max-increase", help="with --against, fail if total requests rise by more")
@click.option("-o", "--output", type=click.Choice(["table", "json", "markdown"]), default="table")
@click.option(
    "--kubernetes",
    type=ParsedBy(parse_version),
    default=Rules(),
    metavar="1.N",
    help=f"whose rules (default {Rules()})",
)
@click.option("-n", "--namespace", default="default", help="for objects that have none")
@click.option("--name", help="for an object that has none, such as a bare pod spec")
@click.option("--nodes", type=whole_number(0, MAX_REPLICAS), metavar="N", help="how many nodes a DaemonSet runs on")
@click.option("--overhead/--no-overhead", default=True, help="count pod overhead")
@click.option("--status/--no-status", default=True, help="count the status of a resize")
@resources_option("--missing-requests", help="assumed for containers that request none")
@resources_option("--allocatable", help="the node's size, for the Downward API")
def calc_command(
    files: Sequence[str],
    against: Sequence[str],
    max_increase: ResourceList,
    output: str,
    kubernetes: Rules,
    namespace: str,
    name: str | None,
    nodes: int | None,
    overhead: bool,
    status: bool,
    missing_requests: ResourceList,
    allocatable: ResourceList,
) -> int:
    if max_increase and not against:
        raise InvalidError("needs --against", "--max-increase")
    options = BreakdownOptions(kubernetes, overhead, status, missing_requests, allocatable)
    defaults = Defaults(namespace, name, nodes)
    result: Calculation | Diff
    result = calculation = _calculate(files, options, defaults)
    if against:
        before = by_workload(_calculate(against, options, defaults, may_be_blank=True))
        result = diff(before, calculation, max_increase)
    if output == "json":
        print(msgspec.json.format(to_json(result).decode()))
    else:
        sections = diff_sections(result) if isinstance(result, Diff) else calculation_sections(result)
        print((as_markdown if output == "markdown" else as_text)(sections), end="")

    failures = [f"ResourceQuota {q.namespace}/{q.name} does not hold" for q in result.quotas if not q.holds]
    if isinstance(result, Diff):
        failures += [f"{name} requests rise by more than {excess.allowed}" for name, excess in result.exceeded.items()]
    for failure in failures:
        print(f"podledger: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _calculate(
    names: Sequence[str], options: BreakdownOptions, defaults: Defaults, *, may_be_blank: bool = False
) -> Calculation:
    """Calculates all files as one body, so that a LimitRange in one applies to the pods in another."""
    parsed, files, starts = ParsedBody(), list(files_in(names)), []
    try:
        for name in files:
            starts.append(len(parsed.documents))
            # A blank file among others is an empty template, and a blank old side is a first deployment.
            if (body := _read(name)).strip() or not (may_be_blank or len(files) > 1):
                parsed.read(body)
        return calculate(parsed, options, defaults)
    except PodledgerError as failure:
        raise InvalidError([_in_its_file(error, files, starts) for error in failure.errors]) from None


def _read(name: str) -> bytes:
    try:
        body = sys.stdin.buffer.read() if name == STANDARD_INPUT else Path(name).read_bytes()
    except OSError as error:
        raise InvalidError(error.strerror or "cannot be read") from None
    return gunzip(body) if name.endswith(".gz") else body


def _in_its_file(error: FieldError, files: list[str], starts: list[int]) -> FieldError:
    index = len(starts) - 1 if error.document is None else bisect_right(starts, error.document) - 1
    if error.document is not None:
        error = msgspec.structs.replace(error, document=error.document - starts[index])
    return FieldError("standard input" if files[index] == STANDARD_INPUT else files[index], str(error))
