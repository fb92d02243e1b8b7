"""Normal bases, and the rule that picks one for a field, which is part of a walk's identity."""

from collections.abc import Sequence
from itertools import count

from gmpy2 import is_prime, mpz

from rhomill.host.rho.field import BinaryField
from rhomill.host.rho.mixer import expand


class NormalBasis:
    """The conjugates of β. Bit i of an element's coordinates is its coefficient of β^(2^i).

    β generates the type-II optimal normal basis where there is one, and otherwise is the first
    normal element that the mixer gives. (Small elements will not do: modulo z^127 + z + 1, none
    within reach is normal.)
    """

    def __init__(self, field: BinaryField) -> None:
        self.optimal = has_optimal_basis(field.degree)
        mixed = (mpz(expand(seed, field.degree)) for seed in count())
        for element in [_optimal_element(field)] if self.optimal else mixed:
            self.elements = field.conjugates(element)
            if inverse := _invert_matrix(self.elements):
                self.coordinates_of_powers = inverse
                break

    def coordinates(self, a: mpz) -> mpz:
        total = mpz(0)
        for i, column in enumerate(self.coordinates_of_powers):
            if a.bit_test(i):
                total ^= column
        return total

    def weight(self, a: mpz) -> int:
        return int(self.coordinates(a).bit_count())


def has_optimal_basis(degree: int) -> bool:
    """Whether GF(2^m) has a type-II basis: 2m + 1 is prime, and ±2 generate its units."""
    p = 2 * degree + 1
    return is_prime(p) and len({min(k := pow(2, i, p), p - k) for i in range(degree)}) == degree


def _optimal_element(field: BinaryField) -> mpz:
    """The least conjugate of ζ + 1/ζ, where ζ is a primitive (2m + 1)th root of unity.

    Every t is u + 1/u for some u of order dividing 2^m - 1 or 2^m + 1. For about half of
    them that order is the one that 2m + 1 divides, and then a power of u is ζ.
    """
    p = 2 * field.degree + 1
    order = next(n for n in (2**field.degree - 1, 2**field.degree + 1) if n % p == 0)
    candidates = (_dickson(field, mpz(t), order // p) for t in count(2))
    element = next(c for c in candidates if c != 0 and _dickson(field, c, p) == 0)
    return min(field.conjugates(element))


def _dickson(field: BinaryField, t: mpz, n: int) -> mpz:
    """u^n + u^-n, given t = u + 1/u."""
    low, high = mpz(0), t
    for digit in f"{n:b}":
        middle = field.multiply(low, high) ^ t
        low, high = (middle, field.square(high)) if digit == "1" else (field.square(low), middle)
    return low


def _invert_matrix(columns: Sequence[mpz]) -> list[mpz] | None:
    """Gauss-Jordan over GF(2), each column above its own unit vector. None if singular."""
    size = len(columns)
    rows = [column | 1 << (size + i) for i, column in enumerate(columns)]
    for i in range(size):
        found = next((k for k in range(i, size) if rows[k].bit_test(i)), None)
        if found is None:
            return None
        pivot, rows[found] = rows[found], rows[i]
        rows = [row ^ pivot if row.bit_test(i) else row for row in rows]
        rows[i] = pivot
    return [row >> size for row in rows]
