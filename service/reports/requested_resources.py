"""Which resources, such as GPUs, were requested at all."""

from collections.abc import Sequence

from service.auth.context import Context
from service.db.filters import Filters
from service.reports.query import ReportQuery
from service.reports.results import resources_in
from service.reports.selection import Selection


def requested_resources(context: Context, filters: Filters, start: int, end: int) -> Sequence[str]:
    """Heeds only the filters on clusters and namespaces, since their timelines answer at once."""
    reach = context.grant.narrow(Filters(filters.clusters, filters.namespaces))
    with context.database.reading() as connection:
        selection = Selection.of(connection, reach, context.now)
        groups = ReportQuery(connection, selection, ()).groups(start, end)
    return resources_in(tuple(name for group in groups for name in group.amount_seconds))
