"""An object's metadata and spec as they are kept: without secrets, and with what differs per pod cut out.

Pods of one template then give the same two stencils, which are stored once. A hole is a control character, which
cannot occur in compact JSON, so filling the holes restores the text exactly, wherever they fell.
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
HOLES = [chr(code) for code in range(1, 10)]
HOLES_IN_SPECS = {HOLES[index] for index in (0, 2, 3, 8)}  # the name, the node, the token volume and the Job

_decode = msgspec.json.Decoder(float_hook=Raw).decode  # numbers keep their spelling
_encode = msgspec.json.encode


class Stencils(NamedTuple):
    metadata: str
    spec: str
    cutouts: str  # one per line, except for the name, uid and node, which are stored anyway


def cut(manifest: Manifest) -> Stencils:
    try:
        metadata = _clean_metadata(manifest.document.metadata)
        if manifest.document.is_observed_pod:
            return _cut_observed(manifest, metadata)
        return Stencils(metadata, _clean_declared_spec(manifest.document), "")
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise InvalidError("cannot be stored: it is not valid UTF-8, or it nests too deeply") from None


def _cut_observed(manifest: Manifest, metadata: str) -> Stencils:
    document, fields = manifest.document, manifest.metadata
    sent = str(document.spec, "utf-8")
    job = fields.controller if manifest.workload.kind == "CronJob" else None
    texts = [
        *map(_quote, (manifest.name, document.uid, manifest.node)),
        token[1] if (token := TOKEN_VOLUME.search(sent)) else "",
        _quote(document.version and str(document.version)),
        _quote(fields.creation_timestamp),
        _quote(fields.deletion_timestamp),
        _quote(job and job.uid),
        _quote(job and job.name)[:-1],  # also begins generateName
    ]
    in_metadata = [(text, hole) for text, hole in zip(texts, HOLES, strict=True) if text]
    in_spec = [(text, hole) for text, hole in in_metadata if hole in HOLES_IN_SPECS]
    return Stencils(
        _punch(metadata, in_metadata), _punch(_clean_pod_spec(sent), in_spec), "\n".join(texts[3:]).rstrip("\n")
    )


def _punch(text: str, holes: list[tuple[str, str]]) -> str:
    for cutout, hole in holes:
        text = text.replace(cutout, hole)
    return text


def fill(stencil: str, name: str, uid: str | None, node: str | None, cutouts: str) -> Raw:
    texts = (*map(_quote, (name, uid, node)), *cutouts.split("\n"))
    return Raw(stencil.translate(dict(zip(map(ord, HOLES), texts, strict=False))))


def _quote(text: Any) -> str:
    return _encode(text).decode() if text else ""


def _clean_metadata(raw: Raw) -> str:
    metadata = _decode(raw) or {}
    drop_bookkeeping(metadata)
    return _encode(metadata).decode()


def _clean_pod_spec(sent: str) -> str:
    spec = _decode(sent)
    redact_pod_spec(spec or {})
    return _encode(spec).decode()


def _clean_declared_spec(document: Document) -> str:
    spec = {"template": _decode(document.raw)["template"]} if document.kind == "PodTemplate" else _decode(document.spec)
    redact_everywhere(spec)  # a manifest may have more templates than we read, or one indented wrongly
    return _encode(spec).decode()
