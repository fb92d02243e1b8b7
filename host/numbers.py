"""Integers of any size, as job files, messages and the database write them."""

import re
from typing import Any

MAX_DIGITS = 4000  # Python refuses to read or print much more


class Number(int):
    """An integer that is read from an integer or a string, and written as a hex string."""


def decode_number(kind: type, value: Any) -> Number:
    """msgspec's hook for `Number`. Spaces are ignored, since papers print hex in groups."""
    if type(value) is int:
        return Number(value)
    if not isinstance(value, str):
        raise TypeError(f"Expected an integer, or a decimal or 0x string, got {value!r}")
    text = "".join(value.split()).lower()
    if len(text) > MAX_DIGITS:
        raise ValueError(f"A number has at most {MAX_DIGITS} digits")
    if re.fullmatch(r"-?0x[0-9a-f]+", text):
        return Number(text, 16)
    if re.fullmatch(r"-?[0-9]+", text):
        return Number(text, 10)
    raise ValueError(f"{value!r} is not a decimal number, and hexadecimal needs 0x in front")


def encode_number(value: Number) -> str:
    return hex(value)
