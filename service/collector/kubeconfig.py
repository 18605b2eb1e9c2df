"""Reads a kubeconfig, with the parts that the `kubernetes` package drops: impersonation, and a login that fails."""

import shutil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from kubernetes.config import ConfigException
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
from urllib3 import HTTPHeaderDict


class _Impersonation(
    msgspec.Struct, rename={"user": "as", "uid": "as-uid", "groups": "as-groups", "extra": "as-user-extra"}
):
    user: str | None = None
    uid: str | None = None
    groups: list[str] | None = None
    extra: dict[str, list[str]] | None = None


class Kubeconfig(KubeConfigLoader):
    """One context of the files that `paths` lists, as $KUBECONFIG does."""

    _user: Any
    _cluster: Any

    def __init__(self, paths: str, context: str | None) -> None:
        files: Any = KubeConfigMerger(paths)  # type: ignore[no-untyped-call]
        if files.config is None:
            raise ConfigException("there is no such file")
        super().__init__(  # type: ignore[no-untyped-call]
            files.config, context, config_base_path=None, config_persister=files.save_changes
        )
        if (name := self.current_context["context"].get("user")) and self._user is None:
            raise ConfigException(f"it has no user called {name}")

    @property
    def has_proxy_url(self) -> bool:
        return bool(self._cluster.safe_get("proxy-url"))

    def impersonation_headers(self) -> HTTPHeaderDict:
        """Gives `as`, `as-uid`, `as-groups` and `as-user-extra` as kubectl sends them."""
        wanted = msgspec.convert(self._user.value if self._user else {}, _Impersonation)
        if not wanted.user and (wanted.uid or wanted.groups or wanted.extra):
            raise ConfigException("as-uid, as-groups and as-user-extra need `as`")
        values = {"User": [wanted.user or ""], "Uid": [wanted.uid or ""], "Group": wanted.groups or []}
        values |= {f"Extra-{quote(key, safe='')}": each for key, each in (wanted.extra or {}).items()}
        headers = HTTPHeaderDict()
        for name, each in values.items():
            for value in filter(None, each):
                if not value.isprintable():
                    raise ConfigException("as, as-uid, as-groups and as-user-extra may have no control characters")
                headers.add(f"Impersonate-{name}", value.encode().decode("latin-1"))  # so that UTF-8 is sent
        return headers

    def _load_from_exec_plugin(self) -> bool:
        """Raises where the package logs the reason and goes on, with no token or with one that has expired."""
        if super()._load_from_exec_plugin() and vars(self).get("token") != "Bearer ":  # type: ignore[no-untyped-call]
            return True
        if not (plugin := self._user.safe_get("exec")) or self._has_client_certificate():
            return False
        command = plugin.get("command", "")
        folder = self._get_base_path(self._cluster.path)  # type: ignore[no-untyped-call]
        if shutil.which(command) or Path(folder, command).is_file():
            raise ConfigException(f"the exec plugin {command} gave no credentials")
        hint = " ".join((plugin.get("installHint") or "").split())
        raise ConfigException(f"the exec plugin {command} is not installed{hint and ': '}{hint}")

    def _load_user_token(self) -> bool:
        """Prefers `tokenFile` to `token`, as kubectl does, since the file is the one that rotates."""
        if self._user.safe_get("tokenFile"):
            self._user.value.pop("token", None)
        return bool(super()._load_user_token())  # type: ignore[no-untyped-call]

    def _load_auth_provider_token(self) -> bool:
        """Raises where the package goes on with no credentials."""
        if super()._load_auth_provider_token():  # type: ignore[no-untyped-call]
            return True
        provider = self._user.safe_get("auth-provider")
        has_other = any(map(self._user.safe_get, ("token", "tokenFile", "exec", "username")))
        if provider and not (has_other or self._has_client_certificate()):
            raise ConfigException(f"the auth-provider {provider.get('name')} gave no token: use an exec plugin")
        return False

    def _has_client_certificate(self) -> bool:
        return any(map(self._user.safe_get, ("client-certificate", "client-certificate-data")))
