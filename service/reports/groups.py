"""A group of pods, and its figures."""

from collections.abc import Iterable, Sequence
from operator import add
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from service.errors import InvalidError
from service.history.buckets import PerBucket
from service.reports.dimensions import GroupNames

# Rows without a step are allowed more, since nothing shorter could be asked for in their place.
MAX_ROWS, MAX_ROWS_WITHOUT_STEP = 100_000, 500_000

Key = tuple[Any, ...]  # an id or a value for each dimension


# Figures wait as JSON until their rows are made. That takes a fifth of the memory, and keeps integers of any length.
pack = msgspec.json.encode
_unpack = msgspec.json.Decoder(PerBucket).decode


class Group(Struct, eq=False, gc=False):
    key: Key
    names: GroupNames
    only_cluster_id: int | None  # None if it has pods in several
    packed_amount_seconds: bytes = pack({})
    packed_peaks: bytes | None = None  # None if they were not asked for, or could not be exact
    pruned_before: int = 0  # a bucket that starts earlier has no exact peaks either

    @property
    def amount_seconds(self) -> PerBucket:
        return _unpack(self.packed_amount_seconds)

    @property
    def peaks(self) -> PerBucket | None:
        return None if self.packed_peaks is None else _unpack(self.packed_peaks)

    def whole(self) -> "Group":
        """Joins the buckets into one."""
        sums, peaks = {name: [sum(each)] for name, each in self.amount_seconds.items()}, self.peaks
        highest = None if peaks is None else pack({name: [max(each)] for name, each in peaks.items()})
        return replace(self, packed_amount_seconds=pack(sums), packed_peaks=highest)


def added(several: Iterable[PerBucket]) -> PerBucket:
    total: PerBucket = {}
    for each in several:
        for name, buckets in each.items():
            total[name] = list(map(add, total[name], buckets)) if name in total else buckets
    return total


def merged(key: Key, names: GroupNames, groups: Sequence[Group]) -> Group:
    """Makes one group of several."""
    cluster_ids = {group.only_cluster_id for group in groups}
    only_cluster_id = cluster_ids.pop() if len(cluster_ids) == 1 else None
    return Group(key, names, only_cluster_id, pack(added(group.amount_seconds for group in groups)))


def most_rows(buckets: int) -> int:
    return MAX_ROWS if buckets > 1 else MAX_ROWS_WITHOUT_STEP


def check_rows(groups: int, buckets: int) -> None:
    if groups * buckets > (most := most_rows(buckets)):
        fix = "give limit, lengthen the step or add a filter" if buckets > 1 else "give limit or add a filter"
        raise InvalidError(f"the report would have over {most:,} rows: {fix}")
