"""Products of binary polynomials, as circuits. Coefficients run from the constant term up."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Karatsuba:
    """Refined Karatsuba multiplication, cut into subroutines that fit an instruction cache.

    Products of up to `leaf_size` coefficients are one subroutine, which works in registers.
    Above that, every second level is one, so that a pass over memory serves two levels.
    """

    schoolbook_size: int
    leaf_size: int

    def product(self, a: Bits, b: Bits) -> Bits:
        if len(a) <= self.schoolbook_size:
            return schoolbook(a, b)
        half = (len(a) + 1) // 2
        part = self._subroutine if self._calls_parts(len(a)) else self.product
        low, high = part(a[:half], b[:half]), part(a[half:], b[half:])
        middle = part(add(a[:half], a[half:]), add(b[:half], b[half:]))
        # (1 + t)(low + t·high) + t·middle, with t = z^half
        shared = add(low, high, half)
        return add(add(shared, shared, half), middle, half)[: 2 * len(a) - 1]

    def _subroutine(self, a: Bits, b: Bits) -> Bits:
        return call(self.product, a, b)

    def _calls_parts(self, size: int) -> bool:
        halvings_to_leaf = ((size - 1) // self.leaf_size).bit_length()
        return halvings_to_leaf % 2 == 1
