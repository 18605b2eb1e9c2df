"""Reads files and standard input, plain or gzipped, as text in chunks."""

import gzip
import io
import json
import os
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path

from service.errors import InvalidError, UnreadableError
from service.parsing.body import GZIP_MAGIC

CHUNK_CHARACTERS = 2**20


class InputFile:
    def __init__(self, path: str | None) -> None:
        """Finds the file, or standard input for None, so that a mistyped name fails before anything is sent."""
        self._path, self.name = path, "standard input" if path is None else path
        try:
            status = os.fstat(0) if path is None else Path(path).stat()
        except OSError as error:
            raise InvalidError(error.strerror or "cannot be read", self.name) from None
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.bytes_read = 0

    def chunks(self) -> Iterator[str]:
        try:
            # Not sys.stdin, which Python cannot shut down while a thread waits for it.
            with open(0 if self._path is None else self._path, "rb", closefd=self._path is not None) as file:
                plain = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
                with io.TextIOWrapper(plain, json.detect_encoding(plain.peek(4)), newline="") as text:
                    while chunk := text.read(CHUNK_CHARACTERS):
                        self.bytes_read = file.tell() if self.size else 0
                        yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise UnreadableError("is damaged gzip, or it is cut short") from None
        except UnicodeError:
            raise UnreadableError("is not valid UTF-8 or UTF-16 text, or it is cut short") from None
        except OSError as error:
            raise UnreadableError(error.strerror or "cannot be read") from None


def share_read(files: list[InputFile]) -> float | None:
    """Gives the share of all bytes that was read so far, or None if a pipe is among the files."""
    if any(file.size is None for file in files):
        return None
    return min(1, sum(file.bytes_read for file in files) / max(1, sum(file.size or 0 for file in files)))
