"""The stored price rules."""

from decimal import Decimal
from fractions import Fraction

from sqlalchemy import Connection, delete, select, text

from service.auth.context import Context
from service.db import bulk
from service.db.tables import price_rules
from service.errors import ForbiddenError, WarningMessage
from service.history.holds import FOREVER
from service.json_codec import canonical_json
from service.reports.money import MAX_DECIMALS
from service.reports.price_checks import rule_warnings
from service.reports.price_rules import (
    PriceList,
    PriceRule,
    decode_exactly,
    encode_exactly,
    price_list_of,
)

p = price_rules.c


def load(connection: Connection) -> PriceList:
    rows = connection.execute(select(p.currency, p.written).order_by(p.position)).all()
    currency = rows[0].currency if rows else None
    return price_list_of({"currency": currency, "rules": [decode_exactly(row.written) for row in rows]})._replace(
        is_stored=True
    )


def get_prices(context: Context) -> PriceList:
    """Gives the rules that bear on the caller's clusters."""
    with context.database.reading(fresh=True) as connection:
        return load(connection).for_clusters(context.grant.clusters)


def put_prices(context: Context, prices: PriceList) -> list[WarningMessage]:
    """Replaces all rules."""
    if (context.grant.clusters, context.grant.namespaces) != (None, None):
        raise ForbiddenError("prices bear on every cluster, so this needs an admin token that has no limits")
    rows = [(position, prices.currency, *_columns(rule)) for position, rule in enumerate(prices.rules)]
    columns = p[
        "position", "currency", "start_at", "end_at", "cluster", "requirements", "node_hour", "prices", "written"
    ]
    with context.database.writing() as connection:
        connection.execute(text(f"LOCK {price_rules.name} IN EXCLUSIVE MODE"))  # of two at once, one list stays whole
        connection.execute(delete(price_rules))
        bulk.copy(connection, tuple(columns), rows)
        return list(rule_warnings(connection, prices.rules))


def _columns(rule: PriceRule) -> bulk.Row:
    """The rule as SQL views read it, and as it was written."""
    node_hour = None if rule.node_hour is None else _decimal(rule.node_hour)
    prices = encode_exactly({name: _decimal(price) for name, price in rule.prices.items()}).decode()
    times = rule.start or None, None if rule.end == FOREVER else rule.end
    written = encode_exactly(rule.written).decode()
    return *times, rule.cluster, canonical_json(rule.node_selector), node_hour, prices, written


def _decimal(price: Fraction) -> Decimal:
    return Decimal(f"{price * 10**MAX_DECIMALS}e-{MAX_DECIMALS}")
