"""`podledger serve`"""

import argparse
import os
from dataclasses import replace

from service import demo
from service.api.access import is_loopback
from service.auth.context import Context
from service.auth.tokens import list_tokens
from service.cli.administration import add_data_dir, open_database, settings_of
from service.cli.arguments import parsed_by, whole_number
from service.cli.gunicorn_server import Server, shared_metrics
from service.db.database import Database
from service.errors import InvalidError
from service.logs import log_as_json
from service.reports.prices import parse_prices
from service.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="default %(default)s; any other needs a token to exist, or a flag below")
    add("--port", type=whole_number(0, 65535), default=8080, help="default %(default)s")
    add(
        "--workers",
        type=whole_number(1, 256),
        default=min(os.cpu_count() or 1, 4),
        help="processes (default %(default)s)",
    )
    add_data_dir(parser)
    add("--prices", type=parsed_by(parse_prices), metavar="cpu=N,memory=N", help="per core-hour, GiB-hour or unit-hour")
    add("--demo", action="store_true", help="serve 30 days of a generated fleet, from a database of its own")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--require-token", action="store_true", help="refuse everyone until a token exists, instead of admitting them")
    add(
        "--allow-anonymous",
        action="store_true",
        help="with no tokens, let anyone who can reach --host read, write and delete",
    )


def run(options: argparse.Namespace) -> int:
    settings = settings_of(options)
    settings = replace(settings, prices=options.prices or settings.prices, allow_anonymous=options.allow_anonymous)
    if options.demo:
        settings = replace(settings, database_url=None, database_read_url=None, data_dir=settings.data_dir / "demo")
        settings = replace(settings, demo=True, prices=settings.prices or demo.PRICES)
    with shared_metrics(), open_database(settings, share=False) as database:
        if options.demo:
            demo.fill_demo(Context(database))
        from service.app import create_app  # only now that the metrics have their folder

        app = create_app(database, replace(settings, require_token=_requires_token(database, options)))
        database.close()  # workers must not inherit its connections
        log_as_json()
        Server(app, options.host, options.port, options.workers, lambda url: _announce(url, settings)).run()
    return 0


def _requires_token(database: Database, options: argparse.Namespace) -> bool:
    if options.require_token or options.allow_anonymous or is_loopback(options.host):
        return bool(options.require_token)
    if not list_tokens(Context(database)):
        fixes = "run `podledger token create` first, or give --require-token, or give --allow-anonymous"
        raise InvalidError(
            f"with no tokens, anyone who can reach {options.host} could read and delete everything: {fixes}"
        )
    return True


def _announce(url: str, settings: Settings) -> None:
    data = "DATABASE_URL" if settings.database_url else settings.data_dir
    print(f"podledger is at {url} with its {'demo ' * settings.demo}data in {data}", flush=True)
