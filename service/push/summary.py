"""What a push did, in a line."""

from collections import Counter

from service.push.upload import Tally

MAX_KINDS_SHOWN = 8


def summary(tally: Tally, left_out: Counter[str], cluster: str, time: str) -> str:
    parts = [f"Stored {_stored(tally)} in cluster {cluster} at {time}"]
    if tally.presumed_gone is not None:
        parts.append(f"snapshot complete, {tally.presumed_gone:,} presumed gone")
    if skipped := tally.skipped + left_out:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.most_common(MAX_KINDS_SHOWN))
        parts.append(f"left out {kinds}{' and others' if len(skipped) > MAX_KINDS_SHOWN else ''}")
    if tally.invalid:
        parts.append(f"skipped {_count(tally.invalid, 'object')} with errors")
    return "; ".join(parts)


def summary_of_failure(tally: Tally, time: str, *, meant_to_complete: bool) -> str:
    parts = [f"stopped after storing {_stored(tally)}"]
    if tally.unanswered:
        parts.append("the last request got no receipt, so it may have been carried out too")
    elif meant_to_complete:
        parts.append("the snapshot was not completed, so no pod was presumed gone")
    if tally.sent or tally.unanswered:
        parts.append(f"it is safe to run again with --observed-at {time}")
    return "; ".join(parts)


def _stored(tally: Tally) -> str:
    counts = tally.counts
    outcomes = ", ".join(f"{counts[name]:,} {name}" for name in ("new", "changed", "unchanged") if counts[name])
    parts = [
        counts["pods"] and f"{_count(counts['pods'], 'pod')} ({outcomes})",
        counts["declared"] and _count(counts["declared"], "manifest"),
        counts["remembered"] and _count(counts["remembered"], "cluster object"),
    ]
    return ", ".join(str(part) for part in parts if part) or "nothing"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
