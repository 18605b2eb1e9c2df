"""Warnings for price rules that are valid, and probably not what was meant."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, and_, func, select

from service.db import clusters
from service.db.filters import Filters
from service.db.labels import matches
from service.db.tables import node_states
from service.errors import WarningMessage, quoted
from service.kube.resources import is_extended
from service.reports.price_rules import PriceRule

s = node_states.c


def rule_warnings(connection: Connection, rules: Sequence[PriceRule]) -> Iterator[WarningMessage]:
    known = {cluster.name for cluster in clusters.matching(connection, Filters())}
    selectors = list(dict.fromkeys(rule.node_selector for rule in rules if rule.node_selector))
    found = (func.bool_or(and_(*(matches("node_label", each) for each in selector))) for selector in selectors)
    node_count, *matched = connection.execute(select(func.count(), *found).select_from(node_states)).one()
    allocatable = set(connection.scalars(select(func.jsonb_object_keys(s.amounts)).distinct()))
    for index, rule in enumerate(rules):
        place = f"rules[{index}]"
        if rule.cluster and rule.cluster not in known:
            yield WarningMessage(
                "unknown-name", f"{place} is for {quoted(rule.cluster)}, and no cluster is called so yet"
            )
        if node_count and rule.node_selector and not matched[selectors.index(rule.node_selector)]:
            yield WarningMessage(
                "unknown-name", f"the node_selector of {place} matches no node so far: check its spelling"
            )
        for name in rule.prices:
            if node_count and is_extended(name) and name not in allocatable:
                yield WarningMessage(
                    "unknown-name", f"{place} prices {name}, which no node has had: check its spelling"
                )
        if (first := next(number for number, earlier in enumerate(rules) if earlier.covers(rule))) < index:
            message = (
                f"{place} never applies, since rules[{first}] matches all that it does: put the narrower rule first"
            )
            yield WarningMessage("rule-never-applies", message)
