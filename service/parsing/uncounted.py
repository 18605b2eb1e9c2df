"""Containers and resources in objects whose pods are not counted, such as a HelmRelease's values."""

import hashlib
import re
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

from service.errors import PodledgerError
from service.kube.fields import Fields
from service.kube.quantity import read_quantity
from service.parsing.body import split_values
from service.parsing.decoding import decode_object
from service.parsing.documents import Document
from service.parsing.scaling import is_autoscaler

# They name resources, or copy pod templates, and reserve nothing.
RESERVE_NOTHING = (
    "CustomResourceDefinition",
    "Secret",
    "LimitRange",
    "ResourceQuota",
    "RuntimeClass",
    "Node",
    "ControllerRevision",
)
GROUPS_THAT_RESERVE_NOTHING = ("apiextensions.k8s.io", "metrics.k8s.io", "scheduling.volcano.sh")
NOT_SEARCHED = ("labels", "annotations", "matchLabels", "nodeSelector", "managedFields", "openAPIV3Schema")
_SIDE = r"(?:requests?|limits?)"
RESOURCE = re.compile(
    rf"(?:{_SIDE}[._-]?)?(?:cpus?|cores|memory|gpus?|[\w.-]+/\w*gpu[\w.-]*|nvidia\.com/.+)(?:[._-]?{_SIDE})?", re.I
)
COUNT = re.compile(
    r"\w*(?:replicas?|replicaCount|instances|nodes|members|workers|runners|clusterSize)|count|size|shards|servers|parallelism",
    re.I,
)
CONTAINERS = re.compile(r"\w*containers|sidecars|steps|container|script", re.I)
PROXY_SIZE = re.compile(
    r"sidecar\.istio\.io/proxy(CPU|Memory)(Limit)?|config\.linkerd\.io/proxy-(cpu|memory)-(request|limit)"
)
HELM_VALUES = re.compile(r"values.{0,60}\.ya?ml")
PLACEHOLDER = re.compile(r"\$|\{\{")
PLAIN_PLACEHOLDER = re.compile(r"\$\{\{?\w{1,60}\}\}?")
LIKE_YAML = re.compile(r"(?:cpu|memory|gpu|ontainers|eplicas|eplicaCount)\"?:|/(?:cpu|memory|replicas)\b")
YAML_LINE = re.compile(r"(?m)^[ \t-]{0,200}(\w[\w./-]{0,100}): {0,20}[\"']?([^\"'\n]+)")
LONGEST_KEY = 100
MOST_DEPTH = 100


class Figure(NamedTuple):
    path: str
    value: str
    of: Literal["containers", "resource", "count"]
    is_placeholder: bool = False


class UncountedObject(NamedTuple):
    document: Document
    figures: dict[str, str]  # its containers, resources and replicas, by path
    paths: list[str]  # of the first two. Without any, it only may make pods
    reason: str = "are not counted"


def uncounted_in(
    document: Document, counted: Collection[str] = (), *, with_counts: bool = True
) -> UncountedObject | None:
    """Searches the object at any depth, but for the paths that were counted."""
    reserves_nothing = document.group in GROUPS_THAT_RESERVE_NOTHING or (
        not document.is_custom and document.kind in RESERVE_NOTHING
    )
    if reserves_nothing or document.event in ("DELETED", "ERROR"):
        return None
    whole = {key: value for key, value in decode_object(document.raw).items() if key not in ("metadata", "status")}
    if document.kind == "ConfigMap" and not document.is_custom:  # from which a HelmRelease may take its values
        entries = Fields(whole, "", []).elements("data")
        whole = {"data": {key: each.value for key, each in entries if HELM_VALUES.fullmatch(key)}}
    parents = set(counted)
    found = [each for each in figures_in(whole) if not _is_under(each.path, parents)]
    paths = [] if is_autoscaler(document) else list(dict.fromkeys(each.path for each in found if each.of != "count"))
    if not (paths or (found and with_counts)):
        return None
    return UncountedObject(document, {each.path: each.value for each in found}, paths)


def with_injected_proxies(
    found: UncountedObject | None, document: Document, path: str, template: Any
) -> UncountedObject | None:
    """Adds the annotations by which a pod template sizes the proxy that a service mesh will inject."""
    annotations = Fields(template, path, []).elements("metadata.annotations")
    sizes = (
        figure
        for key, each in annotations
        if PROXY_SIZE.fullmatch(key)
        for figure in _of_amount(str(each.value), each.path, "resource")
    )
    if not (figures := {each.path: each.value for each in sizes}):
        return found
    before = found or UncountedObject(document, {}, [])
    return before._replace(figures=before.figures | figures, paths=[*before.paths, *figures])


def figures_in(value: Any, path: str = "", depth: int = 0) -> Iterator[Figure]:
    if depth > MOST_DEPTH:
        yield Figure(path, "nested too deeply to read", "containers")
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from figures_in(each, f"{path}[{index}]", depth + 1)
    elif isinstance(value, dict) and value.get("kind") != "Secret":
        yield from _of_mapping(value, path, depth)
    elif isinstance(value, str) and LIKE_YAML.search(value):
        yield from _of_text(value, path, depth)


def _of_mapping(mapping: dict[str, Any], path: str, depth: int) -> list[Figure]:
    found = list(_of_parameter(mapping, path))
    for key, each in mapping.items():
        if key not in NOT_SEARCHED:
            place = f"{path}.{key[:LONGEST_KEY]}".removeprefix(".")
            found += (*_of_field(key, each, place), *figures_in(each, place, depth + 1))
    if isinstance(enabled := mapping.get("enabled"), bool) and any(each.of != "count" for each in found):
        found.append(Figure(f"{path}.enabled".removeprefix("."), str(enabled).lower(), "count"))
    return found


def _of_field(key: str, value: Any, path: str) -> Iterator[Figure]:
    name = (key if "/" in key else key.rpartition(".")[2])[:LONGEST_KEY]  # Helm's parameters are dotted
    if name == "resourcesPreset" and isinstance(value, str) and re.fullmatch(r"\w{1,10}", value):  # Bitnami's
        yield Figure(path, value, "resource")
    elif isinstance(value, str | int) and not isinstance(value, bool):
        is_resource = bool(RESOURCE.fullmatch(name))
        if is_resource or COUNT.fullmatch(name):
            yield from _of_amount(str(value), path, "resource" if is_resource else "count")
    elif CONTAINERS.fullmatch(name):
        listed = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
        is_pod_spec = name.lower().endswith("containers") and isinstance(value, list)
        if names := [
            str(each.get("name", "")) for each in listed if "image" in each or (is_pod_spec and "name" in each)
        ]:
            yield Figure(path, f"containers {', '.join(filter(None, names))}".strip(), "containers")


def _of_amount(text: str, path: str, of: Literal["resource", "count"]) -> Iterator[Figure]:
    """Other text than a number may be a secret, so only a digest of it is shown."""
    if PLACEHOLDER.search(text):
        digest = hashlib.sha256(text.encode()).hexdigest()[:4]
        yield Figure(path, text if PLAIN_PLACEHOLDER.fullmatch(text) else f"template {digest}", of, is_placeholder=True)
    elif of == "count" and text.isdigit():
        yield Figure(path, text[:20], of)
    elif of == "resource" and re.fullmatch(r"[0-9.][0-9.e]{0,30} ?[A-Za-z%]{0,3}", text):
        try:
            yield Figure(path, str(read_quantity(text)), of)
        except ValueError:  # such as the JVM's 4g
            yield Figure(path, text, of)


def _of_parameter(entry: dict[str, Any], path: str) -> Iterator[Figure]:
    """Reads a Helm parameter or a JSON patch, which name a field and give its value."""
    name = entry.get("path") if "op" in entry else entry.get("name")
    if isinstance(name, str) and "value" in entry and re.search(r"[./]|^replica", name):
        key = (
            name.rpartition("/")[2].replace("~1", "/")
            if "op" in entry
            else re.split(r"(?<!\\)\.", name)[-1].replace("\\", "")
        )
        yield from _of_field(key, entry["value"], f"{path}[{name[:200]}]")


def _of_text(text: str, path: str, depth: int) -> Iterator[Figure]:
    """Reads YAML that is kept as text, as Argo CD and Flux keep values and patches."""
    try:
        values = [decode_object(b'{"text":%s}' % bytes(each))["text"] for each in split_values(text.encode())]
    except (PodledgerError, UnicodeError):  # a template, of which the lines still tell
        values = [{key: value.strip()} for key, value in YAML_LINE.findall(text) if not LIKE_YAML.search(value)]
        values = [each for each in values if any(figures_in(each))]
    for index, value in enumerate(values):
        if isinstance(value, dict | list):
            yield from figures_in(value, f"{path}[{index}]" if len(values) > 1 else path, depth + 1)


def _is_under(path: str, parents: set[str]) -> bool:
    return bool(parents) and any(path[: end.start()] in parents for end in re.finditer(r"[.\[]|$", path))
