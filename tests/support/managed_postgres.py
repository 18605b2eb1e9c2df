"""A Postgres as a cloud runs it: TLS only, a password, and no superuser. Its programs are in $POSTGRES_PREFIX/bin."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.processes import free_port, wait_for
from tests.support.tools import require

PASSWORD = "p%40ss%2Cword"  # as a URL has it


class ManagedPostgres:
    def __init__(self, programs, folder, port):
        self.programs, self.folder, self.port = programs, folder, port

    def run(self, statement, database="postgres"):
        with psycopg.connect(host=self.folder, port=self.port, user="admin", dbname=database, autocommit=True) as admin:
            cursor = admin.execute(statement)
            return cursor.description and cursor.fetchall()

    def new_database(self, owned=True):
        """Gives its name, which its role has too, and its URL."""
        name = f"ledger_{uuid.uuid4().hex}"
        self.run(f"CREATE ROLE {name} LOGIN PASSWORD 'p@ss,word'")
        self.run(f"CREATE DATABASE {name}" + (f" OWNER {name}" if owned else ""))
        return name, f"postgresql://{name}:{PASSWORD}@127.0.0.1:{self.port}/{name}?sslmode=require"


@contextmanager
def managed_postgres():
    require("openssl")
    programs, port = Path(require("postgres", "POSTGRES_PREFIX")).resolve().parent, free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        data, account = Path(folder, "data"), {"cwd": folder}
        if os.geteuid() == 0:  # Postgres will not run as root
            shutil.chown(folder, "nobody")
            account["user"] = "nobody"
        certificate = ["req", "-x509", "-nodes", "-subj", "/CN=localhost", "-out", data / "server.crt"]
        for command in (
            [programs / "initdb", "-D", data, "-U", "admin", "--encoding=UTF8", "--locale=C", "--no-sync"],
            ["openssl", *certificate, "-keyout", data / "server.key"],
        ):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **account)
        (data / "pg_hba.conf").write_text("local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n")
        options = ["-h", "127.0.0.1", "-p", str(port), "-k", folder, "--ssl=on", "--fsync=off"]
        with subprocess.Popen([programs / "postgres", "-D", data, *options], **account) as process:
            try:
                is_ready = [programs / "pg_isready", "-q", "-h", folder, "-p", str(port)]
                wait_for(lambda: subprocess.run(is_ready).returncode == 0, "Postgres")
                yield ManagedPostgres(programs, folder, port)
            finally:
                process.send_signal(signal.SIGINT)
