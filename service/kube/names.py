"""The syntax of Kubernetes' names and labels (apimachinery `util/validation`)."""

import re

from service.errors import quoted

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
DNS_LABEL = re.compile(_LABEL)
DNS_SUBDOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
NAME_PART = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?")
CLUSTER_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_.:@]{0,252}")

DNS_LABEL_RULE = "up to 63 lower-case letters, digits and '-', starting and ending with a letter or digit"
DNS_SUBDOMAIN_RULE = "up to 253 lower-case letters, digits, '-' and '.', starting and ending with a letter or digit"
NAME_PART_RULE = "up to 63 letters, digits and '-_.', starting and ending with a letter or digit"


def is_dns_label(text: str) -> bool:
    return len(text) <= 63 and DNS_LABEL.fullmatch(text) is not None


def is_dns_subdomain(text: str) -> bool:
    return len(text) <= 253 and DNS_SUBDOMAIN.fullmatch(text) is not None


def parse_namespace(text: str) -> str:
    if not is_dns_label(text):
        raise ValueError(f"{quoted(text)} must be {DNS_LABEL_RULE}")
    return text


def parse_cluster(text: str) -> str:
    """Checks a cluster's name. Kubernetes has no rule for it, so this admits the usual names of contexts."""
    if not CLUSTER_NAME.fullmatch(text):
        raise ValueError(
            f"{quoted(text)} must be up to 253 letters, digits and '-_.:@', starting with a letter or digit"
        )
    return text


def is_qualified_name(text: str) -> bool:
    """A label key or a resource name."""
    prefix, slash, name = text.rpartition("/")
    return (not slash or is_dns_subdomain(prefix)) and len(name) <= 63 and NAME_PART.fullmatch(name) is not None
