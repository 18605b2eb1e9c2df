from collections import Counter
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from service.db.verification import differences
from service.history import peaks
from service.ingest import last_seen
from tests.support.worlds import World, integral, peak

GROUPINGS = {
    "workload": ("namespace", "name"),
    "namespace": ("namespace",),
    "cluster": (),
    "label:team": ("team",),
    "node": ("node",),
}
STARTS_A_BUCKET = {
    "": lambda local: False,
    "hour": lambda local: local.minute == 0,
    "day": lambda local: (local.hour, local.minute) == (0, 0),
    "week": lambda local: (local.weekday(), local.hour, local.minute) == (0, 0, 0),
    "month": lambda local: (local.day, local.hour, local.minute) == (1, 0, 0),
}


def buckets(start, end, step, zone):
    """Found by reading the local clock every quarter of an hour."""
    quarters = range(start - start % 900 + 900, end, 900)
    cuts = [time for time in quarters if STARTS_A_BUCKET[step](datetime.fromtimestamp(time, ZoneInfo(zone)))]
    return list(pairwise([start, *cuts, end]))


def group_of(row, keys):
    names = row | row.get("labels", {})
    return tuple(names[key] for key in keys)


def span_of(row):
    return tuple(int(datetime.fromisoformat(row[edge]).timestamp()) for edge in ("time", "end"))


def check_groups_and_buckets(report, holds, keys, spans):
    """Each group that held anything in the window has each bucket once, and there are no other rows."""
    start, end = spans[0][0], spans[-1][1]
    groups = {group_of(hold, keys) for hold in holds if integral([hold], start, end)}
    rows = Counter((group_of(row, keys), span_of(row)) for row in report["rows"])
    assert rows == Counter((group, span) for group in groups for span in spans)
    assert (report["groups"], span_of(report["total"])) == (len(groups), (start, end))


def check_row(row, holds, has_peaks):
    span = span_of(row)
    assert row["pod_hours"] == integral(holds, *span) / 3600
    assert row["pods_peak"] == (peak(holds, *span) if has_peaks else None)
    for resource, scale in (("cpu", 1000), ("a.io/gpu", 1)):
        figures = row["resources"].get(resource, {})
        assert figures.get("request_hours", 0) == integral(holds, *span, resource) / (3600 * scale)
        assert not has_peaks or figures.get("request_peak", 0) == peak(holds, *span, resource) / scale


@pytest.mark.parametrize("seed", range(20))
def test_shuffled_and_repeated_facts_agree_with_a_brute_force(api, database, monkeypatch, seed):
    if seed % 2:  # so that a few pods are enough to split every level of the trees, and to fold unchanged batches
        monkeypatch.setattr(peaks, "MAX_LEAF", 1)
        monkeypatch.setattr(last_seen, "MAX_UNCHANGED_BATCHES", 2)
    world = World(seed)
    for path, body, query in world.shuffled_requests():
        api.post(path, body, **query)

    holds, random = world.holds(), world.random
    for group_by, keys in [*GROUPINGS.items()] * 2:
        start = world.moment()
        end = world.moment(start + 1)
        step = random.choice(["", "day", "week", "month", *["hour"] * (end - start < 10**6)])
        zone = random.choice(["UTC", "America/New_York", "Asia/Kathmandu"])
        report = api.get(
            "/v1/reports", start=start, to=end, group_by=group_by, step=step, tz=zone, limit=random.choice(["", 99])
        )
        check_groups_and_buckets(report, holds, keys, buckets(start, end, step, zone))
        check_row(report["total"], holds, has_peaks=True)
        for row in report["rows"]:
            check_row(
                row,
                [hold for hold in holds if group_of(hold, keys) == group_of(row, keys)],
                group_by not in ("label:team", "node"),
            )
        assert sum(row["pod_hours"] for row in report["rows"]) == pytest.approx(report["total"]["pod_hours"])
        ranking = {"start": start, "to": end, "sort": "-cpu.request_peak"}
        assert api.get("/v1/reports", limit=1, **ranking)["rows"] == api.get("/v1/reports", **ranking)["rows"][:1]
    assert list(differences(database, None, repair=False)) == []
