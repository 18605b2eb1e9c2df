"""Types of argument that several commands share."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from service.errors import InvalidError
from service.parsing.kustomizations import FILE_NAMES as KUSTOMIZATION_NAMES

STANDARD_INPUT = "-"
SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
FILES_HELP = "FILE is JSON or YAML, plain or .gz; a folder; or - for standard input."


class ParsedBy(click.ParamType[Any]):
    """Converts with one of our parsers, and shows the message of its ValueError."""

    name = "text"

    def __init__(self, parse: Callable[[str], object]) -> None:
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value  # a default may be parsed already
        except ValueError as error:
            self.fail(str(error), param, ctx)


def whole_number(least: int, most: int) -> ParsedBy:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise ValueError(f"{text!r} must be a whole number from {least} to {most}")
        return int(text)

    return ParsedBy(parse)


def files_in(names: Iterable[str], on_other_files: Callable[[list[str]], None] = lambda _: None) -> Iterator[str]:
    """Yields the names, with each folder replaced by the JSON and YAML files below it, sorted, but for hidden ones."""
    for name in names:
        if name == STANDARD_INPUT or not (folder := Path(name)).is_dir():
            yield name
            continue
        visible = [
            path
            for path in sorted(folder.rglob("*"))
            if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        ]
        found = [str(path) for path in visible if _is_json_or_yaml(path.name)]
        if others := [str(path) for path in visible if not _is_json_or_yaml(path.name)]:
            on_other_files(others)
        if not found:
            raise InvalidError("this folder has no JSON or YAML files", name)
        yield from found


def _is_json_or_yaml(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(SUFFIXES) or name in KUSTOMIZATION_NAMES
