"""Primes in a window, in memory that grows with the window alone."""

from functools import cache
from math import isqrt

import numpy as np
from numpy.typing import NDArray

_PIECE = 1 << 20  # flags that are struck together: they fit the second-level cache


def odd_prime_flags(start: int, stop: int) -> NDArray[np.bool_]:
    """Flag i says whether start + 2i + 1 is prime. Both ends are even."""
    flags = np.ones((stop - start) // 2, bool)
    strikers = _odd_primes_below(1 << isqrt(stop).bit_length()) if stop > 9 else np.empty(0, int)
    for offset in range(0, len(flags), _PIECE):
        piece, base = flags[offset : offset + _PIECE], start + 2 * offset
        active = strikers[strikers * strikers < base + 2 * len(piece)]
        firsts = (np.maximum(base // active + 1 | 1, active) * active - base) // 2
        for prime, first in zip(active.tolist(), firsts.tolist(), strict=True):
            piece[first::prime] = False
    flags[: int(start == 0)] = False
    return flags


def primes_between(low: int, high: int) -> list[int]:
    """Those in (low, high]."""
    start = low + low % 2
    odd = start + 1 + 2 * np.flatnonzero(odd_prime_flags(start, max(start, high + high % 2)))
    return [2] * (low < 2 <= high) + odd.tolist()


@cache
def _odd_primes_below(power_of_two: int) -> NDArray[np.intp]:
    return 1 + 2 * np.flatnonzero(odd_prime_flags(0, power_of_two))
