"""OpenShift Templates, as `oc process` gives their objects with the parameters' defaults."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

from service.errors import InvalidError, TooLargeError
from service.kube.fields import Fields
from service.parsing import limits
from service.parsing.decoding import decode_object
from service.parsing.documents import Document, ParsedBody
from service.parsing.uncounted import figures_in

PARAMETER = re.compile(r"\$\{\{(\w+)\}\}|\$\{(\w+)\}")


def is_template(document: Document) -> bool:
    return document.kind == "Template" and document.group in ("template.openshift.io", "")


def with_templates_processed(documents: Iterable[Document]) -> list[Document]:
    """Adds the objects of each Template. Those whose size hangs on a parameter with no value stay inside it."""
    processed = []
    for document in documents:
        try:
            processed += _processed(document) if is_template(document) else [document]
        except RecursionError:
            raise InvalidError(document.locate(InvalidError("nests too deeply").errors)) from None
        if len(processed) > limits.OBJECTS:
            raise TooLargeError(f"the body holds more than {limits.OBJECTS:,} objects: {limits.SEND_LESS}")
    return processed


def _processed(template: Document) -> list[Document]:
    whole = Fields(decode_object(template.raw), "", [])
    values = {
        name: str(value)
        for name, each in whole.elements("parameters")
        if (value := each.get("value")) not in (None, "")
    }
    uses = len(PARAMETER.findall(bytes(template.raw).decode()))
    if uses * max(map(len, values.values()), default=0) > limits.BODY_BYTES:
        raise TooLargeError("the Template's parameters would make it larger than a body may be")
    documents, left = [], []
    for _, entry in whole.elements("objects"):
        filled = _filled(entry.value, values, stand_in=False)
        is_known = isinstance(filled, dict) and not any(each.is_placeholder for each in figures_in(filled))
        left.append(None if is_known else filled)
        for document in ParsedBody().take(_raw(_filled(filled, {}, stand_in=True))) if is_known else ():
            document.index, document.place, document.path = template.index, template.place, f"{entry.path}."
            document.event, document.observed_at = template.event, template.observed_at
            documents.append(document)
    return [msgspec.structs.replace(template, raw=_raw({"objects": left})), *documents]


def _filled(value: Any, values: Mapping[str, str], *, stand_in: bool) -> Any:
    """With `stand_in`, a parameter without a value gives its own name, in a form that any name may have."""

    def text_of(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return values.get(name, name.lower().replace("_", "-") if stand_in else match[0])

    if isinstance(value, dict):
        return {PARAMETER.sub(text_of, key): _filled(each, values, stand_in=stand_in) for key, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, values, stand_in=stand_in) for each in value]
    if not isinstance(value, str):
        return value
    if (match := PARAMETER.fullmatch(value)) and match[1] and (stand_in or match[1] in values):  # ${{NAME}} is JSON
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(values.get(match[1], "null"))
    return PARAMETER.sub(text_of, value)


def _raw(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))
