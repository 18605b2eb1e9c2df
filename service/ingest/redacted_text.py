"""An object's metadata and spec as they are stored: compact, and without secrets or bookkeeping."""

import msgspec
from msgspec import Raw

from service.errors import InvalidError
from service.parsing.documents import Document
from service.parsing.redaction import drop_bookkeeping, redact_everywhere, redact_pod_spec

_decode = msgspec.json.Decoder(float_hook=Raw).decode  # numbers keep their spelling
_encode = msgspec.json.encode


def metadata_and_spec(document: Document) -> tuple[bytes, bytes]:
    try:
        metadata = _decode(document.metadata) or {}
        drop_bookkeeping(metadata)
        return _encode(metadata), _encode(_pod_spec(document) if document.is_observed_pod else _declared_spec(document))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise InvalidError("cannot be stored: it is not valid UTF-8, or it nests too deeply") from None


def _pod_spec(document: Document) -> object:
    spec = _decode(document.spec)
    redact_pod_spec(spec or {})
    return spec


def _declared_spec(document: Document) -> object:
    spec = {"template": _decode(document.raw)["template"]} if document.kind == "PodTemplate" else _decode(document.spec)
    redact_everywhere(spec)  # a manifest may have more templates than we read, or one indented wrongly
    return spec
