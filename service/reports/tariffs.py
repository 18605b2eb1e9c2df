"""The prices that a manifest will meet in a cluster now."""

from collections.abc import Mapping

from service.auth.context import Context
from service.calculator.costs import Tariff, Tariffs
from service.calculator.prices import Prices
from service.errors import WarningMessage
from service.kube.selectors import selects
from service.reports import stored_prices

UNPRICED = WarningMessage("unpriced", "no price rule matches some pods' nodeSelector now, so those cost nothing here")
ESTIMATED = WarningMessage(
    "cost-estimated",
    "prices depend on the node, and each pod is priced as on one that has only the labels of its nodeSelector, "
    "without scaling by node_hour",
)


def tariffs_for(context: Context, cluster: str | None, given: Prices, of_server: Prices) -> Tariffs | None:
    """As in reports, given prices beat the stored rules, which beat the server's. Without a cluster none are read."""
    if given or cluster is None or not (stored := stored_prices.get_prices(context)).rules:
        return Tariffs.flat(given or of_server)
    rules = [rule for rule in stored.rules if rule.cluster in (None, cluster) and rule.start <= context.now < rule.end]
    by_node = any(rule.node_selector or rule.node_hour is not None for rule in rules)

    def for_nodes(labels: Mapping[str, str]) -> Tariff:
        rule = next((each for each in rules if selects(each.node_selector, labels)), None)
        return Tariff(rule.prices, ESTIMATED if by_node else None) if rule else Tariff({}, UNPRICED)

    return Tariffs(stored.currency, for_nodes)
