"""A body as the calculator reads it: its pods and templates, which of them count, and what it leaves out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from service.calculator.calculator import CalculatedManifest, Calculator
from service.calculator.ownership import AS_APPLIED, AS_IT_RUNS, assign_to_owners, each_workload_once
from service.errors import InvalidError, TooLargeError, WarningMessage
from service.kube.breakdown import BreakdownOptions
from service.kube.cluster_objects import RESOURCE_QUOTA, ClusterObject
from service.kube.quota import Quota
from service.parsing import limits
from service.parsing.cluster_objects import read_resource_quota
from service.parsing.contents import DocumentErrors, sort_documents
from service.parsing.documents import Document, ParsedBody
from service.parsing.manifests import Defaults, has_pods, read_manifests
from service.parsing.openshift_templates import with_templates_processed
from service.parsing.scaling import is_autoscaler
from service.parsing.uncounted import UncountedObject, uncounted_in

UNNAMED = "unnamed"
UNCOUNTED = "uncounted-resources"
MOST_PATHS_SHOWN = 4

UncountedObjects = dict[tuple[str, str], UncountedObject]  # by API group, and by kind, namespace and name


class CalculatedBody(NamedTuple):
    manifests: list[CalculatedManifest]
    counted: list[CalculatedManifest]  # each workload once. Its finished pods are among them
    applied: list[CalculatedManifest]  # likewise, with a manifest in the place of its pods
    quotas: list[Quota]
    uncounted: UncountedObjects
    skipped: dict[str, int]
    warnings: list[WarningMessage]  # about the body as a whole


def calculate_body(
    parsed: ParsedBody, options: BreakdownOptions, defaults: Defaults, remembered: Iterable[ClusterObject] = ()
) -> CalculatedBody:
    """Breaks down the body. Its own cluster objects replace `remembered` ones of the same name."""
    errors, defaults = DocumentErrors(), replace(defaults, name=defaults.name or UNNAMED)
    documents = with_templates_processed(parsed.documents)
    contents = sort_documents(documents, defaults.namespace, errors)
    calculator = Calculator(options, [*remembered, *contents.policies])
    _check_count(len(contents.with_pods))
    manifests: list[CalculatedManifest] = []
    quotas: list[Quota] = []
    uncounted: UncountedObjects = {}
    loose = set(map(id, contents.scaling.autoscalers_of_others()))
    for document in documents:
        try:
            if document.kind == RESOURCE_QUOTA and not document.is_custom:
                quotas.append(read_resource_quota(document, defaults.namespace))
            if not has_pods(document):
                left_out = None if is_autoscaler(document) and id(document) not in loose else uncounted_in(document)
            else:
                found, left_out = read_manifests(document, defaults, 0, contents.scaling)
                _check_count(len(manifests) + len(found))
                manifests += [CalculatedManifest(each, calculator.break_down(each)) for each in found]
            if left_out:
                label = label_of(document, defaults.namespace)
                uncounted[document.extension, label if document.name else f"{label} {len(uncounted) + 1}"] = left_out
        except InvalidError as error:
            errors.add(document, error)
    errors.raise_if_any()
    warnings = [*parsed.warnings, *_of_uncounted(uncounted), *_of_duplicates(documents, defaults.namespace)]
    assign_to_owners([each.manifest for each in manifests], documents, defaults.namespace)
    counted, applied = (each_workload_once(manifests, order) for order in (AS_IT_RUNS, AS_APPLIED))
    return CalculatedBody(manifests, counted, applied, quotas, uncounted, dict(contents.without_pods), warnings)


def label_of(document: Document, default_namespace: str) -> str:
    return f"{document.kind} {document.namespace or default_namespace}/{document.name or UNNAMED}"[:600]


def _check_count(count: int) -> None:
    if count > limits.CALCULATED_OBJECTS:
        raise TooLargeError(
            f"up to {limits.CALCULATED_OBJECTS:,} pods and templates are calculated at once: send fewer"
        )


def _of_uncounted(uncounted: UncountedObjects) -> Iterator[WarningMessage]:
    for (_, label), (document, _, paths, reason) in uncounted.items():
        if not paths:
            continue
        shown, others = (
            ", ".join(document.path + path[:200] for path in paths[:MOST_PATHS_SHOWN]),
            len(paths) - MOST_PATHS_SHOWN,
        )
        where = f"{shown} and {others:,} more" if others > 0 else shown
        yield WarningMessage(UNCOUNTED, f"{label}: the containers or resources at {where} {reason}")


def _of_duplicates(documents: Sequence[Document], default_namespace: str) -> Iterator[WarningMessage]:
    """A watch shows an object many times, and that is no mistake."""
    written = (each for each in documents if each.name and not (each.event or each.is_observed_pod))
    counts = Counter((each.extension, label_of(each, default_namespace)) for each in written)
    for (_, label), count in counts.items():
        if count > 1:
            yield WarningMessage(
                "duplicate-object", f"{label} is there {count} times: as in kubectl apply, the last stands"
            )
