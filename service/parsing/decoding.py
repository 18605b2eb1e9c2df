"""Typed decoding, with msgspec's errors turned into errors that name the field."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from service.errors import InvalidError

T = TypeVar("T")

NULL = Raw(b"null")
MISMATCH = re.compile(r"Expected `(\w+)[^`]*`, got `(\w+)`")
TYPE_NAMES = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}


def decoder(type_: Callable[..., T], path: str) -> Callable[[Raw | bytes], T]:
    """Decodes the field at `path`. Null gives an empty value, and fractions stay as their literal text."""
    decode = msgspec.json.Decoder(type_ | None, float_hook=str).decode  # type: ignore[operator]

    def decode_field(raw: Raw | bytes) -> T:
        try:
            value: T | None = decode(raw)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _invalid(error, path) from None
        return type_() if value is None else value

    return decode_field


def convert(value: Any, type_: type[T], path: str) -> T:
    try:
        return msgspec.convert(value, type_)
    except msgspec.ValidationError as error:
        raise _invalid(error, path) from None


def _invalid(error: Exception, path: str) -> InvalidError:
    if isinstance(error, RecursionError):
        return InvalidError("nests too deeply", path or None)
    if isinstance(error, UnicodeError):
        return InvalidError("is not valid UTF-8: save the file as UTF-8", path or None)
    message, _, place = str(error).partition(" - at `$")
    if mismatch := MISMATCH.fullmatch(message):
        expected, got = (TYPE_NAMES.get(name, name) for name in mismatch.groups())
        quote = mismatch[1] == "str" and mismatch[2] in ("int", "float", "bool")
        message = f"must be {expected}, not {got}" + (": put the value in quotes" if quote else "")
    return InvalidError(message, (path + place.removesuffix("`").removesuffix("[...]")).lstrip(".") or None)


decode_object = decoder(dict[str, Any], "")
