"""Loads the cluster's address and credentials. This is all that the `kubernetes` package is used for."""

import os
from pathlib import Path
from typing import Any

from kubernetes import client, config
from kubernetes.client.rest import RESTClientObject

from service.errors import InvalidError

DEFAULT_KUBECONFIG = "~/.kube/config"
MAX_CONNECTIONS = 16  # each kind has a watch of its own


class KubeCredentials:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        configuration = client.Configuration()
        self._configuration: Any = configuration
        self._configuration.connection_pool_maxsize = MAX_CONNECTIONS
        kubeconfig = kubeconfig or os.environ.get("KUBECONFIG")
        if not kubeconfig and (context or _has_default_kubeconfig()):
            kubeconfig = DEFAULT_KUBECONFIG
        if not kubeconfig and "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise InvalidError(f"found no cluster: give --kubeconfig or $KUBECONFIG, or write {DEFAULT_KUBECONFIG}")
        try:
            if kubeconfig:
                config.load_kube_config(kubeconfig, context, configuration)  # type: ignore[no-untyped-call]
            else:
                config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
            self.pool: Any = RESTClientObject(configuration).pool_manager
        except Exception as error:  # a malformed file raises whatever the loader trips over
            # A YAML error goes on to quote the file, which holds secrets.
            reason = str(error).partition("\n")[0]
            raise InvalidError(f"cannot be used: {reason}", kubeconfig or "the pod's service account") from None
        self.host: str = configuration.host

    def headers(self) -> dict[str, str]:
        """Gives the headers for one request, and renews a token that rotates."""
        try:
            return {
                setting["key"]: setting["value"].strip() for setting in self._configuration.auth_settings().values()
            }
        except (config.ConfigException, OSError) as error:
            raise InvalidError(f"cannot renew the cluster's token: {error}") from None


def _has_default_kubeconfig() -> bool:
    try:
        return Path(DEFAULT_KUBECONFIG).expanduser().is_file()
    except (OSError, RuntimeError):  # a container's user may have no home
        return False
