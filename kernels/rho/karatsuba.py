"""Products of binary polynomials, as circuits. Coefficients run from the constant term up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from rhomill.host.circuit import Bits, call


def add(a: Bits, b: Bits, shift: int = 0) -> Bits:
    """a + z^shift·b."""
    return [p ^ q for p, q in zip_longest(a, [0] * shift + b, fillvalue=0)]


def schoolbook(a: Bits, b: Bits) -> Bits:
    total: Bits = []
    for shift, bit in enumerate(b):
        total = add(total, [coefficient & bit for coefficient in a], shift)
    return total


def split(a: Bits, b: Bits, at: int, product: Callable[[Bits, Bits], Bits]) -> Bits:
    """Refined Karatsuba: with t = z^at, the product is (1 + t)(low + t·high) + t·middle."""
    middle = product(add(a[:at], a[at:]), add(b[:at], b[at:]))  # first, to free the sums' memory
    low, high = product(a[:at], b[:at]), product(a[at:], b[at:])
    shared = add(low, high, at)
    return add(add(shared, shared, at), middle, at)[: 2 * len(a) - 1]


@dataclass(frozen=True)
class Karatsuba:
    """Karatsuba multiplication, cut into subroutines that fit an instruction cache.

    A product of up to `leaf_size` coefficients is one subroutine, which works in registers. Above
    that, a subroutine does two levels in one pass over memory, on evenly spaced quarters, so
    that the pass can be a loop.
    """

    schoolbook_size: int
    leaf_size: int

    def product(self, a: Bits, b: Bits) -> Bits:
        size, subroutine = len(a), partial(call, self.product)
        if size <= self.schoolbook_size:
            return schoolbook(a, b)
        if size <= 2 * self.leaf_size:
            return split(
                a, b, (size + 1) // 2, subroutine if size > self.leaf_size else self.product
            )
        quarter = (size + 1) // 4
        return split(a, b, 2 * quarter, partial(split, at=quarter, product=subroutine))
