"""One JSON or YAML value with its numbers exact, for prices. A key that comes twice is refused, not overwritten."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import yaml

from service.errors import InvalidError, UnreadableError, quoted
from service.parsing.body import split_values

NUMBER = re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")


def read_exactly(body: bytes) -> Any:
    """Numbers with a point or an exponent are Decimals. In YAML too, 010 is ten."""
    if len(split_values(body)) != 1:  # which also applies the limits, and names what is wrong with the syntax
        raise UnreadableError("the body must be one object")
    try:
        return json.loads(body, parse_float=Decimal, object_pairs_hook=lambda pairs: _mapping((*p, "") for p in pairs))
    except (ValueError, ArithmeticError):
        values = map(_value_of, yaml.compose_all(body, yaml.CBaseLoader))
        return next(value for value in values if value is not None)


def _value_of(node: yaml.Node) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return list(map(_value_of, node.value))
    if isinstance(node, yaml.MappingNode):
        own = _mapping((key.value, _value_of(each), f" on line {key.start_mark.line + 1}") for key, each in node.value)
        merged = own.pop("<<", [])
        return {
            k: v for each in (*reversed(merged if isinstance(merged, list) else [merged]), own) for k, v in each.items()
        }
    if getattr(node, "style", None):
        return node.value
    if NUMBER.fullmatch(node.value) and len(node.value) <= 64:
        return int(node.value) if node.value.lstrip("-").isdigit() else Decimal(node.value)
    return None if node.value.lower() in ("", "~", "null") else node.value


def _mapping(entries: Iterable[tuple[str, Any, str]]) -> dict[str, Any]:
    mapping = {}
    for key, value, place in entries:
        if key in mapping:
            raise InvalidError(f"{quoted(key)} comes a second time{place}: does each rule start with its own - or {{?")
        mapping[key] = value
    return mapping
