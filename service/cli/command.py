"""The classes of every command. They read flags as argparse does, since scripts may rely on that."""

import re
from collections import deque
from collections.abc import Collection, Iterator

import click

LATER_FLAGS = ("--prometheus",)  # which must not take an abbreviation from a flag that was there before


class Command(click.Command):
    """Takes `--clus` for `--cluster` and `-o=json` for `-o json`, and never takes a flag for another's value.

    Positionals must stand together, or `new.yaml --against old/*.yaml` would count most old files as new.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = deque(args)
        accepted = [*_take_flags(rest, ctx), *_take_positionals(rest)]
        strays: list[str] = []
        while rest:
            accepted += _take_flags(rest, ctx)
            strays += _take_positionals(rest)
        remaining = super().parse_args(ctx, accepted)  # first, so that --help and an unknown flag win
        if strays:
            ctx.fail(f"unrecognized arguments: {' '.join(strays)}")
        return remaining


class CommandGroup(click.Group):
    """Reads its own flags as Command does, and leaves the rest to the subcommand."""

    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = deque(args)
        flags = list(_take_flags(rest, ctx))
        return super().parse_args(ctx, [*flags, *rest])


def _is_flag(argument: str) -> bool:
    return argument.startswith("-") and argument not in ("-", "--")


def _take_positionals(rest: deque[str]) -> Iterator[str]:
    """Takes the arguments up to the next flag. After `--` nothing is a flag."""
    after_dashes = False
    while rest and (after_dashes or not _is_flag(rest[0])):
        after_dashes |= rest[0] == "--"
        yield rest.popleft()


def _take_flags(rest: deque[str], context: click.Context) -> Iterator[str]:
    """Takes the flags up to the next positional, and yields each in full, followed by its value."""
    options = [option for option in context.command.get_params(context) if isinstance(option, click.Option)]
    takes_value = {flag: not option.is_flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    while rest and _is_flag(rest[0]):
        prefix, equals, value = rest.popleft().partition("=")
        flag = _expand_prefix(prefix, takes_value, context)
        if takes_value.get(flag):
            yield flag
            yield value if equals else _require_value(flag, rest, takes_value, context)
        else:
            yield flag + equals + value


def _expand_prefix(prefix: str, flags: Collection[str], context: click.Context) -> str:
    """Gives the one long flag that starts so. An unknown one is left for click to refuse."""
    if prefix in flags or not prefix.startswith("--"):
        return prefix
    matches = [flag for flag in flags if flag.startswith(prefix)]
    if matches[1:] and (earlier := [flag for flag in matches if not flag.startswith(LATER_FLAGS)]):
        matches = earlier
    if len(matches) > 1:
        context.fail(f"ambiguous option: {prefix} could match {', '.join(matches)}")
    return matches[0] if matches else prefix


def _require_value(flag: str, rest: deque[str], flags: Collection[str], context: click.Context) -> str:
    # With an empty variable, `--token $TOKEN --once` must fail rather than lose its --once.
    if not rest or rest[0].startswith(("--", *flags)) or re.fullmatch("-[A-Za-z]", rest[0]):
        context.fail(f"argument {flag}: expected one argument")
    return rest.popleft()
