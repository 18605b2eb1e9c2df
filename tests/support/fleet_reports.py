"""The reports that docs/api.md, docs/costs.md and docs/quotas.md promise, summed from a fleet's slices."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

from tests.support.fleet_slices import REPORTED_UNITS, selects

NAME_FILTERS = {name: name for name in ("cluster", "namespace", "kind", "node", "container", "source")}
NAME_FILTERS["workload"] = "name"
SELECTORS = {f"{of}selector": f"{of}labels" for of in ("", "workload_", "namespace_", "inherited_", "node_")}
GROUP_FIELDS = {"workload": ("cluster", "namespace", "kind", "name")}
STARTS_A_BUCKET = {
    "hour": lambda local: local.minute == 0,
    "day": lambda local: (local.hour, local.minute) == (0, 0),
    "week": lambda local: (local.weekday(), local.hour, local.minute) == (0, 0, 0),
    "month": lambda local: (local.day, local.hour, local.minute) == (1, 0, 0),
}


@dataclass
class Expected:
    """`rows` has the figures by group, and then by bucket."""

    rows: dict
    total: Counter

    def by_group(self):
        return {group: added(buckets.values()) for group, buckets in self.rows.items()}


def added(all_figures):
    total = Counter()
    for figures in all_figures:
        total.update(figures)
    return total


def buckets_of(query):
    """Found by reading the local clock every quarter of an hour."""
    start, end, step, zone = query["start"], query["to"], query.get("step"), ZoneInfo(query.get("tz", "UTC"))
    quarters = range(start - start % 900 + 900, end, 900) if step else ()
    cuts = [time for time in quarters if STARTS_A_BUCKET[step](datetime.fromtimestamp(time, zone))]
    return list(pairwise([start, *cuts, end]))


def group_of(names, query):
    """Of a slice's names, or of a row in a reply."""
    group = []
    for dimension in query["group_by"].split(","):
        kind, _, key = dimension.partition(":")
        group += [names[f"{kind}s"].get(key)] if key else [names[each] for each in GROUP_FIELDS.get(kind, [kind])]
    return tuple(group)


def passes(names, query):
    return all(names[field] in query[name].split(",") for name, field in NAME_FILTERS.items() if name in query) and all(
        selects(query[name], names[field]) for name, field in SELECTORS.items() if name in query
    )


def figures_in(piece, span):
    hours = piece.hours(*span)
    return {name: rate * hours for name, rate in piece.per_hour.items()} if hours else {}


def cost_of(slices, span):
    return sum(piece.per_hour.get("cost", 0) * hours for piece in slices if (hours := piece.hours(*span)))


def pools_of(fleet, cluster, span, shared_namespaces):
    """What the cluster's tenants cost, and what they have to bear."""
    pods = [piece for piece in fleet.pods if piece.names["cluster"] == cluster]
    nodes = [piece for piece in fleet.nodes if piece.names["cluster"] == cluster]
    idle = cost_of(nodes, span) - cost_of([piece for piece in pods if piece.on_known_node], span)
    shared = cost_of([piece for piece in pods if piece.names["namespace"] in shared_namespaces], span)
    return cost_of(pods, span) - shared, {"idle_cost": idle, "shared_cost": shared}


def expected_report(fleet, query):
    """A token's namespaces are a filter like any other."""
    shared_namespaces = query.get("share", "").split(",")
    borne = ["idle_cost"] * ("idle" in query) + ["shared_cost"] * ("share" in query)
    is_whole = not (query.keys() - {"cluster"}) & (NAME_FILTERS.keys() | SELECTORS.keys())
    kept = [
        piece
        for piece in fleet.pods
        if passes(piece.names, query) and piece.names["namespace"] not in shared_namespaces
    ]
    clusters = {piece.names["cluster"] for piece in fleet.pods + fleet.nodes}
    rows, total = defaultdict(lambda: defaultdict(Counter)), Counter()
    for cluster in clusters & set(query["cluster"].split(",")) if "cluster" in query else clusters:
        for span in buckets_of(query):
            tenants, pools = pools_of(fleet, cluster, span, shared_namespaces) if borne else (0, {})
            for piece in kept:
                if piece.names["cluster"] == cluster and (figures := figures_in(piece, span)):
                    shares = {name: pools[name] * figures.get("cost", 0) / tenants for name in borne if tenants}
                    total.update(figures if is_whole else figures | shares)
                    if query.get("idle") == "separate":
                        shares.pop("idle_cost", None)
                    rows[group_of(piece.names, query)][span].update(figures | shares)
            if is_whole:
                total.update({name: pools[name] for name in borne})
    in_rows = [row for buckets in rows.values() for row in buckets.values()]
    for figures in [total] * bool(borne) + in_rows * ("share" in query or query.get("idle") == "share"):
        figures["total_cost"] = figures["cost"] + figures["idle_cost"] + figures["shared_cost"]
    return Expected(rows, total)


def expected_capacity(fleet, query):
    rows = defaultdict(lambda: defaultdict(Counter))
    nodes = [piece for piece in fleet.nodes if passes(piece.names, query)]
    pods = [piece for piece in fleet.pods if piece.on_known_node and passes(piece.names, query)]
    for span in buckets_of(query):
        for piece in nodes:
            if figures := figures_in(piece, span):
                idle = {f"{name}.idle_hours": figures[f"{name}.allocatable_hours"] for name in REPORTED_UNITS}
                rows[group_of(piece.names, query)][span].update(figures | idle | {"idle_cost": figures["cost"]})
        for piece in pods:
            if figures := Counter(figures_in(piece, span)):
                row = rows[group_of(piece.names, query)][span]
                row["idle_cost"] -= figures["cost"]
                for name in REPORTED_UNITS:
                    row[f"{name}.request_hours"] += figures[f"{name}.request_hours"]
                    row[f"{name}.idle_hours"] -= figures[f"{name}.request_hours"]
    return Expected(rows, added(row for buckets in rows.values() for row in buckets.values()))


def expected_changes(fleet, query, windows_of):
    """By group. `windows_of` gives the earlier and the later window of a slice's names."""
    rows = defaultdict(Counter)
    for piece in fleet.pods:
        if passes(piece.names, query):
            for part, span in zip(("before", "after"), windows_of(piece.names), strict=True):
                figures = Counter(figures_in(piece, span))
                wanted = {f"{name}.{part}": figures[name] for name in ("cost", "pod_hours")}
                wanted |= {f"{name}.{part}": figures[f"{name}.request_hours"] for name in REPORTED_UNITS}
                rows[group_of(piece.names, query)].update(wanted)
    return rows
