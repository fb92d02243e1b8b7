"""Lines of a batch. A reader gives the lines that it took, labels, unsigned numbers and errors."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from rhomill.host.ecm.expressions import evaluate, shorten
from rhomill.host.ecm.peeling import decimal
from rhomill.host.ecm.rows import KERNEL_BITS
from rhomill.host.errors import BadInputError

Entries: TypeAlias = tuple[int, list[str], list[str], list[str]]

_SLOW_DIGITS = 1000  # a larger number's primality test takes long, so it ends its chunk

_COMMENT = re.compile(r"//|(?<!\S)#")  # a primorial's # follows its number directly
_USUAL_PAIR = re.compile(r"(-?[0-9]+ -?[0-9]+) ([1-9][0-9]{0,300}) ([1-9][0-9]{0,300})")


def without_comment(line: str) -> str:
    return _COMMENT.split(line, maxsplit=1)[0].strip()


def read_numbers(lines: Sequence[str], first: int) -> Entries:
    labels, errors, number = list[str](), [], first - 1
    for number, line in enumerate(lines, first):
        try:
            if text := without_comment(line):
                labels.append(decimal(evaluate(text)))
        except BadInputError as error:
            errors.append(f"line {number}: {error}")
        if labels and len(labels[-1]) > _SLOW_DIGITS:
            break
    return number + 1 - first, labels, [label.removeprefix("-") for label in labels], errors


def read_pairs(lines: Sequence[str], first: int) -> Entries:
    labels, numbers, errors = list[str](), list[str](), list[str]()
    for number, line in enumerate(lines, first):
        try:
            usual = _USUAL_PAIR.fullmatch(line)
            if fields := usual.groups() if usual else _unusual_pair(without_comment(line)):
                labels.append(fields[0])
                numbers += fields[1:]
        except BadInputError as error:
            errors.append(f"line {number}: {error}")
    return len(lines), labels, numbers, errors


def _unusual_pair(text: str) -> tuple[str, ...]:
    if not (fields := text.split()):
        return ()
    if len(fields) != 4 or not "".join(fields).isprintable() or "\N{REPLACEMENT CHARACTER}" in text:
        raise BadInputError(f"{shorten(text)!r} is not `a b cofactor0 cofactor1`.")
    cofactors = [abs(evaluate(field)) for field in fields[2:]]
    if not all(0 < cofactor.bit_length() <= KERNEL_BITS for cofactor in cofactors):
        raise BadInputError(f"a cofactor must be nonzero, with at most {KERNEL_BITS} bits.")
    return " ".join(fields[:2]), *map(decimal, cofactors)
