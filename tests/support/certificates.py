"""Certificates from `openssl`, with no key identifiers, as the CAs of older managed clusters made them."""

import ssl
import subprocess

from tests.support.tools import require

NO_KEY_IDENTIFIERS = "subjectKeyIdentifier=none", "authorityKeyIdentifier=none"
CA = "basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"


def issue(path, *extensions, issuer=None):
    """Writes a certificate to `path` and its key beside it, and gives the path."""
    command = [require("openssl", "KUBE_PREFIX"), "req", "-x509", "-config", "/dev/null", "-nodes"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={path.stem}"]
    command += ["-out", path, "-keyout", key_of(path)]
    command += ["-CA", issuer, "-CAkey", key_of(issuer)] if issuer else []
    command += [word for each in (*extensions, *NO_KEY_IDENTIFIERS) for word in ("-addext", each)]
    subprocess.run(command, check=True, capture_output=True)
    return path


def key_of(certificate):
    return certificate.with_suffix(".key")


def server_tls(certificate, clients_ca=None):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key_of(certificate))
    if clients_ca:
        tls.load_verify_locations(clients_ca)
        tls.verify_mode = ssl.CERT_REQUIRED
    return tls
