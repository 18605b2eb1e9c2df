"""`podledger calc`"""

import argparse
import sys
from bisect import bisect_right
from pathlib import Path
from typing import Any

import msgspec

from service.calculator.calculation import Calculation, calculate
from service.calculator.diff import Diff, by_workload, diff
from service.cli.arguments import STANDARD_INPUT, files_in, parsed_by, whole_number
from service.errors import FieldError, InvalidError, PodledgerError
from service.json_codec import to_json
from service.kube.breakdown import Options
from service.kube.replicas import MAX_REPLICAS
from service.kube.resources import parse_resources
from service.kube.versions import Rules, parse_version
from service.parsing.body import gunzip
from service.parsing.documents import Batch
from service.parsing.manifests import Defaults
from service.rendering.calculation import calculation_sections
from service.rendering.diff import diff_sections
from service.rendering.sections import as_markdown, as_text


def configure(parser: argparse.ArgumentParser) -> None:
    resources: dict[str, Any] = {"type": parsed_by(parse_resources), "default": {}, "metavar": "cpu=N,memory=N"}
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction, "default": True}
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="JSON or YAML, plain or .gz; a folder; or - for standard input")
    add("--against", action="append", metavar="FILE", help="the old manifests, to print the change; may be repeated")
    add("--max-increase", **resources, help="with --against, fail if total requests rise by more")
    add("-o", "--output", choices=("table", "json", "markdown"), default="table")
    add(
        "--kubernetes",
        type=parsed_by(parse_version),
        default=Rules(),
        metavar="1.N",
        help="whose rules (default %(default)s)",
    )
    add("-n", "--namespace", default="default", help="for objects that have none")
    add("--name", help="for an object that has none, such as a bare pod spec")
    add("--nodes", type=whole_number(0, MAX_REPLICAS), metavar="N", help="how many nodes a DaemonSet runs on")
    add("--overhead", **switch, help="count pod overhead")
    add("--status", **switch, help="count the status of a resize")
    add("--missing-requests", **resources, help="assumed for containers that request none")
    add("--allocatable", **resources, help="the node's size, for the Downward API")
    parser.epilog = "Exits with 1 if a quota does not hold or --max-increase is passed, and with 2 for bad input."


def run(options: argparse.Namespace) -> int:
    if options.max_increase and not options.against:
        raise InvalidError("needs --against", "--max-increase")
    result: Calculation | Diff
    result = calculation = _calculate(options.files, options)
    if options.against:
        before = by_workload(_calculate(options.against, options, may_be_blank=True))
        result = diff(before, calculation, options.max_increase)
    if options.output == "json":
        print(msgspec.json.format(to_json(result).decode()))
    else:
        sections = diff_sections(result) if isinstance(result, Diff) else calculation_sections(result)
        print((as_markdown if options.output == "markdown" else as_text)(sections), end="")

    failures = [f"ResourceQuota {q.namespace}/{q.name} does not hold" for q in result.quotas if not q.holds]
    if isinstance(result, Diff):
        failures += [f"{name} requests rise by more than {excess.allowed}" for name, excess in result.exceeded.items()]
    for failure in failures:
        print(f"podledger: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _calculate(names: list[str], options: argparse.Namespace, *, may_be_blank: bool = False) -> Calculation:
    """All files are one body, so that a LimitRange in one applies to the pods in another."""
    batch, files, starts = Batch(), list(files_in(names)), []
    try:
        for name in files:
            starts.append(len(batch.documents))
            # A blank file among others is an empty template, and a blank old side is a first deployment.
            if (body := _read(name)).strip() or not (may_be_blank or len(files) > 1):
                batch.read(body)
        return calculate(
            batch,
            Options(
                options.kubernetes, options.overhead, options.status, options.missing_requests, options.allocatable
            ),
            Defaults(options.namespace, options.name, options.nodes),
        )
    except PodledgerError as error:
        raise InvalidError([_in_its_file(field_error, files, starts) for field_error in error.errors]) from None


def _read(name: str) -> bytes:
    try:
        body = sys.stdin.buffer.read() if name == STANDARD_INPUT else Path(name).read_bytes()
    except OSError as error:
        raise InvalidError(error.strerror or "cannot be read") from None
    return gunzip(body) if name.endswith(".gz") else body


def _in_its_file(field_error: FieldError, files: list[str], starts: list[int]) -> FieldError:
    index = len(starts) - 1 if field_error.document is None else bisect_right(starts, field_error.document) - 1
    if field_error.document is not None:
        field_error = msgspec.structs.replace(field_error, document=field_error.document - starts[index])
    return FieldError("standard input" if files[index] == STANDARD_INPUT else files[index], str(field_error))
