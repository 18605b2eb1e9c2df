import pytest

from service.kube.times import format_time
from service.push.dated_files import time_in_name


@pytest.mark.parametrize(
    "name",
    [
        "pods-20261201T093000Z.json.gz",
        "20261201-093000.json",
        "202612010930.json",
        "prod-2-2026-12-01_09-30.yaml",
        "2026.12.01 09.30.00.yaml",
        "pods-2026-12-01T09:30:00.123456Z-v1.34.json",
        "pods-2026-12-01T10:30:00+01:00.json",
        "pods-2026-12-01T04-30-00-0500.json",
        "pods-2026-12-01 04:30:00 -0500.json",
        "pods-2026-12-01_10-30-00_+0100.json",
        "pods-2026-12-01_09-30_UTC-us-east-1-test.json",
        "2026-12-01_0930_UAT-EAST.json",
        "pods-1796117400-cet.json",
        "123456789012-1796117400000.json",
    ],
)
def test_spellings_of_one_time(name):
    assert format_time(time_in_name(name)) == "2026-12-01T09:30:00Z"


@pytest.mark.parametrize("ending", ["", "-node-101", "-k8s-1.34", "-part-001", "-WEST"])
def test_a_date_alone_is_midnight(ending):
    assert format_time(time_in_name(f"pods-2026-12-01{ending}.json")) == "2026-12-01T00:00:00Z"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("pods.json", "no time"),
        ("pods-2026-12.json", "no time"),
        ("pods-01-12-2026.json", "no time"),
        ("pods-2026-12-01T09.json", "no time"),
        ("pods-2026-12-01T09:30:00+01.json", "no time"),
        ("2026-12-01-to-2026-12-02.json", "more than one time"),
        ("pods 2026-12-01 09.30.00 PM.json", "' PM', which may be"),
        ("pods-2026-12-01-0930pm.json", "'pm', which may be"),
        ("pods-2026-12-01_09-30-00_CET.json", "'_CET', which may be"),
        ("pods-2026-12-01T09:30:00UTC+2.json", "'UTC.2', which may be"),
        ("pods-2026-12-01--09-30.json", "'09-30', which may be"),
        ("2026-12-01_pods_0930.json", "'0930', which may be"),
        ("2026-12-01 at 9.30.00.json", "'9.30', which may be"),
        ("pods-2026-02-30.json", "is not a time"),
    ],
)
def test_a_time_is_never_guessed(name, reason):
    with pytest.raises(ValueError, match=reason):
        time_in_name(name)
