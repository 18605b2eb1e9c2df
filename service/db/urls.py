"""Reads a database URL, in libpq's forms as well as SQLAlchemy's."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, exc, make_url

from service.errors import InvalidError, quoted

SEVERAL_HOSTS = re.compile(r"postgres(ql)?(\+psycopg)?://([^@/]*@)?[^@/?]*,[^@/?]*([/?][^@]*|/[^?@]*\?.*)?")


def parse_url(text: str) -> URL:
    try:
        url = _with_several_hosts(text) if SEVERAL_HOSTS.fullmatch(text) else make_url(text)
    except (exc.ArgumentError, ValueError, psycopg.ProgrammingError):
        raise _malformed() from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise _malformed()
    if "@" in (url.host or ""):  # what came before it would be shown as the host
        raise InvalidError("the database URL has more than one @: in a password, write it as %40")
    if unknown := url.query.keys() - {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}:
        raise InvalidError(f"the database URL has {quoted(min(unknown))}, which is no parameter of libpq's")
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
    query = {name: str(value) for name, value in conninfo_to_dict(text.replace("+psycopg://", "://", 1)).items()}
    user, password, database = (query.pop(name, None) for name in ("user", "password", "dbname"))
    return URL.create("postgresql", user, password, database=database, query=query)
