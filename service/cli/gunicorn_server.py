"""Runs gunicorn in this process."""

import ctypes
import gc
import logging
import os
import platform
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from service.cli.gunicorn_worker import Worker

THREADS = 200  # one for each client that is being served or waited for; `api.slots` bounds the work
CONNECTIONS = 400  # with their spools, within the usual limit of 1,024 open files
M_ARENA_MAX = -8  # from glibc's malloc.h
GRACE_SECONDS = 25  # within the 30 that Kubernetes allows by default


class GunicornServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, host: str, port: int, workers: int, on_ready: Callable[[str], None]) -> None:
        self._app = app
        self._configuration = {
            "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            "workers": workers,
            "worker_class": Worker,
            "threads": THREADS,
            "worker_connections": CONNECTIONS,
            "sendfile": False,  # it would pass by the limit on slow clients
            "timeout": 120,
            "graceful_timeout": GRACE_SECONDS,
            "limit_request_line": 8190,
            "control_socket_disable": True,
            "when_ready": lambda arbiter: on_ready(str(arbiter.LISTENERS[0])),
            "post_worker_init": _quit_at_once_on_ctrl_c,
            "logger_class": _RootLogger,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._configuration.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        # A batch allocates objects by the million and no cycles, so collecting as often as usual would be wasted.
        # Statements that leave their caches are cycles, though, so the older generations must still have their turn.
        gc.freeze()
        gc.set_threshold(200_000, 1, 1)
        if platform.libc_ver()[0] == "glibc":  # it gives each thread a heap, and each heap keeps what was freed in it
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)
        return self._app


def _quit_at_once_on_ctrl_c(_: object) -> None:
    """Makes a worker exit at once on Ctrl-C. Open transactions roll back.

    A worker gets both the terminal's SIGINT and the master's SIGQUIT, and gunicorn's own handler takes a lock, so the
    second can hang in the first. It also waits for every thread, even one that a silent client holds.
    """
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: os._exit(0))


class _RootLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        """Sends gunicorn's messages where ours go, as JSON."""
        self.loglevel = logging.INFO
        self.error_log.setLevel(logging.INFO)
        self.error_log.propagate = True


@contextmanager
def shared_metrics() -> Iterator[None]:
    """Makes the folder that all workers count in. prometheus_client looks for it when it is first imported."""
    master = os.getpid()
    folder = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="podledger-metrics-")
    try:
        yield
    finally:
        if os.getpid() == master:  # a worker is a fork, and leaves through here too
            shutil.rmtree(folder, ignore_errors=True)
