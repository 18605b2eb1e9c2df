"""Stores the demo, through the same path as any other fleet."""

from service.auth.context import Context
from service.billing.statements import delete_statement, list_statements
from service.demo import fleet
from service.demo.events import events_of
from service.demo.period import Period
from service.ingest.options import IngestOptions
from service.ingest.pipeline import ingest
from service.inventory.clusters import list_clusters
from service.json_codec import to_json
from service.maintenance.removal import forget_cluster
from service.parsing.documents import ParsedBody
from service.reports.price_rules import PriceList, price_list_of
from service.reports.stored_prices import put_prices


def fill_demo(context: Context, *, with_price_rules: bool) -> None:
    """Stores the fleet anew, so that it always ends now. Statements go too, since they were of another fleet."""
    period, stored = Period(context.now), {cluster.name for cluster in list_clusters(context).items}
    for statement in list_statements(context):
        delete_statement(context, statement.name)
    times = *range(period.start, period.now, context.gap_seconds), period.now
    heartbeats = [{"type": "BOOKMARK", "observed_at": time} for time in times]
    for cluster in fleet.clusters(period):
        if cluster.name in stored:
            forget_cluster(context, cluster.name)
        body = b"\n".join(map(to_json, [*events_of(cluster, period), *heartbeats]))
        ingest(context, ParsedBody().read(body), IngestOptions(cluster.name, context.now))
    put_prices(context, price_list_of(fleet.price_list(period)) if with_price_rules else PriceList(None, []))
    context.database.analyze()
