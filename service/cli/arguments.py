"""What the commands' arguments share."""

import argparse
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from service.errors import InvalidError

T = TypeVar("T")

STANDARD_INPUT = "-"
SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")


def parsed_by(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Lets argparse show our parser's own message."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise ValueError(f"{text!r} must be a whole number from {least} to {most}")
        return int(text)

    return parsed_by(parse)


def files_in(names: list[str]) -> Iterator[str]:
    """A folder stands for the JSON and YAML files below it, in order of name, but for hidden ones."""
    for name in names:
        if name == STANDARD_INPUT or not (folder := Path(name)).is_dir():
            yield name
            continue
        found = [
            str(path)
            for path in sorted(folder.rglob("*"))
            if path.name.lower().removesuffix(".gz").endswith(SUFFIXES)
            and path.is_file()
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        ]
        if not found:
            raise InvalidError("this folder has no JSON or YAML files", name)
        yield from found


def add_service(parser: argparse.ArgumentParser) -> None:
    """For the commands that are clients. Give the result to `ServiceClient(options.url, options.token)`."""
    url = os.environ.get("PODLEDGER_URL") or "http://127.0.0.1:8080"
    parser.add_argument(
        "--url", default=url, help="where podledger is (default $PODLEDGER_URL, or http://127.0.0.1:8080)"
    )
    parser.add_argument(
        "--token", default=os.environ.get("PODLEDGER_TOKEN"), help="default $PODLEDGER_TOKEN, which ps cannot see"
    )
