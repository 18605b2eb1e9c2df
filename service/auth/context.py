"""Who is asking, and of which database."""

import time
from dataclasses import dataclass, field, replace

from service.db.database import Database
from service.db.filters import Filters, Names
from service.errors import ForbiddenError
from service.reports.prices import Prices

SCOPES = ("read", "write", "admin")  # each includes those before it


@dataclass(frozen=True, slots=True)
class Grant:
    scope: str = "admin"
    clusters: Names = None
    namespaces: Names = None
    token_name: str | None = None

    def narrow(self, filters: Filters) -> Filters:
        """Every read goes through this, so what a token may not see is simply not there."""
        return replace(
            filters,
            clusters=_both(filters.clusters, self.clusters),
            namespaces=_both(filters.namespaces, self.namespaces),
        )

    def require_scope(self, scope: str) -> None:
        if SCOPES.index(self.scope) < SCOPES.index(scope):
            raise ForbiddenError(f"this needs a token with the scope {scope}, and this one has {self.scope}")

    def require_cluster(self, cluster: str) -> None:
        if self.clusters is not None and cluster not in self.clusters:
            raise ForbiddenError(f"this token is limited to the clusters {', '.join(self.clusters)}")

    def require_namespace(self, namespace: str | None) -> None:
        """None stands for all of a cluster."""
        if self.namespaces is not None and namespace not in self.namespaces:
            raise ForbiddenError(f"this token is limited to the namespaces {', '.join(self.namespaces)}")


def _both(asked: Names, allowed: Names) -> Names:
    if asked is None or allowed is None:
        return allowed if asked is None else asked
    return tuple(name for name in asked if name in allowed)


@dataclass(frozen=True, slots=True)
class Context:
    database: Database
    grant: Grant = field(default_factory=Grant)
    prices: Prices = field(default_factory=dict)
    now: int = field(default_factory=lambda: int(time.time()))
