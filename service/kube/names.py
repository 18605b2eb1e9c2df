"""The syntax of Kubernetes' names and labels (apimachinery `util/validation`)."""

import re

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
DNS_LABEL = re.compile(_LABEL)
DNS_SUBDOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
NAME_PART = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?")

DNS_LABEL_RULE = "up to 63 lower-case letters, digits and '-', starting and ending with a letter or digit"
DNS_SUBDOMAIN_RULE = "up to 253 lower-case letters, digits, '-' and '.', starting and ending with a letter or digit"
NAME_PART_RULE = "up to 63 letters, digits and '-_.', starting and ending with a letter or digit"


def is_dns_label(text: str) -> bool:
    return len(text) <= 63 and DNS_LABEL.fullmatch(text) is not None


def is_dns_subdomain(text: str) -> bool:
    return len(text) <= 253 and DNS_SUBDOMAIN.fullmatch(text) is not None


def is_qualified_name(text: str) -> bool:
    """A label key or a resource name."""
    prefix, slash, name = text.rpartition("/")
    return (not slash or is_dns_subdomain(prefix)) and len(name) <= 63 and NAME_PART.fullmatch(name) is not None
