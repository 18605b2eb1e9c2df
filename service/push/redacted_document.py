"""Drops what the service would drop, so that it does not leave this machine."""

import msgspec

from service.parsing.documents import Document
from service.parsing.redaction import decode_verbatim, redact_everywhere, redact_metadata, redact_pod_spec


def redacted(document: Document, redact_commands: bool) -> Document:
    is_bare_spec = document.spec is document.raw
    try:
        item = decode_verbatim(document.raw)
        if document.is_observed_pod and not is_bare_spec:
            redact_metadata(item.get("metadata"), commands=redact_commands)
            redact_pod_spec(item.get("spec"), commands=redact_commands)
        else:
            redact_everywhere(item, commands=redact_commands)
        raw = msgspec.Raw(msgspec.json.encode(item))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return document  # the service says what is wrong with it, and --on-error what follows
    return msgspec.structs.replace(document, raw=raw, spec=raw if is_bare_spec else document.spec)
