"""Finds pg_dump and pg_restore: on PATH, and with the embedded Postgres."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from service.embedded_postgres import supervisor


class ClientProgram(NamedTuple):
    version: int  # the major one
    path: Path


def on_path(name: str) -> list[ClientProgram]:
    found = []
    for path in dict.fromkeys(filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path()))):
        answer = subprocess.run([path, "--version"], capture_output=True, text=True, errors="replace").stdout
        if version := re.search(r"\(PostgreSQL\) (\d+)", answer):  # Debian's wrapper may have no program behind it
            found.append(ClientProgram(int(version[1]), Path(path)))
    return found


def embedded(name: str) -> list[ClientProgram]:
    """These are built without TLS."""
    if not supervisor.is_installed():
        return []
    return [ClientProgram(int(version), supervisor.packaged_binaries(version) / name) for version in supervisor.BUILDS]


def advice_to_install(name: str, version: int) -> str:
    packages = f"postgresql-client-{version} in Debian and Ubuntu, postgresql{version}-client in Alpine"
    return f"install {name} {version} or later, and put it on PATH ({packages})"
