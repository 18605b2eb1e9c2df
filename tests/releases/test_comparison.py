import pytest

from tests.releases.comparison import csv_losses, json_losses, reply_losses, view_losses


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"rows": [{"a": 1}]}, {"b": 2, "rows": [{"c": 3, "a": 1}]}),
        ({"resources": {"cpu": {"a": 1}}}, {"resources": {"cpu": {"a": 1, "b": 2}}}),
        ({"code": "x", "message": "old", "detail": "old"}, {"code": "x", "message": "new", "detail": "new"}),
        ({"hours": 2.0}, {"hours": 2}),
    ],
)
def test_json_may_gain_fields_and_be_reworded(old, new):
    assert list(json_losses(old, new)) == []


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ({"a": None}, {}, "body.a"),
        ({"a": [{"b": 0.3}]}, {"a": [{"b": 0.1 + 0.2}]}, "body.a[0].b"),
        ({"a": 1}, {"a": "1"}, "body.a"),
        ({"a": 1}, {"a": True}, "body.a"),
        ({"a": 1}, {"a": 1.0}, "body.a"),
        ({"a": None}, {"a": 0}, "body.a"),
        ({"a": {}}, {"a": []}, "body.a"),
        ([1], [1, 2], "body"),
        ([1, 2], [2, 1], "body[0]"),
        ({"code": "x"}, {"code": "y"}, "body.code"),
        ({"message": "x"}, {"message": None}, "body.message"),
        ({"requests": {}}, {"requests": {"cpu": "1"}}, "body.requests.cpu"),
        ({"labels": {"message": "x"}}, {"labels": {"message": "y"}}, "body.labels.message"),
        ({"spec": {"a": {}}}, {"spec": {"a": {"b": 1}}}, "body.spec"),
        ("a table", "another table", "body"),
    ],
)
def test_json_losses(old, new, place):
    assert next(json_losses(old, new)).split()[0].rstrip(":") == place


def test_csv_may_gain_columns_at_the_end_and_fields_in_a_list():
    assert list(csv_losses('a,b\n1,"[{""x"":1}]"\n', 'a,b,c\n1,"[{""x"":1,""y"":2}]",3\n')) == []


@pytest.mark.parametrize(
    "new",
    [
        "a,b\n1,2\n3,4\n",
        "\ufeffa\n1\n3\n",
        "\ufeffa,c,b\n1,0,2\n3,0,4\n",
        "\ufeffa,b\n1,2\n",
        "\ufeffa,b\n1,2\n3\n",
        "\ufeffa,b\n3,4\n1,2\n",
        "\ufeffa,b\n1,2.0\n3,4\n",
    ],
)
def test_csv_losses(new):
    assert list(csv_losses("\ufeffa,b\n1,2\n3,4\n", new))


@pytest.mark.parametrize(
    ("change", "count"),
    [({"body": "a,b\n1,2\n"}, 0), ({"body": "a\n2\n"}, 1), ({"status": 404}, 1), ({"headers": {"Link": "next"}}, 1)],
)
def test_a_reply_keeps_its_status_headers_and_body(change, count):
    old = {"status": 200, "headers": {"Content-Type": "text/csv", "Link": "next"}, "body": "a\n1\n"}
    assert len(list(reply_losses(old, old | change))) == count


@pytest.mark.parametrize(
    ("views", "count"),
    [
        ({"v": {"columns": {"a": "text", "b": "text"}, "rows": [["y", ""], ["x", ""], ["x", ""]]}}, 0),
        ({}, 1),
        ({"v": {"columns": {"b": "text"}, "rows": [["x"], ["x"], ["y"]]}}, 1),
        ({"v": {"columns": {"a": "jsonb"}, "rows": [["x"], ["x"], ["y"]]}}, 1),
        ({"v": {"columns": {"a": "text"}, "rows": [["x"], ["y"]]}}, 1),
        ({"v": {"columns": {"a": "text"}, "rows": [["x"], ["x"], ["y"], ["z"]]}}, 1),
    ],
)
def test_a_view_keeps_its_columns_and_rows(views, count):
    old = {"v": {"columns": {"a": "text"}, "rows": [["x"], ["x"], ["y"]]}}
    assert len(list(view_losses(old, views))) == count
