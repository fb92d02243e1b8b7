"""Exact tests of a fair coin. The p-values are GMP's floats, which do not underflow."""

from collections.abc import Sequence
from typing import Any

from gmpy2 import context, mpfr

SIGNIFICANCE = 0.01


def p_values(zeros: Sequence[int], keys: int) -> list[Any]:
    """Two-sided: the chance of a count at least as far from half of the keys."""
    tails = dict.fromkeys(min(count, keys - count) for count in zeros)
    with context(precision=128):
        term, total = mpfr(2) ** -keys, mpfr(0)
        for count in range(max(tails) + 1):
            total += term
            term = term * (keys - count) / (count + 1)
            if count in tails:
                tails[count] = min(2 * total, mpfr(1))
    return [tails[min(count, keys - count)] for count in zeros]


def holm(values: Sequence[Any]) -> list[Any]:
    """Adjusted so that, however the tests depend on each other, any false alarm is as unlikely."""
    adjusted, highest = [*values], mpfr(0)
    for rank, place in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        highest = adjusted[place] = max(highest, min((len(values) - rank) * values[place], mpfr(1)))
    return adjusted
