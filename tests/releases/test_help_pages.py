import argparse

import click
import pytest
from click.testing import CliRunner

from tests.releases.help_pages import command_promises, read_help_pages

LONG_HELP = "words enough to wrap, " * 3 + "--not-a-flag " * 9
PROMISES = {
    *(f"podledger{command}" for command in ("", " token", " token create")),
    *(f"podledger{command} {flag}" for command in ("", " token", " token create") for flag in ("-h", "--help")),
    *(f"podledger{command} -h is --help" for command in ("", " token", " token create")),
    *(f"podledger token create {flag}" for flag in ("-o", "--output", "-o is --output", "--status", "--no-status")),
    *(f"podledger token create {flag} {choice}" for flag in ("-o", "--output") for choice in ("table", "json")),
}


def click_promises(flags=("-o", "--output"), choices=("table", "json"), name="create"):
    options = [click.Option(flags, type=click.Choice(choices), help=LONG_HELP), click.Option(["--status/--no-status"])]
    token = click.Group("token", [click.Command(name, params=options, help=LONG_HELP)], epilog="The end.")
    root = click.Group("podledger", [token], context_settings={"help_option_names": ["-h", "--help"]})
    return command_promises(read_help_pages(lambda *arguments: CliRunner().invoke(root, arguments).output))


def test_argparses_layout(capsys):
    root = argparse.ArgumentParser("podledger")
    token = root.add_subparsers(title="commands", metavar="COMMAND").add_parser("token", help=LONG_HELP)
    create = token.add_subparsers(metavar="ACTION").add_parser("create", help=LONG_HELP)
    create.add_argument("name", help=LONG_HELP)
    create.add_argument("-o", "--output", choices=("table", "json"), help=LONG_HELP)
    create.add_argument("--status", action=argparse.BooleanOptionalAction)

    def run(*arguments):
        with pytest.raises(SystemExit):
            root.parse_args(arguments)
        return capsys.readouterr().out

    assert command_promises(read_help_pages(run)) == PROMISES


def test_clicks_layout():
    assert click_promises() == PROMISES


@pytest.mark.parametrize(
    ("change", "promise"),
    [
        ({"name": "make"}, "podledger token create"),
        ({"flags": ["--output"]}, "podledger token create -o"),
        ({"flags": ["-o", "--format"]}, "podledger token create --output"),
        ({"choices": ["table", "csv"]}, "podledger token create --output json"),
    ],
)
def test_a_removal_is_noticed(change, promise):
    assert promise in PROMISES - click_promises(**change)
