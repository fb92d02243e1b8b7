"""Stage 2's plan. One difference x(iD·Q) − x(j·Q) tests both iD − j and iD + j.

Baby steps j run to several times D/2, so a prime has several chances of a prime partner.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import gcd, log

import numpy as np
from numpy.typing import NDArray

from rhomill.host.ecm.sieve import odd_prime_flags

SPAN = 1 << 27  # of B2 between checkpoints; new baby steps for each cost 1%
BLOCK = 256  # giant steps that share a denominator

_STEPS = (6, 12, 30, 60, 90, 120, 210, 420, 630, 840, 1260, 2310, 4620, 6930, 9240, 13860)
_REACHES = (1, 2, 3, 4, 6, 8, 12)
# In products: a differential addition, and a share of the common denominator.
_CHAIN, _COMMON = 6, 4


@dataclass(frozen=True)
class Grid:
    step: int  # D
    reach: int  # baby steps go up to reach·D/2

    @cached_property
    def babies(self) -> list[int]:
        return [j for j in range(self.reach * self.step // 2) if gcd(j, self.step) == 1]

    def giants(self, low: int, high: int) -> range:
        """The i whose rows, iD ± D/2, hold (low, high]. Smaller primes are baby steps."""
        low = max(low, self.reach * self.step // 2)
        first, last = ((bound + self.step // 2) // self.step for bound in (low, high))
        return range(first, max(first, last) + 1)

    def slots(self, low: int, high: int) -> int:
        return 2 * (self.reach * _half(self.step) + min(BLOCK, len(self.giants(low, high))))

    def cost(self, low: int, high: int) -> float:
        """In products, taking primes to fall at random."""
        half, giants = _half(self.step), len(self.giants(low, high))
        unpaired = density = min(0.9, self.step / 2 / half / log(max(3, (low + high) / 2)))
        for _ in range(self.reach):
            unpaired -= unpaired**2
        babies, chained = self.reach * half, min(2, self.reach) * (self.step / 6 - half)
        return (
            giants * (half * (density + unpaired) + _CHAIN + _COMMON)
            + babies * (_CHAIN + _COMMON + -(-giants // BLOCK))
            + chained * _CHAIN
        )

    def pairs(self, giants: range, low: int, high: int) -> NDArray[np.bool_]:
        """By giant and baby: differences that cover the primes of (low, high] in these rows."""
        half, count = _half(self.step), len(giants)
        start = giants[0] * self.step - self.step // 2
        start -= (slip := start % 2)
        flags = odd_prime_flags(start, start + count * self.step + 2)
        flags[: max(0, low + 1 - start) // 2] = flags[max(0, high + 1 - start) // 2 :] = False
        rows = flags[slip:][: count * self.step // 2].reshape(count, -1)
        offsets, centre = np.array(self.babies[:half]), self.step // 2 - slip - 1
        above, below = rows[:, (centre + offsets) // 2], rows[:, (centre - offsets) // 2]

        chosen = np.zeros((count, self.reach, half), bool)
        for turn in range(self.reach):
            # iD + r and (i + 2s)D − r lie |sD − r| either side of giant i + s.
            shift = (turn + 1) // 2 if turn % 2 else -turn // 2
            if (edge := abs(shift)) * 2 < count:
                upper = above[edge - shift : count - edge - shift]
                lower = below[edge + shift : count - edge + shift]
                both = upper & lower
                upper ^= both
                lower ^= both
                chosen[edge : count - edge, turn] = both[:, :: -1 if turn % 2 else 1]
        chosen[:, 0] |= above | below
        return chosen.reshape(count, -1)


def best_grid(low: int, high: int, slots: int) -> Grid:
    grids = [Grid(step, reach) for step in _STEPS for reach in _REACHES]
    fitting = [grid for grid in grids if grid.slots(low, high) <= slots]
    return min(fitting or grids[:1], key=lambda grid: grid.cost(low, high))


@cache
def _half(step: int) -> int:
    """How many baby steps there are to each D/2."""
    return int(np.count_nonzero(np.gcd(np.arange(step // 2), step) == 1))
