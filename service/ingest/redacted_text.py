"""An object's metadata and spec as they are stored: compact, and without secrets or bookkeeping."""

import msgspec

from service.errors import InvalidError
from service.parsing.documents import Document
from service.parsing.redaction import decode_verbatim, redact_everywhere, redact_metadata, redact_pod_spec

_encode = msgspec.json.encode


def metadata_and_spec(document: Document, redact_commands: bool) -> tuple[bytes, bytes]:
    redacted_spec = _pod_spec if document.is_observed_pod else _declared_spec
    try:
        metadata = decode_verbatim(document.metadata) or {}
        redact_metadata(metadata, commands=redact_commands)
        return _encode(metadata), _encode(redacted_spec(document, redact_commands))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise InvalidError("cannot be stored: it is not valid UTF-8, or it nests too deeply") from None


def _pod_spec(document: Document, redact_commands: bool) -> object:
    spec = decode_verbatim(document.spec)
    redact_pod_spec(spec, commands=redact_commands)
    return spec


def _declared_spec(document: Document, redact_commands: bool) -> object:
    if document.kind == "PodTemplate":
        spec = {"template": decode_verbatim(document.raw)["template"]}
    else:
        spec = decode_verbatim(document.spec)
    # A manifest may have more templates than we read, or one indented wrongly.
    redact_everywhere(spec, commands=redact_commands)
    return spec
