"""Answers go to standard output, and everything else to standard error."""

import io
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from math import log2
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console


class _Progress(io.FileIO):
    """A closed terminal or pipe must not end a run before it has saved."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


@cache
def console() -> "Console":
    from rich.console import Console

    stderr = io.TextIOWrapper(_Progress(2, "w", closefd=False), errors="backslashreplace")
    # No markup: the names of jobs, files and workers are users' text.
    return Console(file=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


_SCHEMA = 1
YEAR = 365.25 * 86400
_SPANS = (("years", YEAR), ("days", 86400), ("hours", 3600), ("minutes", 60))


class ConsoleHandler(logging.Handler):
    """Prints through the console, which keeps messages clear of a live display."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        console().print(prefix + record.getMessage(), style="yellow" if prefix else None)


def print_error(error: object) -> None:
    console().print(f"error: {error}", style="red")


def to_json(fields: Mapping[str, object]) -> str:
    return json.dumps({"schema": _SCHEMA, **fields})


def print_rows(rows: list[tuple[str, str]]) -> None:
    print_table([*zip(*rows, strict=True)])


def print_table(columns: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns, strict=True):
        print("   ".join(map(str.ljust, line, widths)).rstrip())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def power_of_two(number: float) -> str:
    return f"2^{log2(number):.1f}"


def amount(number: float) -> str:
    """Three digits and an SI prefix: 31.4 M."""
    for prefix in ("", " k", " M", " G", " T", " P", " E"):
        if number < 999.5:
            return f"{number:.3g}{prefix}"
        number /= 1000
    return f"{number * 1000:,.0f} E"


def duration(seconds: float) -> str:
    unit, size = next((span for span in _SPANS if seconds >= 2 * span[1]), ("seconds", 1))
    return f"{seconds / size:,.{int(seconds < 100 * size)}f} {unit}"
