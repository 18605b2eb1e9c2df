"""`podledger serve`"""

import argparse
import gc
import os
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

from service.app import create_app
from service.cli.administration import add_data_dir, open_database, settings_of
from service.cli.arguments import whole_number

THREADS = 4
GRACE_SECONDS = 25  # within the 30 that Kubernetes allows by default


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="default %(default)s")
    add("--port", type=whole_number(0, 65535), default=8080, help="default %(default)s")
    add(
        "--workers",
        type=whole_number(1, 256),
        default=min(os.cpu_count() or 1, 4),
        help="processes (default %(default)s)",
    )
    add_data_dir(parser)


def run(options: argparse.Namespace) -> int:
    settings = settings_of(options)
    with open_database(settings, share=False) as database:
        database.close()  # workers must not inherit its connections
        where = "DATABASE_URL" if settings.database_url else settings.data_dir
        _Server(create_app(database, settings), options, str(where)).run()
    return 0


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: argparse.Namespace, data_location: str) -> None:
        self._app, self._options, self._data_location = app, options, data_location
        super().__init__()

    def load_config(self) -> None:
        host = self._options.host
        configuration = {
            "bind": f"[{host}]:{self._options.port}" if ":" in host else f"{host}:{self._options.port}",
            "workers": self._options.workers,
            "worker_class": "gthread",
            "threads": THREADS,
            "timeout": 120,
            "graceful_timeout": GRACE_SECONDS,
            "limit_request_line": 8190,
            "control_socket_disable": True,
            "when_ready": self._announce,
        }
        for name, value in configuration.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        # A batch allocates objects by the million and no cycles. Collecting as often as usual would cost a fifth.
        gc.freeze()
        gc.set_threshold(200_000)
        return self._app

    def _announce(self, arbiter: Any) -> None:
        print(f"podledger is at {arbiter.LISTENERS[0]} with its data in {self._data_location}", flush=True)
