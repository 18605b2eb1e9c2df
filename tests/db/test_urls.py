import pytest

from service.db.database import connect
from service.errors import InvalidError


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://me:a,b@one:1,two:2/x", {"host": "one,two", "port": "1,2", "password": "a,b", "dbname": "x"}),
        ("postgresql://[::1]:1,two/x?options=-c%20a%3Db", {"host": "::1,two", "port": "1,", "options": "-c a=b"}),
        ("postgresql+psycopg://one:1,two:2/x", {"host": "one,two", "port": "1,2"}),
        ("postgresql://one,two/x?port=7", {"host": "one,two", "port": "7,7"}),
        ("postgresql:///x?host=one,two&port=7", {"host": "one,two", "port": "7,7"}),
        ("postgresql:///x?host=one:1&host=two:2", {"host": "one,two", "port": "1,2"}),
        ("postgresql+psycopg://me:a,b/c@one:1/x", {"host": "one", "port": 1, "password": "a,b/c"}),
        ("postgresql://me:a,b/c@one:1/x", {"host": "one", "port": 1, "password": "a,b/c"}),
    ],
)
def test_the_driver_gets_what_the_url_says(url, expected):
    engine = connect(url)
    assert engine.dialect.create_connect_args(engine.url)[1].items() >= expected.items()


@pytest.mark.parametrize(
    "url", ["mysql://one/x", "ledger", "postgresql://one:x,two:2/x", "postgresql://one,two/x?nonsense=1"]
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidError, match="must look like"):
        connect(url)


@pytest.mark.parametrize(
    ("url", "reason"),
    [("postgresql://me:hunter@2@one/x", "write it as %40$"), ("postgresql://one/x?pgbouncer=true", "'pgbouncer'")],
)
def test_a_usual_slip_is_named(url, reason):
    with pytest.raises(InvalidError, match=reason):
        connect(url)
