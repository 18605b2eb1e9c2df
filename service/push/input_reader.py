"""Chooses which documents of the input are sent, and in what order."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from service.errors import FieldError, InvalidError, PodledgerError, UnreadableError
from service.history.snapshots import SnapshotUids, StaleDumpCheck
from service.parsing.cluster_objects import is_remembered
from service.parsing.documents import Document
from service.parsing.manifests import Defaults, has_pods, read_manifests
from service.parsing.openshift_templates import is_template
from service.parsing.scaling import is_autoscaler
from service.push.document_stream import DocumentStream
from service.push.input_files import InputFile
from service.push.pages import PageItem, page_item
from service.push.redacted_document import redacted
from service.push.spooled_list import SpooledList


@dataclass(slots=True)
class InputReader:
    """Reads the files, and applies the rules that need all of the input, since the service sees one page at a time."""

    files: list[InputFile]
    snapshot_uids: SnapshotUids | None
    stale_check: StaleDumpCheck | None
    redact_commands: bool
    left_out: Counter[str] = field(default_factory=Counter)  # by kind
    has_heartbeats: bool = False

    def items(self) -> Iterator[PageItem]:
        """Yields manifests last, so that the service knows every LimitRange and RuntimeClass when it reads them."""
        with closing(SpooledList[PageItem]()) as manifests:
            for file in self.files:
                for document in self._documents(file):
                    is_workload = has_pods(document) or is_template(document) or is_autoscaler(document)
                    if not (is_workload or document.event == "BOOKMARK" or is_remembered(document)):
                        # The service would skip it, and a Secret should not travel for that.
                        self.left_out[document.kind[:100]] += 1
                        continue
                    if self.snapshot_uids:
                        self.snapshot_uids.add_document(document)
                    if self.stale_check and is_workload:
                        _check_age(document, self.stale_check)
                    self.has_heartbeats |= document.event == "BOOKMARK"
                    item = page_item(redacted(document, self.redact_commands), file.name)
                    if is_workload and not document.is_observed_pod:
                        manifests.add(item)
                    else:
                        yield item
            yield from manifests

    def _documents(self, file: InputFile) -> Iterator[Document]:
        stream = DocumentStream(file.chunks())
        try:
            yield from stream
        except PodledgerError as failure:
            raise UnreadableError([FieldError(file.name, str(error)) for error in failure.errors]) from None
        if stream.is_blank and len(self.files) == 1:  # among others, it is an empty template
            raise UnreadableError("is blank", file.name)
        if self.snapshot_uids and stream.incomplete:
            self.snapshot_uids.mark_incomplete(file.name, stream.incomplete)


def _check_age(document: Document, check: StaleDumpCheck) -> None:
    """Gives a pod's timestamps to the check, but only while it matters, because decoding them is slow."""
    check.add_document(document)
    if check.ruled_out or not document.is_observed_pod:
        return
    try:
        lifecycle = read_manifests(document, Defaults(), check.now).found[0].lifecycle
    except InvalidError:
        return  # the service will say why
    if lifecycle:
        check.add_pod(lifecycle.newest, running=not (lifecycle.finished or document.event == "DELETED"))
