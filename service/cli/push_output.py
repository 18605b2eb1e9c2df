"""What `podledger push` prints: a progress bar, then the warnings and errors, then a line of summary."""

import sys
from typing import NoReturn

from tqdm import tqdm

from service.errors import PodledgerError
from service.kube.times import format_time
from service.push.dated_files import FROM_NAME
from service.push.run import PushOptions, PushResult
from service.push.upload import MAX_MESSAGES, UploadTotals
from service.rendering.sections import printable

MAX_KINDS_SHOWN = 8


class ProgressBar:
    """Shows progress on standard error, if that is a terminal."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None

    def show(self, sent: int, share_read: float | None) -> None:
        text = f"{sent:,} sent"
        if self._bar is not None:
            self._bar.n = share_read or 0
            self._bar.set_description_str(text)
        elif sys.stderr.isatty():
            layout = "{desc}" if share_read is None else "[{bar:20}] {percentage:.0f}% read, {desc}"
            # The size is stated, since tqdm draws nothing on a terminal that reports none, as in CI.
            self._bar = tqdm(desc=text, total=1, bar_format=layout, ascii=" #", leave=False, ncols=80, nrows=24)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def print_message(message: str) -> None:
    """Prints a line on standard error, above the bar if there is one."""
    tqdm.write(f"podledger: {printable(message)}", file=sys.stderr)


def print_result(result: PushResult, options: PushOptions, dated_file: str | None = None) -> None:
    """`dated_file` names the file, if the time came from its name."""
    prefix = f"{dated_file}: " if dated_file else ""
    fatal = result.stopped_by.errors if isinstance(result.stopped_by, PodledgerError) else []
    for warning in result.warnings:
        print_message(f"warning: {warning.message} [{warning.code}]")
    for error in (*result.totals.errors, *fatal[:MAX_MESSAGES]):
        print_message(str(error))
    if more := result.totals.more_messages + len(fatal[MAX_MESSAGES:]):
        print_message(f"and {more:,} more")
    if result.stopped_by:
        print_message(
            prefix + _failure_summary(result, options, FROM_NAME if dated_file else format_time(result.observed_at))
        )
    else:
        print(printable(prefix + _summary(result, options)), flush=True)


def print_files_left(count: int) -> None:
    if count:
        print_message(f"did not send {_count(count, 'later file')}")


def _summary(result: PushResult, options: PushOptions) -> str:
    totals, left_out = result.totals, result.left_out
    parts = [f"Stored {_stored(totals)} in cluster {options.cluster} at {format_time(result.observed_at)}"]
    if totals.presumed_gone is not None:
        parts.append(f"snapshot complete, {totals.presumed_gone:,} presumed gone")
    if left_out:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in left_out.most_common(MAX_KINDS_SHOWN))
        parts.append(f"left out {kinds}{' and others' if len(left_out) > MAX_KINDS_SHOWN else ''}")
    if totals.invalid:
        parts.append(f"skipped {_count(totals.invalid, 'object')} with errors")
    return "; ".join(parts)


def _failure_summary(result: PushResult, options: PushOptions, observed_at: str) -> str:
    totals = result.totals
    parts = [f"stopped after storing {_stored(totals)}"]
    if totals.unanswered:
        parts.append("the last request got no receipt, so it may have been carried out too")
    elif options.complete:
        parts.append("the snapshot was not completed, so no pod was presumed gone")
    if totals.sent or totals.unanswered:
        parts.append(f"it is safe to run again with --observed-at {observed_at}")
    return "; ".join(parts)


def _stored(totals: UploadTotals) -> str:
    by_outcome = {"new": totals.new, "changed": totals.changed, "unchanged": totals.unchanged}
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in by_outcome.items() if count)
    parts = [
        totals.pods and f"{_count(totals.pods, 'pod')} ({outcomes})",
        totals.declared and _count(totals.declared, "manifest"),
        totals.remembered and _count(totals.remembered, "cluster object"),
    ]
    return ", ".join(str(part) for part in parts if part) or "nothing"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
