"""Sending pages with one time, and adding up the receipts."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from service.client.connection import Connection, RefusedError
from service.client.retries import Retries
from service.errors import FieldError, WarningMessage
from service.push.pages import Page
from service.push.roll import Roll

COUNTS = ("pods", "new", "changed", "unchanged", "declared", "remembered")
MAX_KEPT = 100
PLACE_IN_WARNING = re.compile(r"^document (\d+)")


@dataclass(slots=True)
class Tally:
    sent: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    invalid: int = 0  # objects that were skipped for an error
    errors: list[FieldError] = field(default_factory=list)  # the first MAX_KEPT
    warnings: list[WarningMessage] = field(default_factory=list)  # likewise
    not_kept: int = 0
    presumed_gone: int | None = None  # None unless a snapshot was completed
    unanswered: bool = False  # the last request may or may not have been carried out


@dataclass(slots=True)
class Upload:
    connection: Connection
    retries: Retries
    query: Mapping[str, Any]
    roll: Roll | None
    tally: Tally = field(default_factory=Tally)

    def send(self, page: Page) -> None:
        try:
            receipt = self._post("/v1/ingest", self.query, page.body)
        except RefusedError as error:
            raise RefusedError(error.status, list(map(page.locate, error.errors))) from None
        tally, errors = self.tally, msgspec.convert(receipt["errors"], list[FieldError])
        invalid = {page.origins[field_error.document] for field_error in errors if field_error.document is not None}
        tally.sent += len(page.origins)
        tally.counts.update({name: receipt[name] for name in COUNTS})
        tally.skipped.update(receipt["skipped"])
        tally.invalid += len(invalid)
        self._keep(tally.errors, list(map(page.locate, errors)))
        self._keep(tally.warnings, [_located(WarningMessage(**warning), page) for warning in receipt["warnings"]])
        for origin in invalid:
            if self.roll and origin.lacks_uid:
                self.roll.doubt(origin.source, "the uid of a skipped pod cannot be read")

    def complete(self, roll: Roll) -> None:
        query = {
            "cluster": self.query["cluster"],
            "observed_at": self.query["observed_at"],
            "namespace": roll.namespace,
            "allow_empty": "true",  # the roll has judged that, and it knows of the DELETED pods too
        }
        receipt = self._post("/v1/snapshots", query, msgspec.json.encode({"uids": roll.uids()}))
        self.tally.presumed_gone = receipt["presumed_gone"]

    def _post(self, path: str, query: Mapping[str, Any], body: bytes) -> Any:
        self.tally.unanswered = True
        try:
            receipt = self.retries(lambda: self.connection.json(path, query, body))
        except RefusedError:
            self.tally.unanswered = False
            raise
        if not (isinstance(receipt, dict) and "presumed_gone" in receipt):
            raise RefusedError(200, [FieldError(None, f"{self.connection.url} is not podledger: it gave no receipt")])
        self.tally.unanswered = False
        return receipt

    def _keep(self, kept: list[Any], more: list[Any]) -> None:
        room = MAX_KEPT - len(kept)
        kept += more[:room]
        self.tally.not_kept += len(more[room:])


def _located(warning: WarningMessage, page: Page) -> WarningMessage:
    def in_its_file(place: re.Match[str]) -> str:
        origin = page.origins[int(place[1])]
        return f"{origin.source}: document {origin.document}"

    return WarningMessage(warning.code, PLACE_IN_WARNING.sub(in_its_file, warning.message))
