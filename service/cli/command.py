"""The classes of every command. They read flags as argparse does, since scripts may rely on that."""

from collections.abc import Iterator

import click


class Command(click.Command):
    """Takes `--clus` for `--cluster` and `-o=json` for `-o json`, and never takes a flag for another's value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(_spelled_out(iter(args), ctx)))


class CommandGroup(Command, click.Group):
    command_class = Command


def _spelled_out(arguments: Iterator[str], context: click.Context) -> Iterator[str]:
    options = [option for option in context.command.get_params(context) if isinstance(option, click.Option)]
    takes_value = {flag: not option.is_flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    for argument in arguments:
        if argument == "--" or not (argument.startswith("-") or context.allow_interspersed_args):
            yield from (argument, *arguments)  # the rest are files, or a subcommand's
            return
        flag, equals, value = argument.partition("=")
        if flag.startswith("--") and flag not in takes_value:
            if len(matches := [name for name in takes_value if name.startswith(flag)]) > 1:
                context.fail(f"ambiguous option: {flag} could match {', '.join(matches)}")
            flag = matches[0] if matches else flag
        if not takes_value.get(flag):
            yield flag + equals + value
            continue
        # With an empty variable, `--token $TOKEN --once` must fail rather than lose its --once.
        if not equals and (value := next(arguments, "--"))[:2] in ("--", *takes_value):
            context.fail(f"argument {flag}: expected one argument")
        yield from (flag, value)
