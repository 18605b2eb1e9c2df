"""Keeps values for later, in memory at first and on disk once they are many."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

from service.errors import UnavailableError
from service.parsing.limits import MIB

T = TypeVar("T")

IN_MEMORY_BYTES = 8 * MIB


class SpooledList(Generic[T]):
    """A list that is written, then read. Its file has no name, so nothing else reads it and nothing is left behind."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (see close)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, value: T) -> None:
        with _disk_errors():
            pickle.dump(value, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        with _disk_errors():
            self._file.seek(0)
            for _ in range(self._count):
                yield pickle.load(self._file)

    def close(self) -> None:
        self._file.close()


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"cannot use a temporary file: {error.strerror}: set TMPDIR to another folder") from None
