"""The page of a service that has nothing to show."""

import shlex
import shutil
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit

from flask import render_template, request

from service.api.access import is_loopback
from service.api.request_context import context


def getting_started() -> str:
    grant = context().grant
    cluster = shlex.quote(grant.clusters[0] if grant.clusters else "prod")
    target = f"--cluster {cluster} --url {shlex.quote(request.url_root.rstrip('/'))}"
    return render_template("getting-started.html", grant=grant, program=_program(), target=target)


def _program() -> str:
    """Gives its whole path if a reader on this machine would not find it on PATH, as after `make serve`."""
    installed, found = Path(sysconfig.get_path("scripts"), "podledger"), shutil.which("podledger")
    is_on_path = found and installed.exists() and installed.samefile(found)
    is_local = is_loopback(urlsplit(request.url_root).hostname or "")
    return shlex.quote(str(installed)) if is_local and installed.exists() and not is_on_path else "podledger"
