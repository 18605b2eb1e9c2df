from datetime import datetime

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


def check_row(row, holds, has_peaks):
    span = [int(datetime.fromisoformat(row[edge]).timestamp()) for edge in ("time", "end")]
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
        check_row(report["total"], holds, has_peaks=True)
        for row in report["rows"]:
            names = row | row.get("labels", {})
            check_row(
                row,
                [h for h in holds if all(h[key] == names[key] for key in keys)],
                group_by not in ("label:team", "node"),
            )
        assert sum(row["pod_hours"] for row in report["rows"]) == pytest.approx(report["total"]["pod_hours"])
        ranking = {"start": start, "to": end, "sort": "-cpu.request_peak"}
        assert api.get("/v1/reports", limit=1, **ranking)["rows"] == api.get("/v1/reports", **ranking)["rows"][:1]
    assert list(differences(database, None, repair=False)) == []
