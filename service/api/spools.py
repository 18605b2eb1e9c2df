"""Where a body or a reply waits for a slow client: in memory if it is small, and else in a file without a name."""

import logging
import os
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import ClassVar

from service.errors import UnavailableError
from service.parsing import limits

log = logging.getLogger(__name__)

MEMORY_BYTES = 256 * 1024
DISK_BYTES = 1024 * limits.MIB  # for all of a worker's spools


class Spool(SpooledTemporaryFile[bytes]):
    _lock = Lock()
    _all_on_disk: ClassVar[int] = 0

    def __init__(self) -> None:
        super().__init__(MEMORY_BYTES)
        self.size = self._on_disk = 0

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, it fails to flush once more
            super().close()
        with self._lock:
            Spool._all_on_disk -= self._on_disk
            self._on_disk = 0

    def append(self, piece: bytes) -> None:
        """Leaves the place of reading as it is. Raises UnavailableError if there is no room."""
        self.size += len(piece)
        if self.size > MEMORY_BYTES:
            self._claim_disk()
        try:
            place = self.tell()
            self.seek(0, os.SEEK_END)
            self.write(piece)
            self.flush()
            self.seek(place)
        except OSError as error:
            log.warning("cannot write a temporary file: %s", error)
            raise UnavailableError("the service cannot write a temporary file: its log has the cause") from None

    def _claim_disk(self) -> None:
        with self._lock:
            others = Spool._all_on_disk - self._on_disk
            if others and others + self.size > DISK_BYTES:  # alone, it would be refused however often it was asked for
                raise UnavailableError("the service is busy with other transfers: send the same request again shortly")
            Spool._all_on_disk, self._on_disk = others + self.size, self.size
