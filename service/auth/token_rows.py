"""Access tokens. Only a digest of each secret is stored."""

from typing import NamedTuple

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects.postgresql import insert

from service.db.tables import tokens


class Token(NamedTuple):
    name: str
    scope: str
    clusters: list[str] | None
    namespaces: list[str] | None
    created_at: int
    revoked_at: int | None = None


_TOKENS = select(*(tokens.c[field] for field in Token._fields))


def add(connection: Connection, token: Token, digest: bytes) -> bool:
    """False if a token that is still valid has this name."""
    statement = insert(tokens).values(**token._asdict(), digest=digest).on_conflict_do_nothing()
    return connection.scalar(statement.returning(tokens.c.id)) is not None


def revoke(connection: Connection, name: str, time: int) -> bool:
    statement = update(tokens).where(tokens.c.name == name, tokens.c.revoked_at.is_(None)).values(revoked_at=time)
    return connection.execute(statement).rowcount > 0


def every(connection: Connection) -> list[Token]:
    return [Token._make(row) for row in connection.execute(_TOKENS.order_by(tokens.c.id))]


def find(connection: Connection, digest: bytes) -> Token | None:
    row = connection.execute(_TOKENS.where(tokens.c.digest == digest, tokens.c.revoked_at.is_(None))).first()
    return Token._make(row) if row else None


def any_exist(connection: Connection) -> bool:
    """Revoked ones count, so that revoking the last token does not throw the doors open."""
    return connection.scalar(select(tokens.c.id).limit(1)) is not None
