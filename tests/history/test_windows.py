from datetime import UTC
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.errors import InvalidError
from service.kube.times import format_time, parse_time
from service.reports.windows import STEPS, read_window

BERLIN = ZoneInfo("Europe/Berlin")
NOW = parse_time("2026-03-30T10:30:00+02:00")  # the day after the clocks went forward


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-01",
        "2026-01-01T00:00:00Z",
        "2026-01-01t00:00:00.999999999z",
        "2026-01-01T05:45:00+05:45",
        "2026-01-01T01:00:00 01:00",
        "1767225600",
        "1767225600.5",
        "1767225600999",
    ],
)
def test_the_forms_of_a_time(text):
    assert parse_time(text) == 1767225600


@pytest.mark.parametrize(
    ("name", "previous", "start", "end"),
    [
        ("24h", "03-28T09:30", "03-29T10:30", "03-30T10:30"),
        ("today", "03-29T00:00", "03-30T00:00", "03-30T10:30"),
        ("yesterday", "03-28T00:00", "03-29T00:00", "03-30T00:00"),
        ("month", "02-01T00:00", "03-01T00:00", "03-30T10:30"),
        ("lastmonth", "01-01T00:00", "02-01T00:00", "03-01T00:00"),
    ],
)
def test_named_windows_and_the_ones_before(name, previous, start, end):
    window = read_window(None, None, name, BERLIN, NOW)
    assert [format_time(t, BERLIN)[5:16] for t in (window.previous().start, *window[:2])] == [previous, start, end]


@pytest.mark.parametrize(
    ("zone", "start", "end", "step", "hours"),
    [
        ("Europe/Berlin", "2026-03-28", "2026-03-31", "day", [24, 23, 24]),
        ("Europe/Berlin", "2026-10-24T18:00:00", "2026-10-26T06:00:00", "day", [6, 25, 6]),
        ("Europe/Berlin", "2026-10-25", "2026-10-26", "hour", [1] * 25),
        ("America/Santiago", "2026-09-05", "2026-09-08", "day", [24, 23, 24]),  # midnight itself is skipped
        ("Asia/Kolkata", "2026-01-01T00:00:00Z", "2026-01-01T02:00:00Z", "hour", [0.5, 1, 0.5]),
        ("UTC", "2026-01-01", "2026-01-13", "week", [4 * 24, 7 * 24, 24]),
        ("UTC", "2027-12-31", "2028-03-01", "month", [24, 31 * 24, 29 * 24]),
    ],
)
def test_buckets(zone, start, end, step, hours):
    edges = read_window(start, end, None, ZoneInfo(zone), NOW).edges(step)
    assert [(b - a) / 3600 for a, b in pairwise(edges)] == hours


TIMES = (
    st.none()
    | st.text(max_size=30)
    | st.integers(0, 10**14).map(str)
    | st.datetimes().map(str)
    | st.from_regex(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d")
)


@given(
    TIMES,
    TIMES,
    st.none() | st.text(max_size=9) | st.from_regex(r"[0-9]{1,7}[mhdw]", fullmatch=True),
    st.timezones() | st.just(UTC),
    st.sampled_from(STEPS),
)
def test_any_window_is_refused_or_is_tiled_by_its_buckets(start, end, name, zone, step):
    try:
        window = read_window(start, end, name, zone, NOW)
        edges = window.edges(step)
    except InvalidError:
        return
    assert (edges[0], edges[-1]) == window[:2]
    assert all(a < b for a, b in pairwise(edges))
    assert window.previous().start <= window.start


@pytest.mark.parametrize("text", ["2026", "202612", "202612031200", "20261340", "261203", "12032026", "20261203.0"])
def test_digits_that_look_like_a_date_are_never_taken_for_the_1970s(text):
    with pytest.raises(ValueError, match="2026-12-01"):
        parse_time(text)


def test_a_date_without_dashes_is_that_date():
    assert parse_time("20261203", BERLIN) == parse_time("2026-12-03T00:00:00+01:00")


@pytest.mark.parametrize(
    ("start", "name", "previous"),
    [
        (None, "today", ["03-29T00:00", "03-29T11:30"]),  # as many hours, on the day that lost one
        ("2026-03-30", None, ["03-29T00:00", "03-29T11:30"]),
        (None, "month", ["02-01T00:00", "03-01T00:00"]),  # February has no more
        ("2026-03-01", None, ["02-01T00:00", "03-01T00:00"]),
    ],
)
def test_a_part_of_today_or_of_this_month_follows_the_same_part_of_the_one_before(start, name, previous):
    assert [
        format_time(t, BERLIN)[5:16] for t in read_window(start, None, name, BERLIN, NOW).previous()[:2]
    ] == previous
