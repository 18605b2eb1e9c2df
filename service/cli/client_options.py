"""The flags that say where the service is. They are apart from `arguments`, so that `calc` loads no HTTP client."""

import click

from service.client.api import DEFAULT_URL

url_option = click.option(
    "--url",
    envvar="PODLEDGER_URL",
    default=DEFAULT_URL,
    metavar="URL",
    help=f"where podledger is (default $PODLEDGER_URL, or {DEFAULT_URL})",
)
token_option = click.option(
    "--token", envvar="PODLEDGER_TOKEN", metavar="TOKEN", help="default $PODLEDGER_TOKEN, which ps cannot see"
)
