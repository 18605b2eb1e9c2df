"""Chooses how long a watch runs, so that the API server ends it before a proxy on the way can cut it."""

import math

from service.collector.api_server import OVERDUE_SECONDS

SHORTEST_SECONDS = 1  # the API server takes whole seconds
CLOCK_DRIFT_SECONDS = 0.1
SHORT_WATCHES_IN_A_ROW = 20  # then a long one is tried, since the cut may have been a restart and no limit


class WatchLength:
    def __init__(self, longest: int) -> None:
        self.seconds = self._longest = longest
        self._cut_after = math.inf
        self._full_runs = 0  # since the last cut

    def is_early(self, lasted: float) -> bool:
        return lasted < self.seconds - CLOCK_DRIFT_SECONDS

    def is_late(self, lasted: float) -> bool:
        """Tells whether a shortened watch ended nearer to the proxy's limit than to its own, so the proxy ended it."""
        return lasted > (self.seconds + self._cut_after) / 2

    def note_full_run(self) -> None:
        self._full_runs += 1
        if self._full_runs >= SHORT_WATCHES_IN_A_ROW:
            self._restore()

    def note_late_end(self) -> None:
        self._full_runs = 0
        self._restore()

    def note_cut(self, lasted: float) -> bool:
        """Shortens the watches if it can. True if the next one may well run in full, so that this is no failure."""
        was_working, self._full_runs = self._full_runs > 0, 0
        can_shorten = lasted >= SHORTEST_SECONDS and self.seconds > SHORTEST_SECONDS
        was_silent = lasted >= self.seconds + OVERDUE_SECONDS  # a NAT that forgot it, or a server that hangs
        if can_shorten:
            self.seconds, self._cut_after = max(SHORTEST_SECONDS, int(min(lasted, self.seconds) / 2)), lasted
        return (was_working or can_shorten) and not was_silent

    def _restore(self) -> None:
        self.seconds, self._cut_after = self._longest, math.inf
