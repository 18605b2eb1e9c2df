"""Picks the command, and imports only that one, so that `calc` starts without the server's libraries."""

import argparse
import io
import os
import sys
from importlib import import_module

from service.errors import PodledgerError
from service.rendering.sections import printable

COMMANDS = {
    "serve": "migrate the database and run the service",
    "calc": "print what manifests reserve, or what a change to them costs, with no server",
    "collect": "watch a cluster and send its pods to the service",
    "push": "send files, folders or standard input to the service",
    "report": "print a report from the service, as a table or CSV",
    "token": "create, list and revoke access tokens",
    "migrate": "bring the database's schema up to date",
    "backup": "write the whole database to a file",
    "restore": "read a backup into an empty database",
    "verify": "check the rollups against the holds, and repair them",
}
BAD_INPUT = 2  # as argparse has it; 1 is for a check that fails
MAX_ERRORS_SHOWN = 100


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print("podledger", import_module("importlib.metadata").version("podledger"))
        parser.exit()


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        "podledger", description="What Kubernetes reserves for each pod, why, and for how long."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if arguments[:1] == [name]:
            command = import_module(f"service.cli.{name}")
            command.configure(subparser)
            subparser.set_defaults(run=command.run)
    options = parser.parse_args(arguments or ["--help"])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # for JSON and Markdown that are redirected, whatever the locale
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except PodledgerError as error:
        for field_error in error.errors[:MAX_ERRORS_SHOWN]:
            print(f"podledger: {printable(str(field_error))}", file=sys.stderr)
        if len(error.errors) > MAX_ERRORS_SHOWN:
            print(f"podledger: and {len(error.errors) - MAX_ERRORS_SHOWN} more errors", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status
