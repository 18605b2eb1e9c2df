"""Label selectors, in kubectl's syntax (apimachinery `pkg/labels`)."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from service.errors import quoted
from service.kube.names import is_qualified_name

MAX_LENGTH = 2000
_WORD = r"[^\s!=<>(),]"
REQUIREMENT = re.compile(
    rf"(?P<absent>!\s*)?(?P<key>{_WORD}+)"
    rf"(?:\s*(?P<compare>==|=|!=|<|>)\s*(?P<value>{_WORD}*)|\s+(?P<set>in|notin)\s*\((?P<values>[^()]*)\))?"
)
COMMA_OUTSIDE_PARENTHESES = re.compile(r",(?![^()]*\))")

Operator = Literal["in", "notin", "exists", "absent", "<", ">"]
OPERATORS: dict[str, Operator] = {
    "=": "in",
    "==": "in",
    "!=": "notin",
    "in": "in",
    "notin": "notin",
    "<": "<",
    ">": ">",
}


class Requirement(NamedTuple):
    """`notin` also matches when the label is absent, as it does in Kubernetes."""

    key: str
    operator: Operator
    values: tuple[str, ...] = ()


def parse_selector(text: str) -> tuple[Requirement, ...]:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a selector may have up to {MAX_LENGTH} characters")
    if not text.strip():
        return ()
    return tuple(_parse_requirement(part.strip()) for part in COMMA_OUTSIDE_PARENTHESES.split(text))


def selects(selector: Iterable[Requirement], labels: Mapping[str, str]) -> bool:
    return all(_matches(each, labels.get(each.key)) for each in selector)


def _matches(requirement: Requirement, value: str | None) -> bool:
    _, operator, values = requirement
    if operator in ("<", ">"):
        number = int(value) if value and re.fullmatch(r"[0-9]{1,18}", value) else None
        return number is not None and (number < int(values[0]) if operator == "<" else number > int(values[0]))
    return {"in": value in values, "notin": value not in values, "exists": value is not None, "absent": value is None}[
        operator
    ]


def _parse_requirement(text: str) -> Requirement:
    match = REQUIREMENT.fullmatch(text)
    symbol = match and (match["compare"] or match["set"])
    if not match or (match["absent"] and symbol) or "\0" in text:
        raise ValueError(f"{quoted(text)} is not a label requirement such as team=data, tier in (web,db), gpu or !gpu")
    if not is_qualified_name(key := match["key"]):
        raise ValueError(f"{quoted(key)} is not a label key")
    if not symbol:
        return Requirement(key, "absent" if match["absent"] else "exists")
    values = tuple(value.strip() for value in match["values"].split(",")) if match["set"] else (match["value"],)
    if symbol in ("<", ">") and not re.fullmatch(r"[0-9]{1,18}", values[0]):
        raise ValueError(f"{quoted(text)} must compare with a whole number")
    return Requirement(key, OPERATORS[symbol], values)
