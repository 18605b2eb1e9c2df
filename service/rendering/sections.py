"""Headings, tables and notes, written out for a terminal or as Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&@#~]")


class Section(NamedTuple):
    title: str
    table: Sequence[Sequence[str]] = ()  # the first row is the header
    notes: Sequence[str] = ()
    text_columns: int = 1  # the columns after these hold numbers


def printable(text: str) -> str:
    """Users' text must not move the cursor or start a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_text(sections: Iterable[Section]) -> str:
    blocks = []
    for section in sections:
        rows = [[printable(cell) for cell in row] for row in section.table]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = [
            "  ".join(
                cell.ljust(width) if index < section.text_columns else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        ]
        lines = [printable(section.title), *(f"  {line}" for line in (*table, *map(printable, section.notes)))]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def as_markdown(sections: Iterable[Section]) -> str:
    def escaped(text: str) -> str:
        return MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text.strip()))

    blocks = []
    for section in sections:
        blocks.append(f"### {escaped(section.title)}")
        if section.table:
            header, *rows = ([escaped(cell) for cell in row] for row in section.table)
            rule = ["---" if index < section.text_columns else "---:" for index in range(len(header))]
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
        if section.notes:
            blocks.append("\n".join(f"- {escaped(note)}" for note in section.notes))
    return "\n\n".join(blocks) + "\n"
