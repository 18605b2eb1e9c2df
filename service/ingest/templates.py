"""Splits an object's metadata and spec into a pod template, which is stored once, and per-pod values.

In the template, a placeholder stands for each per-pod value. It is a control character, which cannot occur in compact
JSON, so filling the placeholders restores the text exactly, wherever they fell.
"""

import re
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from service.errors import InvalidError
from service.parsing.documents import Document
from service.parsing.manifests import Manifest
from service.parsing.redaction import drop_bookkeeping, redact_everywhere, redact_pod_spec

TOKEN_VOLUME = re.compile(r'"kube-api-access(-[a-z0-9]{5}")')
PLACEHOLDERS = [chr(code) for code in range(1, 10)]
IN_SPECS = {PLACEHOLDERS[index] for index in (0, 2, 3, 8)}  # the name, the node, the token volume and the Job

_decode = msgspec.json.Decoder(float_hook=Raw).decode  # numbers keep their spelling
_encode = msgspec.json.encode


class PodTemplateText(NamedTuple):
    """Redacted JSON, with placeholders."""

    metadata: str
    spec: str


def split(manifest: Manifest) -> tuple[PodTemplateText, str]:
    """The template, and the per-pod values: one a line, but for the name, uid and node, which have their columns."""
    try:
        metadata = _redacted_metadata(manifest.document.metadata)
        if manifest.document.is_observed_pod:
            return _split_observed(manifest, metadata)
        return PodTemplateText(metadata, _redacted_declared_spec(manifest.document)), ""
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise InvalidError("cannot be stored: it is not valid UTF-8, or it nests too deeply") from None


def fill(text: str, name: str, uid: str | None, node: str | None, per_pod_values: str) -> Raw:
    """The JSON of one pod's metadata or spec, from its template's."""
    values = (*map(_quote, (name, uid, node)), *per_pod_values.split("\n"))
    return Raw(text.translate(dict(zip(map(ord, PLACEHOLDERS), values, strict=False))))


def _split_observed(manifest: Manifest, metadata: str) -> tuple[PodTemplateText, str]:
    document, fields = manifest.document, manifest.metadata
    spec = str(document.spec, "utf-8")
    job = fields.controller if manifest.workload.kind == "CronJob" else None
    values = [
        *map(_quote, (manifest.name, document.uid, manifest.node)),
        token[1] if (token := TOKEN_VOLUME.search(spec)) else "",
        _quote(document.version and str(document.version)),
        _quote(fields.creation_timestamp),
        _quote(fields.deletion_timestamp),
        _quote(job and job.uid),
        _quote(job and job.name)[:-1],  # also begins generateName
    ]
    spec = _redacted_pod_spec(spec)
    for value, placeholder in zip(values, PLACEHOLDERS, strict=True):
        if value:
            metadata = metadata.replace(value, placeholder)
            spec = spec.replace(value, placeholder) if placeholder in IN_SPECS else spec
    return PodTemplateText(metadata, spec), "\n".join(values[3:]).rstrip("\n")


def _quote(text: Any) -> str:
    return _encode(text).decode() if text else ""


def _redacted_metadata(raw: Raw) -> str:
    metadata = _decode(raw) or {}
    drop_bookkeeping(metadata)
    return _encode(metadata).decode()


def _redacted_pod_spec(sent: str) -> str:
    spec = _decode(sent)
    redact_pod_spec(spec or {})
    return _encode(spec).decode()


def _redacted_declared_spec(document: Document) -> str:
    spec = {"template": _decode(document.raw)["template"]} if document.kind == "PodTemplate" else _decode(document.spec)
    redact_everywhere(spec)  # a manifest may have more templates than we read, or one indented wrongly
    return _encode(spec).decode()
