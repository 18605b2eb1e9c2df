"""Messages on standard error, above a line of progress that only a terminal gets."""

import sys

from service.rendering.sections import printable

BAR_WIDTH = 20
START_OVER = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self._is_shown = False

    def show(self, sent: int, share_read: float | None) -> None:
        if sys.stderr.isatty():
            bar = (
                ""
                if share_read is None
                else f"[{'#' * int(share_read * BAR_WIDTH):{BAR_WIDTH}}] {share_read:.0%} read, "
            )
            print(f"{START_OVER}{bar}{sent:,} sent", end="", file=sys.stderr, flush=True)
            self._is_shown = True

    def clear(self) -> None:
        if self._is_shown:
            print(START_OVER, end="", file=sys.stderr, flush=True)
            self._is_shown = False

    def say(self, message: object) -> None:
        self.clear()
        print(f"podledger: {printable(str(message))}", file=sys.stderr, flush=True)
