"""Loads the cluster's address and credentials."""

import os
from pathlib import Path
from typing import Any

from kubernetes import client, config
from urllib3 import HTTPHeaderDict

from service.collector.connections import new_pool_manager
from service.collector.kubeconfig import Kubeconfig
from service.errors import InvalidError

DEFAULT_KUBECONFIG = "~/.kube/config"


class KubeCredentials:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        configuration = client.Configuration()
        self._configuration: Any = configuration
        self._impersonation = HTTPHeaderDict()
        kubeconfig = kubeconfig or os.environ.get("KUBECONFIG")
        if not kubeconfig and (context or _has_default_kubeconfig()):
            kubeconfig = DEFAULT_KUBECONFIG
        if not kubeconfig and "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise InvalidError(f"found no cluster: give --kubeconfig or $KUBECONFIG, or write {DEFAULT_KUBECONFIG}")
        try:
            if kubeconfig:
                loader = Kubeconfig(kubeconfig, context)
                self._impersonation = loader.impersonation_headers()
                loader.load_and_set(configuration)  # type: ignore[no-untyped-call]
                if loader.has_proxy_url:  # NO_PROXY is about the environment's proxy, as in kubectl
                    configuration.no_proxy = None
            else:
                config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
            self.pool = new_pool_manager(configuration)
        except Exception as error:  # a malformed file raises whatever the loader trips over
            raise InvalidError(f"cannot be used: {_reason(error)}", kubeconfig or "the pod's service account") from None
        self.host: str = configuration.host
        self.is_anonymous = not (configuration.api_key or configuration.cert_file)

    def headers(self) -> HTTPHeaderDict:
        """Gives the headers for one request, and renews a token that rotates."""
        try:
            return self._impersonation | {
                setting["key"]: setting["value"].strip() for setting in self._configuration.auth_settings().values()
            }
        except (config.ConfigException, OSError) as error:
            raise InvalidError(f"cannot renew the cluster's token: {_reason(error)}") from None


def _reason(error: Exception) -> str:
    # A YAML error goes on to quote the file, and that of a missing key its whole entry. Both hold secrets.
    return str(error).partition("\n")[0].partition("/{")[0]


def _has_default_kubeconfig() -> bool:
    try:
        return Path(DEFAULT_KUBECONFIG).expanduser().is_file()
    except (OSError, RuntimeError):  # a container's user may have no home
        return False
