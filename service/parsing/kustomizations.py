"""What a kustomization would do to the manifests around it, were it rendered."""

from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from service.errors import TooLargeError, WarningMessage, quoted
from service.parsing import limits

NOT_RENDERED = "kustomize-not-rendered"
RENDER_IT = "render it with `podledger calc -k FOLDER`, or send the output of `kubectl kustomize`"
FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
KINDS = ("Kustomization", "Component")
GROUPS = ("", "kustomize.config.k8s.io")  # Flux has a Kustomization in a group of its own

RESOURCE_FIELDS = ("resources", "bases")
PATCH_FIELDS = ("patches", "patchesStrategicMerge", "patchesJson6902")
# Any other field counts as a change, so one that kustomize gains later does too.
INERT_FIELDS = {"apiVersion", "kind", "metadata", "sortOptions", "buildMetadata", "generatorOptions"}
# For telling one that has neither a kind nor a file name from, say, a chart's values.
FIELD_TYPES: dict[str, type] = {
    **dict.fromkeys((*RESOURCE_FIELDS, *PATCH_FIELDS, "components", "replicas", "images", "imageTags"), list),
    **dict.fromkeys(("configMapGenerator", "secretGenerator", "generators", "transformers", "validators"), list),
    **dict.fromkeys(("labels", "replacements", "vars", "crds", "configurations", "buildMetadata"), list),
    **dict.fromkeys(("helmCharts", "helmChartInflationGenerator"), list),
    **dict.fromkeys(("commonLabels", "commonAnnotations", "metadata", "generatorOptions", "sortOptions"), dict),
    **dict.fromkeys(("helmGlobals", "openapi"), dict),
    **dict.fromkeys(("apiVersion", "namespace", "namePrefix", "nameSuffix"), str),
}


class Kustomization(NamedTuple):
    fields: dict[str, Any]  # but for the empty and the inert ones

    @property
    def changes(self) -> list[str]:
        """The fields that do more than list resources."""
        return [name for name in self.fields if name not in RESOURCE_FIELDS]

    @property
    def resources(self) -> list[str]:
        return [str(entry) for entry in self._entries(RESOURCE_FIELDS)]

    @property
    def has_patches(self) -> bool:
        return any(name in self.fields for name in (*PATCH_FIELDS, "components", "transformers"))

    @property
    def patch_files(self) -> list[str]:
        paths = (entry.get("path") if isinstance(entry, dict) else entry for entry in self._entries(PATCH_FIELDS))
        return [path for path in paths if isinstance(path, str) and "\n" not in path]

    def _entries(self, names: tuple[str, ...]) -> list[Any]:
        values = [self.fields[name] for name in names if name in self.fields]
        return [entry for value in values for entry in (value if isinstance(value, list) else [value])]


class _JsonPatchOperation(msgspec.Struct):
    op: str
    path: str


_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_json_patch = msgspec.json.Decoder(list[_JsonPatchOperation]).decode


def read_kustomization(kind: str | None, group: str, raw: Raw, file: str = "") -> Kustomization | None:
    """None if the object is something else."""
    if kind not in (None, *KINDS) or group not in GROUPS:
        return None
    is_certain = kind or group or PurePath(file).name in FILE_NAMES
    if len(raw) > limits.OBJECT_BYTES:
        if is_certain:
            raise TooLargeError(f"a kustomization may be up to {limits.OBJECT_BYTES // limits.MIB} MiB: {RENDER_IT}")
        return None
    try:
        if not is_certain and not _decode_fields(raw).keys() <= FIELD_TYPES.keys():
            return None
        fields = {name: value for name, value in msgspec.json.decode(raw).items() if value}
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    active = {name: value for name, value in fields.items() if name not in INERT_FIELDS}
    if is_certain or (active and all(isinstance(value, FIELD_TYPES[name]) for name, value in fields.items())):
        return Kustomization(active)
    return None


def is_json_patch(raw: Raw) -> bool:
    try:
        return len(raw) <= limits.OBJECT_BYTES and bool(_decode_json_patch(raw))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False


def reason_without_files(kustomization: Kustomization) -> str | None:
    """Why a body may differ from its kustomization's output. A body does not say which files it was made of."""
    if kustomization.changes:
        return f"sets {some_of(kustomization.changes)}"
    return "lists resources that may not be the ones in this body" if kustomization.resources else None


def not_rendered(subject: str, reason: str) -> WarningMessage:
    return WarningMessage(NOT_RENDERED, f"{subject} {reason}, so the figures may be wrong: {RENDER_IT}")


def some_of(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:3])) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
