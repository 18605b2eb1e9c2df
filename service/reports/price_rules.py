"""Price rules as they are written and checked. For each moment and node, the first that matches applies."""

import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import msgspec

from service.calculator.prices import Prices
from service.db.filters import Selector
from service.errors import FieldError, InvalidError, UnreadableError, quoted
from service.history.holds import FOREVER
from service.kube.names import parse_cluster
from service.kube.resources import MAX_NAMES, name_problem
from service.kube.selectors import parse_selector
from service.kube.times import parse_time
from service.parsing.exact import read_exactly
from service.reports.money import MAX_DECIMALS

T = TypeVar("T")

MAX_RULES = 1000
MAX_PRICE = 10**12
RULE_FIELDS = ("cluster", "node_selector", "from", "to", "node_hour", "prices")
CURRENCY = re.compile(r"[A-Z]{3}")
EXAMPLE = '{"currency": "EUR", "rules": [{"prices": {"cpu": 0.03, "memory": 0.004}}]}'

decode_exactly = msgspec.json.Decoder(float_hook=Decimal).decode
encode_exactly = msgspec.json.Encoder(decimal_format="number").encode


class PriceRule(NamedTuple):
    prices: Prices
    written: Mapping[str, Any]  # as it was sent
    cluster: str | None = None
    node_selector: Selector = ()
    start: int = 0
    end: int = FOREVER
    node_hour: Fraction | None = None

    def covers(self, other: "PriceRule") -> bool:
        """Whether it matches whatever the other does."""
        in_time = self.start <= other.start and other.end <= self.end
        return in_time and self.cluster in (None, other.cluster) and {*self.node_selector} <= {*other.node_selector}


class PriceList(NamedTuple):
    currency: str | None
    rules: Sequence[PriceRule]
    is_stored: bool = False

    @classmethod
    def flat(cls, prices: Prices) -> "PriceList":
        """The same prices at all times and on all nodes, if there are any."""
        written = {name: Decimal(price.numerator) / price.denominator for name, price in prices.items()}
        return cls(None, [PriceRule(prices, {"prices": written})] if prices else [])

    def for_clusters(self, names: Sequence[str] | None) -> "PriceList":
        return self._replace(rules=[rule for rule in self.rules if names is None or rule.cluster in (None, *names)])


def read_price_list(body: bytes) -> PriceList:
    """Reads JSON or YAML. Raises InvalidError with all that is wrong."""
    if not isinstance(document := read_exactly(body), dict):
        raise UnreadableError(f"the body must be one object, such as {EXAMPLE}")
    return price_list_of(document)


def price_list_of(document: Mapping[str, Any]) -> PriceList:
    errors = _strays(document, ("currency", "rules"), "")
    currency, written = document.get("currency"), document.get("rules")
    if currency is not None and not (isinstance(currency, str) and CURRENCY.fullmatch(currency)):
        errors.append(FieldError("currency", f"{quoted(currency)} must be a code of three capitals, such as EUR"))
    if not isinstance(written, list) or len(written) > MAX_RULES:
        raise InvalidError([*errors, FieldError("rules", f"must be a list of up to {MAX_RULES:,}, as in {EXAMPLE}")])
    rules = [_read_rule(each, f"rules[{index}]", errors) for index, each in enumerate(written)]
    if errors:
        raise InvalidError(errors)
    return PriceList(currency, rules)


def _read_rule(written: object, path: str, errors: list[FieldError]) -> PriceRule:
    if not isinstance(written, dict):
        errors.append(FieldError(path, 'must be a mapping, such as {"prices": {"cpu": 0.03}}'))
        return PriceRule({}, {})
    errors += _strays(written, RULE_FIELDS, f"{path}.")

    def read(name: str, parse: Callable[[Any], T], default: T) -> T:
        try:
            return default if written.get(name) is None else parse(written[name])
        except ValueError as error:
            errors.append(FieldError(f"{path}.{name}", str(error)))
            return default

    rule = PriceRule(
        _read_prices(written.get("prices"), f"{path}.prices", errors),
        written,
        read("cluster", lambda value: parse_cluster(_text(value, "prod")), None),
        read("node_selector", lambda value: parse_selector(_text(value, "pool=spot")), ()),
        read("from", _time, 0),
        read("to", _time, FOREVER),
        read("node_hour", _price, None),
    )
    if rule.start >= rule.end:
        errors.append(FieldError(f"{path}.to", "must be after from: it is the first moment that the rule leaves out"))
    if rule.node_hour and rule.prices and not any(rule.prices.values()):
        errors.append(
            FieldError(f"{path}.prices", "say how node_hour is split among resources, so one must be above 0")
        )
    return rule


def _read_prices(written: object, path: str, errors: list[FieldError]) -> Prices:
    if not isinstance(written, dict) or not 0 < len(written) <= MAX_NAMES:
        errors.append(FieldError(path, f'must give from 1 to {MAX_NAMES} resources a price, as in {{"cpu": 0.03}}'))
        return {}
    prices = {}
    for name, value in written.items():
        if problem := name_problem(name):
            problem = "a comma ends a price: write it with a point, as in 0.035" if name.isdigit() else problem
            errors.append(FieldError(path, problem))
            continue
        try:
            prices[name] = _price(value)
        except ValueError as error:
            errors.append(FieldError(f"{path}.{name}", str(error)))
    return prices


def _price(value: object) -> Fraction:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        number = Decimal("NaN")
    shown = quoted(str(value))
    if not number.is_finite():
        raise ValueError(f"{shown} must be a plain number such as 0.035, with a point and no currency or unit")
    if not 0 <= number < MAX_PRICE:
        raise ValueError(f"{shown} must be from 0 up to {MAX_PRICE:,}")
    if int(number.as_tuple().exponent) < -MAX_DECIMALS:
        raise ValueError(f"{shown} must be rounded to {MAX_DECIMALS} decimals or fewer")
    return Fraction(number)


def _time(value: object) -> int:
    return parse_time(str(value) if type(value) is int else _text(value, "2026-12-01"))


def _text(value: object, example: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f'must be text, such as "{example}"')
    return value


def _strays(written: Mapping[str, Any], known: Sequence[str], prefix: str) -> list[FieldError]:
    errors = []
    for name in written:
        if name not in known:
            guesses = get_close_matches(name[:40], known, 1)
            fix = f"did you mean {guesses[0]}?" if guesses else f"use {', '.join(known)}"
            errors.append(FieldError(prefix + name[:80], f"is not a field here: {fix}"))
    return errors
