"""Making, checking and revoking access tokens."""

import hashlib
import secrets

from service.auth import token_rows as tokens
from service.auth.context import Context, Grant
from service.auth.token_rows import Token
from service.db.database import Database
from service.errors import InvalidError, NotFoundError, UnauthenticatedError, quoted

PREFIX = "podledger_"  # so that secret scanners can be taught to spot one


def create_token(context: Context, grant: Grant) -> str:
    """Gives the secret, which cannot be had again."""
    secret = PREFIX + secrets.token_hex(32)
    limits = (None if names is None else list(names) for names in (grant.clusters, grant.namespaces))
    token = Token._make((grant.token_name, grant.scope, *limits, context.now, None))
    with context.database.writing() as connection:
        if not tokens.add(connection, token, _digest(secret)):
            raise InvalidError(f"a token is already called {quoted(token.name)}: revoke it, or choose another name")
    return secret


def list_tokens(context: Context) -> list[Token]:
    with context.database.reading(fresh=True) as connection:
        return tokens.every(connection)


def revoke_token(context: Context, name: str) -> None:
    with context.database.writing() as connection:
        if not tokens.revoke(connection, name, context.now):
            raise NotFoundError(f"no valid token is called {quoted(name)}: `podledger token list` shows them")


def authenticate(database: Database, secret: str | None, *, required: bool) -> Grant | None:
    """None while the service is open. Asks the primary every time, so that a revocation is at once everywhere."""
    with database.reading(fresh=True) as connection:
        if token := secret and tokens.find(connection, _digest(secret)):
            clusters, namespaces = (
                None if names is None else tuple(names) for names in (token.clusters, token.namespaces)
            )
            return Grant(token.scope, clusters, namespaces, token.name)
        if not required and not tokens.any_exist(connection):
            return None
    if secret:
        raise UnauthenticatedError("this token is not valid: it is mistyped or has been revoked")
    raise UnauthenticatedError("send a token as `Authorization: Bearer TOKEN`; `podledger token create` makes one")


def _digest(secret: str) -> bytes:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).digest()
