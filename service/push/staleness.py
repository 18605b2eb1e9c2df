"""The `stale-dump` warning. The service gives it only when it picks the time, and a push always names one."""

from dataclasses import dataclass

from service.errors import InvalidError, WarningMessage
from service.history.holds import DAY
from service.kube.times import format_time
from service.parsing.documents import Document
from service.parsing.manifests import Defaults, read_manifest


@dataclass(slots=True)
class Staleness:
    now: int
    _newest: int = 0
    _any_open: bool = False
    _ruled_out: bool = False

    def see(self, document: Document) -> None:
        self._ruled_out |= bool(document.observed_at)
        if self._ruled_out or not document.is_observed_pod:
            return
        try:
            lifecycle = read_manifest(document, Defaults(), self.now).lifecycle
        except InvalidError:
            return  # the service will say why
        if lifecycle:
            self._newest = max(self._newest, lifecycle.newest)
            self._any_open |= not (lifecycle.finished or document.event == "DELETED")
            self._ruled_out = self._newest >= self.now - DAY

    def warning(self) -> WarningMessage | None:
        if self._ruled_out or not (self._any_open and self._newest):
            return None
        newest = f"the newest timestamp in these pods is {format_time(self._newest)}"
        return WarningMessage(
            "stale-dump", f"{newest}, yet the running ones count until now: for an old dump, give --observed-at"
        )
