"""TLS, impersonation, plugins and proxies: the collector connects as kubectl does, or says why not."""

import json
import ssl
import subprocess
import sys

import pytest

from service.collector.credentials import KubeCredentials
from service.errors import InvalidError
from tests.support.certificates import CA, issue, key_of, server_tls
from tests.support.control_plane import ADMIN_TOKEN
from tests.support.gateway import gateway
from tests.support.processes import free_port

ADMIN = {"token": ADMIN_TOKEN}
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
EMPTY_TOKEN = json.dumps(PLUGIN | {"kind": "ExecCredential", "status": {"token": ""}})


def once_with(scene, kubeconfig):
    return scene.once("--kubeconfig", kubeconfig, "--namespace", scene.name)


@pytest.mark.parametrize(
    ("signer", "trusted", "host", "fields", "connects"),
    [
        ("root", "root", "IP:127.0.0.1", {}, True),
        ("intermediate", "intermediate", "IP:127.0.0.1", {}, True),
        ("intermediate", "stranger", "IP:127.0.0.1", {}, False),
        ("root", "intermediate", "IP:127.0.0.1", {}, False),
        ("intermediate", "intermediate", "DNS:api.test", {}, False),
        ("intermediate", "intermediate", "DNS:api.test", {"tls-server-name": "api.test"}, True),
        ("root", None, "DNS:api.test", {"insecure-skip-tls-verify": True}, True),
    ],
)
def test_it_trusts_what_kubectl_trusts(scene, plane, tmp_path, signer, trusted, host, fields, connects):
    root = issue(tmp_path / "root.crt", *CA)
    issue(tmp_path / "intermediate.crt", *CA, issuer=root)
    issue(tmp_path / "stranger.crt", *CA)
    served = issue(tmp_path / "server.crt", f"subjectAltName={host}", issuer=tmp_path / f"{signer}.crt")
    client = issue(tmp_path / "client.crt", "extendedKeyUsage=clientAuth", issuer=root)
    user = ADMIN | {"client-certificate": str(client), "client-key": str(key_of(client))}
    fields = fields | {"certificate-authority": trusted and f"{trusted}.crt"}
    with gateway(plane.url, lambda *_: None, plane.tls, own_tls=server_tls(served, clients_ca=root)) as url:
        kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", user, url, **fields)
        command = [plane.programs["kubectl"], f"--kubeconfig={kubeconfig}", "get", "--raw", "/version"]
        assert (subprocess.run(command, capture_output=True, timeout=60).returncode == 0) == connects
        status, errors = once_with(scene, kubeconfig)
    assert (status, "CERTIFICATE_VERIFY_FAILED" in errors) == ((0, False) if connects else (2, True)), errors


def test_the_strict_checks_of_newer_pythons_are_off(plane, monkeypatch):
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr("ssl.create_default_context", lambda **_: strict)
    tls = KubeCredentials(str(plane.kubeconfig), None).pool.connection_pool_kw["ssl_context"]
    assert not tls.verify_flags & ssl.VERIFY_X509_STRICT
    assert (tls.verify_mode, tls.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_a_token_file_beats_a_token(plane, tmp_path):
    (tmp_path / "token").write_text("new\n")
    kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": "old", "tokenFile": str(tmp_path / "token")})
    assert KubeCredentials(str(kubeconfig), None).headers()["Authorization"] == "Bearer new"


def test_it_has_only_the_rights_of_whom_it_impersonates(scene, plane, tmp_path):
    scene.add_pod("web")
    status, errors = once_with(scene, plane.write_kubeconfig(tmp_path / "alone", ADMIN | {"as": "jane"}))
    assert (status, 'User "jane" cannot list' in errors) == (2, True)
    in_groups = ADMIN | {"as": "jane", "as-groups": ["staff", "system:masters"]}
    assert once_with(scene, plane.write_kubeconfig(tmp_path / "in-groups", in_groups))[0] == 0
    assert scene.running() == {"web"}


def test_the_api_server_sees_the_same_user_as_from_kubectl(plane, tmp_path):
    extra = {"example.com/Scopes": ["read", "a, b"]}
    user = ADMIN | {"as": "zoë", "as-uid": "42", "as-groups": ["a", "b"], "as-user-extra": extra}
    kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", user)
    credentials = KubeCredentials(str(kubeconfig), None)
    url = f"{plane.url}/apis/authentication.k8s.io/v1/selfsubjectreviews"
    with credentials.pool.connection_from_url(url):
        seen = credentials.pool.request("POST", url, json={}, headers=credentials.headers()).json()["status"]
    assert seen == json.loads(plane.kubectl(f"--kubeconfig={kubeconfig}", "auth", "whoami", "-o=json"))["status"]
    assert (seen["userInfo"]["username"], seen["userInfo"]["uid"], len(seen["userInfo"]["extra"])) == ("zoë", "42", 1)


@pytest.mark.parametrize(
    ("user", "message"),
    [
        (
            {"exec": PLUGIN | {"command": "no-such-plugin", "installHint": "Ask\nyour cloud."}},
            "the exec plugin no-such-plugin is not installed: Ask your cloud.",
        ),
        ({"exec": PLUGIN | {"command": "false"}}, "the exec plugin false gave no credentials"),
        ({"exec": PLUGIN | {"command": "echo", "args": [EMPTY_TOKEN]}}, "the exec plugin echo gave no credentials"),
        ({"auth-provider": {"name": "azure"}}, "the auth-provider azure gave no token"),
        (ADMIN | {"as-groups": ["staff"]}, "need `as`"),
        (ADMIN | {"as": "jane\n"}, "no control characters"),
        (ADMIN | {"as": "jane", "as-groups": "staff"}, "as-groups"),
        (ADMIN | {"auth-provider": {"name": "oidc", "config": {}}}, "id-token"),
    ],
)
def test_a_user_that_cannot_be_honoured_is_refused_before_any_request(scene, plane, tmp_path, user, message):
    requests = []
    with gateway(plane.url, lambda path, _: requests.append(path), plane.tls) as url:
        status, errors = once_with(scene, plane.write_kubeconfig(tmp_path / "kubeconfig", user, url))
    assert (status, requests) == (2, [])
    assert message in errors
    assert ADMIN_TOKEN not in errors


def test_a_plugin_that_fails_to_renew_its_token_is_named(plane, tmp_path):
    status = {"token": "old", "expirationTimestamp": "2020-01-01T00:00:00Z"}
    (reply := tmp_path / "reply").write_text(json.dumps(PLUGIN | {"kind": "ExecCredential", "status": status}))
    user = {"exec": PLUGIN | {"command": "cat", "args": [str(reply)]}}
    credentials = KubeCredentials(str(plane.write_kubeconfig(tmp_path / "kubeconfig", user)), None)
    reply.unlink()
    with pytest.raises(InvalidError, match="cannot renew the cluster's token: the exec plugin cat gave no"):
        credentials.headers()


def test_it_says_when_it_is_anonymous(scene, plane, tmp_path):
    status, errors = once_with(scene, plane.write_kubeconfig(tmp_path / "kubeconfig", {}))
    assert (status, "has no credentials, so asking anonymously" in errors) == (2, True)


@pytest.mark.parametrize(("scheme", "message"), [("socks5", "socks5 proxy .* needs PySocks"), ("ftp", "must be http")])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(plane, tmp_path, monkeypatch, scheme, message):
    monkeypatch.setitem(sys.modules, "socks", None)
    proxy = {"proxy-url": f"{scheme}://jane:hunter2@127.0.0.1:{free_port()}"}
    with pytest.raises(InvalidError, match=message) as refusal:
        KubeCredentials(str(plane.write_kubeconfig(tmp_path / "kubeconfig", ADMIN, **proxy)), None)
    assert "hunter2" not in str(refusal.value)


def test_it_goes_through_the_proxy_url_whatever_no_proxy_says(scene, plane, tmp_path):
    requests = []
    with gateway(plane.url, lambda path, _: requests.append(path) or 403) as url:
        server = f"http://127.0.0.1:{free_port()}"
        kubeconfig = plane.write_kubeconfig(tmp_path / "kubeconfig", ADMIN, server, **{"proxy-url": url})
        assert once_with(scene, kubeconfig)[0] == 2
    assert requests == [f"{server}/version?"]
