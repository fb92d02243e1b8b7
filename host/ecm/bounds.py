"""What a curve costs, and the bounds that find a prime of some size soonest."""

from collections.abc import Callable
from functools import cache
from itertools import count
from math import exp, log, sqrt
from typing import NamedTuple

from rhomill.host.ecm.family import Family
from rhomill.host.ecm.odds import chance

MAX_B1, MAX_B2 = 10**12, 9 * 10**15  # below 2^53, so exact as numbers in JSON

_RATIOS = (15, 25, 35, 50, 70, 100, 150, 250, 500, 1000, 2000, 4000, 8000)  # B2/B1
_STAGE2_WEIGHT = 1.15  # its products wait for memory
_OVERHEAD = 300  # set-up and gcd, in products

# The B2 that GMP-ECM 7.0.5 reaches by default from its customary B1.
_CUSTOMARY_B2 = {
    2_000: 147_396,
    11_000: 1_873_422,
    50_000: 12_746_592,
    250_000: 128_992_510,
    1_000_000: 1_045_563_762,
    3_000_000: 5_706_890_290,
    11_000_000: 35_133_391_030,
    43_000_000: 240_490_660_426,
    110_000_000: 776_278_396_540,
    260_000_000: 3_178_559_884_516,
    850_000_000: 15_892_628_251_516,
}


class Bounds(NamedTuple):
    b1: int
    b2: int


def default_b2(b1: int) -> int:
    """GMP-ECM's. It rounds its formula up by as much as a third, so ours covers that."""
    return _CUSTOMARY_B2.get(b1) or min(MAX_B2, int(4 / 3 * (b1 * 11 / 6) ** 1.43))


def stage1_products(family: Family, b1: int) -> float:
    per_bit = 7 + 12 / log(b1 + 20) if family is Family.EDWARDS else 10
    return _OVERHEAD + b1 / log(2) * per_bit * (1 - 0.5 / sqrt(b1 + 1))


def stage2_products(b1: int, b2: int) -> float:
    """Close to the cost of pairing.py's best grid, without the search."""
    width = max(0, b2 - b1)
    return 0.78 * width / log(b2 + 2) + 12 * sqrt(width)


def products(family: Family, b1: int, b2: int) -> float:
    return stage1_products(family, b1) + _STAGE2_WEIGHT * stage2_products(b1, b2)


def best_b2(family: Family, size: float, b1: int, cost: Callable[[int], float]) -> int:
    """`cost` is that of a whole curve, by its B2."""
    choices = [min(MAX_B2, b1 * ratio) for ratio in _RATIOS]
    return max(choices, key=lambda b2: chance(family, size, b1, b2) / cost(b2))


def size_sought(b1: int) -> int:
    """The digits that this B1 suits."""
    return next(size for size in count(5) if _rough_b1(size) >= b1)


def _rough_b1(size: float) -> float:
    """A fit to the best ones."""
    ln_p = max(size, 5) * log(10)
    return exp(0.8 * sqrt(ln_p * log(ln_p)) - 1.1)


@cache
def best_bounds(family: Family, size: float) -> Bounds:
    """By counted products. B1 is rounded to two digits."""
    centre = _rough_b1(size)
    b1s = {max(20, min(MAX_B1, int(float(f"{centre * 1.25**i:.1e}")))) for i in range(-2, 3)}
    choices = [Bounds(b1, min(MAX_B2, b1 * ratio)) for b1 in sorted(b1s) for ratio in _RATIOS[:7]]
    return max(choices, key=lambda b: chance(family, size, *b) / products(family, *b))
