"""Exact peaks over any interval, from a shallow tree of deltas.

Peaks do not add, so each workload, namespace and cluster has a peak series of its own, which is a tree. A leaf lists
deltas by the second. When it outgrows MAX_LEAF it splits by block, day or hour, and lists for each child its net change
and its highest level. Levels are relative to a node's start, so a late pod changes one path and nothing after it.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from operator import add

from msgspec import Struct

from service.history.holds import BLOCK, DAY, FOREVER, HOUR

SPANS = (FOREVER, BLOCK, DAY, HOUR)  # of a node at each depth
MAX_LEAF = 96

Levels = Mapping[str, int]
Delta = tuple[int, Levels, int]  # time, what one pod adds, pods
NodeKey = tuple[int, int]  # peak series, start
Summary = dict[str, tuple[int, int]]  # per measure: net change, highest level


class TreeNode(Struct, array_like=True, gc=False):
    """Stored as a MessagePack array. Each column has an entry per offset."""

    offsets: list[int]
    net: dict[str, list[int]]
    high: dict[str, list[int]] | None = None  # None in a leaf, where it would equal `net`

    def add(self, offset: int, levels: Levels, pods: int) -> None:
        index, is_new = self._slot(offset, levels)
        for measure, amount in levels.items():
            self.net[measure][index] += amount * pods
        if not is_new and not any(column[index] for column in self.net.values()):
            self._remove(index)

    def put(self, offset: int, child: Summary) -> None:
        index, _ = self._slot(offset, child)
        if not child:
            self._remove(index)
        elif self.high is not None:
            for measure, column in self.net.items():
                column[index], self.high[measure][index] = child.get(measure, (0, 0))

    def summary(self) -> Summary:
        """Empty for an empty node."""
        summary = {}
        for measure, net in self.net.items() if self.offsets else ():
            levels = [*accumulate(net)]
            highest = max(map(add, [0, *levels], self.high[measure]) if self.high else levels)
            # The opening level counts too, unless it changes in the node's first second.
            summary[measure] = levels[-1], 0 if highest < 0 and self.offsets[0] else highest
        return summary

    def deltas(self, start: int) -> list[Delta]:
        return [
            (start + offset, {measure: column[index] for measure, column in self.net.items() if column[index]}, 1)
            for index, offset in enumerate(self.offsets)
        ]

    def _columns(self) -> list[list[int]]:
        return [*self.net.values(), *self.high.values()] if self.high else [*self.net.values()]

    def _slot(self, offset: int, measures: Mapping[str, object]) -> tuple[int, bool]:
        if not measures.keys() <= self.net.keys():
            for columns in (self.net,) if self.high is None else (self.net, self.high):
                columns |= {measure: [0] * len(self.offsets) for measure in measures if measure not in columns}
        index = bisect_left(self.offsets, offset)
        if is_new := index == len(self.offsets) or self.offsets[index] != offset:
            self.offsets.insert(index, offset)
            for column in self._columns():
                column.insert(index, 0)
        return index, is_new

    def _remove(self, index: int) -> None:
        for column in (self.offsets, *self._columns()):
            del column[index]


Load = Callable[[int, Collection[NodeKey]], dict[NodeKey, TreeNode]]
"""Fetches the nodes that exist at one depth."""


def apply(deltas: Mapping[int, list[Delta]], load: Load) -> list[tuple[int, NodeKey, TreeNode]]:
    """Adds deltas to their peak series. Gives each changed node with its depth; an empty one is to be deleted."""
    changed: list[tuple[int, NodeKey, TreeNode]] = []
    _patch(0, {(series, 0): each for series, each in deltas.items()}, load, changed)
    return changed


def _patch(
    depth: int, work: Mapping[NodeKey, list[Delta]], load: Load, changed: list[tuple[int, NodeKey, TreeNode]]
) -> dict[NodeKey, TreeNode]:
    nodes = load(depth, work.keys())
    below: dict[NodeKey, list[Delta]] = defaultdict(list)
    for key, deltas in work.items():
        series, start = key
        node = nodes.setdefault(key, TreeNode([], {}))
        if node.high is None:
            if len(deltas) > 10 * MAX_LEAF and depth + 1 < len(SPANS):  # sure to split: spare the insertions
                deltas = node.deltas(start) + deltas
            else:
                for time, levels, pods in deltas:
                    node.add(time - start, levels, pods)
                if len(node.offsets) <= MAX_LEAF or depth + 1 == len(SPANS):
                    continue
                deltas = node.deltas(start)
            nodes[key] = TreeNode([], {}, {})
        span = SPANS[depth + 1]
        for delta in deltas:
            below[series, delta[0] // span * span].append(delta)
    if below:
        for (series, start), child in _patch(depth + 1, below, load, changed).items():
            offset = start % SPANS[depth]
            nodes[series, start - offset].put(offset, child.summary())
    changed.extend((depth, key, node) for key, node in nodes.items())
    return nodes


Run = tuple[TreeNode, int, int, int]  # a node, its start, and a slice of its entries


def bucket_peaks(edges: Mapping[int, Sequence[int]], load: Load, only: str | None) -> dict[int, dict[str, list[int]]]:
    """For each series and measure, or `only` one, the highest level between each pair of that series's edges."""
    loaded: list[dict[NodeKey, TreeNode]] = []
    opened: list[dict[NodeKey, list[int]]] = []
    wanted = [(series, 0) for series in edges]
    while wanted:
        depth = len(loaded)
        loaded.append(nodes := load(depth, wanted))
        opened.append({key: _cut_entries(node, key[1], depth, edges[key[0]]) for key, node in nodes.items()})
        wanted = [
            (series, start + nodes[series, start].offsets[index])
            for (series, start), indexes in opened[depth].items()
            for index in indexes
        ]

    def runs(depth: int, series: int, start: int) -> Iterator[Run]:
        if node := loaded[depth].get((series, start)):
            first = 0
            for index in opened[depth][series, start]:
                yield node, start, first, index
                yield from runs(depth + 1, series, start + node.offsets[index])
                first = index + 1
            yield node, start, first, len(node.offsets)

    return {series: _peaks_of(list(runs(0, series, 0)), series_edges, only) for series, series_edges in edges.items()}


def _cut_entries(node: TreeNode, start: int, depth: int, edges: Sequence[int]) -> list[int]:
    """The children that have an edge strictly inside them, so that their summary will not do."""
    if node.high is None:
        return []
    span = SPANS[depth + 1]
    inside = edges[bisect_left(edges, start) : bisect_left(edges, start + SPANS[depth])]
    cut = {(edge - start) // span * span for edge in inside if edge % span}
    return [index for index, offset in enumerate(node.offsets) if offset in cut] if cut else []


def _peaks_of(runs: list[Run], edges: Sequence[int], only: str | None) -> dict[str, list[int]]:
    times = [start + offset for node, start, first, last in runs for offset in node.offsets[first:last]]
    marks = [bisect_left(times, edge) for edge in edges]
    peaks: dict[str, list[int]] = {}
    for measure in [only] if only else runs[0][0].net if runs else ():
        net: list[int] = []
        high: list[int] = []
        for node, _, first, last in runs:
            column = node.net[measure][first:last] if measure in node.net else [0] * (last - first)
            net += column
            high += node.high[measure][first:last] if node.high and measure in node.high else column
        before = list(accumulate(net, initial=0))
        highest = list(map(add, before, high))
        peaks[measure] = buckets = []
        for start, end, first, last in zip(edges, edges[1:], marks, marks[1:], strict=False):
            if first == last:
                buckets.append(before[first] if start < end else 0)
            else:
                buckets.append(max(0 if times[first] == start else before[first], *highest[first:last]))
    return peaks
