"""`podledger token`"""

import argparse
import secrets
import sys

from service.auth import tokens
from service.auth.context import Context
from service.auth.grants import SCOPES, Grant
from service.cli.administration import add_data_dir, open_database, settings_of
from service.cli.arguments import parsed_by
from service.errors import quoted
from service.kube.names import NAME_PART_RULE, is_qualified_name, parse_cluster, parse_namespace
from service.kube.times import format_time
from service.rendering.sections import Section, as_text


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    create = actions.add_parser("create", help="print a new token; from then on every request needs one")
    create.add_argument("name", nargs="?", type=parsed_by(_name), help="to revoke it by, and for the log")
    create.add_argument("--scope", choices=SCOPES, default="read", help="each includes those before it (default read)")
    for flag, parse in (("--cluster", parse_cluster), ("--namespace", parse_namespace)):
        several = parsed_by(lambda text, parse=parse: [parse(name) for name in text.split(",")])  # type: ignore[misc]
        create.add_argument(flag, action="extend", type=several, help="limit it to these; may be repeated")
    revoke = actions.add_parser("revoke", help="make a token invalid, at once")
    revoke.add_argument("name", type=parsed_by(_name))
    for subparser, action in (
        (create, _create),
        (actions.add_parser("list", help="without their secrets"), _list),
        (revoke, _revoke),
    ):
        subparser.set_defaults(action=action)
        add_data_dir(subparser)
    add_data_dir(parser)


def run(options: argparse.Namespace) -> int:
    with open_database(settings_of(options)) as database:
        options.action(Context(database), options)
    return 0


def _name(text: str) -> str:
    if not is_qualified_name(text):
        raise ValueError(f"{quoted(text)} must be {NAME_PART_RULE}")
    return text


def _create(context: Context, options: argparse.Namespace) -> None:
    name = options.name or f"{options.scope}-{secrets.token_hex(3)}"
    clusters, namespaces = (names and tuple(dict.fromkeys(names)) for names in (options.cluster, options.namespace))
    print(tokens.create_token(context, Grant(options.scope, clusters, namespaces, name)))
    print(f"This is the {options.scope} token {name}. Keep it: it cannot be shown again.", file=sys.stderr)


def _list(context: Context, _: argparse.Namespace) -> None:
    rows = [
        [
            token.name,
            token.scope,
            *(",".join(names or ["all"]) for names in (token.clusters, token.namespaces)),
            *(format_time(time) if time else "" for time in (token.created_at, token.revoked_at)),
        ]
        for token in tokens.list_tokens(context)
    ]
    header = ["name", "scope", "clusters", "namespaces", "created", "revoked"]
    print(
        as_text([Section("Tokens", [header, *rows], (), len(header)) if rows else Section("There are no tokens.")]),
        end="",
    )


def _revoke(context: Context, options: argparse.Namespace) -> None:
    tokens.revoke_token(context, options.name)
    print(f"Revoked {options.name}.")
