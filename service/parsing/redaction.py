"""Removes from decoded objects what is never stored: values that may be secrets, their copies, and bookkeeping."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Raw

from service.errors import InvalidError, quoted

REDACTED = "[redacted]"
REDACT_COMMANDS = "PODLEDGER_REDACT_COMMANDS"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
PROBES_AND_HOOKS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle")
NAME_VALUE_LISTS, COMMAND_LISTS = ("env", "httpHeaders"), ("command", "args")
ARCHIVES_IN_BASE64 = ("H4sI", "UEsDB")  # gzip and zip, in which Rancher and Banzai Cloud keep what they applied

_START_OF_LIST = r"""[\\"']*\s*:(?:\s|\\+[nrt])*[\[#&-]"""  # after its key: in JSON, in YAML, or in a string of either
_HAS_VALUES = re.compile(f"(?:{'|'.join(NAME_VALUE_LISTS)}){_START_OF_LIST}").search
_HAS_COMMANDS = re.compile(f"(?:{'|'.join(COMMAND_LISTS)}){_START_OF_LIST}").search
_HAS_SECRET = re.compile(r"""kind[\\"']*\s*:\s*[\\"']*Secret(?!\w)""").search
_HAS_DATA = re.compile(r"""(?:stringData|\bdata|\\ndata)[\\"']*\s*:""").search

decode_verbatim = msgspec.json.Decoder(float_hook=Raw).decode  # numbers keep their spelling


def redacts_commands(environment: Mapping[str, str]) -> bool:
    """Reads the setting by which `command` and `args` are redacted too."""
    try:
        return msgspec.convert(environment.get(REDACT_COMMANDS) or "false", bool, strict=False)
    except msgspec.ValidationError:
        raise InvalidError(f"{quoted(environment[REDACT_COMMANDS])} must be true or false", REDACT_COMMANDS) from None


def redact_metadata(metadata: Any, *, commands: bool) -> None:
    if isinstance(metadata, dict):
        metadata.pop("managedFields", None)
        _redact_annotations(metadata, commands)


def redact_pod_spec(spec: Any, *, commands: bool) -> None:
    """Looks only where a pod has such values, which is much faster than `redact_everywhere`."""
    for key in CONTAINER_LISTS:
        for container in _objects_in(spec, key):
            _redact_lists(container, commands)
            for field in PROBES_AND_HOOKS:
                if field in container:
                    redact_everywhere(container[field], commands=commands)


def redact_everywhere(value: Any, *, commands: bool) -> None:
    """Redacts at any depth, for a manifest whose layout is not known."""
    if isinstance(value, dict):
        _redact_lists(value, commands)
        _redact_annotations(value, commands)
        if isinstance(metadata := value.get("metadata"), dict):
            metadata.pop("managedFields", None)
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            redact_everywhere(inner, commands=commands)


def _objects_in(holder: Any, key: str) -> list[dict[str, Any]]:
    items = holder.get(key) if isinstance(holder, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _redact_lists(holder: dict[str, Any], commands: bool) -> None:
    for key in NAME_VALUE_LISTS:
        for pair in _objects_in(holder, key):
            if pair.get("value") is not None:
                pair["value"] = REDACTED
    for key in COMMAND_LISTS if commands else ():
        if isinstance(holder.get(key), list) and holder[key]:
            holder[key] = [REDACTED]


def _redact_annotations(holder: dict[str, Any], commands: bool) -> None:
    if isinstance(annotations := holder.get("annotations"), dict):
        annotations.pop(LAST_APPLIED, None)
        for key, text in annotations.items():
            if isinstance(text, str):
                annotations[key] = _redacted_text(text, commands)


def _redacted_text(text: str, commands: bool) -> str:
    """Redacts a copy of a manifest, or of a part of one. It is known by its content, since any tool may keep one."""
    if text.startswith(ARCHIVES_IN_BASE64) or ("Secret" in text and _HAS_SECRET(text) and _HAS_DATA(text)):
        return REDACTED
    if not (("value" in text and _HAS_VALUES(text)) or (commands and _HAS_COMMANDS(text))):
        return text
    try:
        before = msgspec.json.encode(copy := decode_verbatim(text))
        after = msgspec.json.encode(_redacted_copy(copy, commands))
    except (msgspec.DecodeError, UnicodeError, RecursionError):  # YAML, or JSON that was cut short
        return REDACTED
    return text if after == before else after.decode()


def _redacted_copy(value: Any, commands: bool) -> Any:
    """Looks into strings too, since a copy may hold another, as Argo's templates hold manifests."""
    if isinstance(value, dict):
        _redact_lists(value, commands)
        return {key: _redacted_copy(inner, commands) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted_copy(inner, commands) for inner in value]
    return _redacted_text(value, commands) if isinstance(value, str) else value
