"""Reads a database URL, in libpq's forms as well as SQLAlchemy's."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, exc, make_url

from service.errors import InvalidError

SEVERAL_HOSTS = re.compile(r"postgres(ql)?://([^@/]*@)?[^@/?]*,[^@/?]*([/?][^@]*|/[^?@]*\?.*)?")


def parse_url(text: str) -> URL:
    try:
        url = _with_several_hosts(text) if SEVERAL_HOSTS.fullmatch(text) else make_url(text)
    except (exc.ArgumentError, ValueError, psycopg.ProgrammingError):
        raise _malformed() from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise _malformed()
    hosts, port = url.query.get("host"), url.query.get("port")
    if isinstance(hosts, str) and isinstance(port, str) and "," not in port:  # to libpq, one port is every host's
        url = url.update_query_dict({"port": ",".join(port for _ in hosts.split(","))})
    url = url.set(drivername="postgresql+psycopg")
    try:
        url.get_dialect()().create_connect_args(url)
    except exc.ArgumentError:  # ports that are no numbers, or are not as many as the hosts
        raise _malformed() from None
    return url


def _malformed() -> InvalidError:
    """Does not quote the URL, which may have a password."""
    return InvalidError("the database URL must look like postgresql://user:password@host:5432/name")


def without_secrets(url: URL) -> str:
    place = {name: value for name, value in url.query.items() if name in ("host", "port")}
    return url.set(drivername="postgresql", query=place).render_as_string().replace("%2C", ",").replace("%2F", "/")


def _with_several_hosts(text: str) -> URL:
    """SQLAlchemy takes those only as parameters."""
    query = {name: str(value) for name, value in conninfo_to_dict(text).items()}
    user, password, database = (query.pop(name, None) for name in ("user", "password", "dbname"))
    return URL.create("postgresql", user, password, database=database, query=query)
