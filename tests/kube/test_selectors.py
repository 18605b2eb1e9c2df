import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.objects import at, pod

LABELS = {"a": {"team": "x", "size": "10"}, "b": {"team": "y", "size": "big"}, "c": {"team": ""}, "d": {}}


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("team=x", "a"),
        ("team == x", "a"),
        ("team!=x", "bcd"),
        ("team=", "c"),
        ("team in (x, y)", "ab"),
        ("team notin (x,y)", "cd"),
        ("team", "abc"),
        ("!team", "d"),
        ("size>9", "a"),
        ("size<10", ""),
        ("team in (x,y),size!=big", "a"),
        ("team=x'--", ""),
    ],
)
def test_what_a_selector_matches(api, selector, names):
    api.ingest([pod(name, owner=name, labels=labels) for name, labels in LABELS.items()], at(1))
    assert "".join(row["name"] for row in api.get("/v1/reports", start=at(0), selector=selector)["rows"]) == names


@given(
    st.text("ab=!<>(), /.-1\0é", max_size=20)
    | st.lists(st.sampled_from(["a", " in ", " notin ", "(", ")", ",", "=", "!", ">", "1"])).map("".join)
)
def test_any_selector_is_answered_or_refused(api, selector):
    assert api.send("GET", "/v1/workloads", selector=selector).status_code in (200, 422)
