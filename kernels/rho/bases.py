"""Field arithmetic as circuits, in the cheapest bases that a field has.

An element is *stored* in a form where Frobenius is cheap, and is a *factor* in a form where it
multiplies as a polynomial. A *product* is such a polynomial product, not yet reduced.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor

from rhomill.host.circuit import Bit, Bits, call
from rhomill.kernels.rho.karatsuba import add


class Bases(ABC):
    degree: int

    @abstractmethod
    def one(self) -> Bits:
        """1, stored."""

    @abstractmethod
    def frobenius(self, stored: Bits, power: int) -> Bits: ...

    @abstractmethod
    def normal_coordinates(self, stored: Bits) -> Bits: ...

    @abstractmethod
    def factor(self, stored: Bits) -> Bits: ...

    @abstractmethod
    def stored(self, factor: Bits) -> Bits: ...

    @abstractmethod
    def reduce_to_stored(self, product: Bits) -> Bits: ...

    @abstractmethod
    def reduce_to_factor(self, product: Bits) -> Bits: ...


class NormalBases(Bases):
    """Those that store an element in the walk's normal basis, where Frobenius is a rotation."""

    def one(self) -> Bits:
        return [1] * self.degree

    def frobenius(self, stored: Bits, power: int) -> Bits:
        return [stored[(k - power) % self.degree] for k in range(self.degree)]

    def normal_coordinates(self, stored: Bits) -> Bits:
        return stored


@dataclass(frozen=True)
class OptimalBases(NormalBases):
    """A type-II normal basis and its polynomial basis (Bernstein and Lange, ePrint 2010/069).

    With T_i = ζ^i + ζ^-i and c = T_1, stored bit k is the coefficient of c^(2^k) = T_(2^k), and
    factor bit k that of c^(k+1). Since T_i = T_(2m+1-i), the stored basis is T_1..T_m permuted.
    """

    degree: int

    def factor(self, stored: Bits) -> Bits:
        return call(self.to_factor, stored)

    def to_factor(self, stored: Bits) -> Bits:
        by_index = dict(zip(self._indices(), stored, strict=True))
        return _powers_from_sums([by_index[i + 1] for i in range(self.degree)])

    def stored(self, factor: Bits) -> Bits:
        sums = self._fold(_sums_from_powers(factor))
        return [sums[i - 1] for i in self._indices()]

    def reduce_to_stored(self, product: Bits) -> Bits:
        return self.stored([0, *product])

    def reduce_to_factor(self, product: Bits) -> Bits:
        """Powers of c up to c^m are reduced already, so only the rest make the round trip."""
        powers = [0, *product]
        high = [0] * self.degree + powers[self.degree :]
        return add(powers[: self.degree], _powers_from_sums(self._fold(_sums_from_powers(high))))

    def _indices(self) -> list[int]:
        p = 2 * self.degree + 1
        return [min(i := pow(2, k, p), p - i) for k in range(self.degree)]

    def _fold(self, sums: Bits) -> Bits:
        return add(sums[: self.degree], sums[: self.degree - 1 : -1])


def _sums_from_powers(powers: Bits) -> Bits:
    """From coefficients of c, c², … to those of T_1, T_2, ….

    For K a power of two, c^K = T_K, and so c^K·T_i = T_(K+i) + T_(K-i).
    """
    if len(powers) == 1:
        return powers
    split = 1 << (len(powers) - 1).bit_length() - 1
    low, high = _sums_from_powers(powers[:split]), _sums_from_powers(powers[split:])
    return _add_reflection(low, high) + high


def _powers_from_sums(sums: Bits) -> Bits:
    if len(sums) == 1:
        return sums
    split = 1 << (len(sums) - 1).bit_length() - 1
    low, high = sums[:split], sums[split:]
    return _powers_from_sums(_add_reflection(low, high)) + _powers_from_sums(high)


def _add_reflection(low: Bits, high: Bits) -> Bits:
    """Add the coefficient of each T_(K+i) to that of T_(K-i). T_0 is zero."""
    mirrored = high[: len(low) - 1][::-1]
    return add(low, mirrored, len(low) - 1 - len(mirrored))


@dataclass(frozen=True)
class PolynomialBases(Bases):
    """Any field: both forms are the job's polynomial basis, and only the weight needs a matrix."""

    degree: int
    exponents: tuple[int, ...]
    coordinates_of_powers: tuple[int, ...]

    def one(self) -> Bits:
        return [int(i == 0) for i in range(self.degree)]

    def frobenius(self, stored: Bits, power: int) -> Bits:
        for _ in range(power):
            stored = call(self.square, stored)
        return stored

    def square(self, stored: Bits) -> Bits:
        return self.reduce_to_stored([bit for c in stored for bit in (c, 0)])

    def normal_coordinates(self, stored: Bits) -> Bits:
        return _linear_map(self.coordinates_of_powers, stored)

    def factor(self, stored: Bits) -> Bits:
        return stored

    def stored(self, factor: Bits) -> Bits:
        return factor

    def reduce_to_stored(self, product: Bits) -> Bits:
        bits = list(product)
        while len(bits) > self.degree:
            top = bits.pop()
            for exponent in self.exponents[1:]:
                bits[len(bits) - self.degree + exponent] ^= top
        return bits

    def reduce_to_factor(self, product: Bits) -> Bits:
        return self.reduce_to_stored(product)


@dataclass(frozen=True)
class MatrixBases(NormalBases):
    """Any field, for gateware: a rotation costs nothing there, so it pays for dense matrices."""

    degree: int
    polynomial: PolynomialBases
    elements: tuple[int, ...]  # of the normal basis

    def factor(self, stored: Bits) -> Bits:
        return _linear_map(self.elements, stored)

    def stored(self, factor: Bits) -> Bits:
        return self.polynomial.normal_coordinates(factor)

    def reduce_to_stored(self, product: Bits) -> Bits:
        return self.stored(self.reduce_to_factor(product))

    def reduce_to_factor(self, product: Bits) -> Bits:
        return self.polynomial.reduce_to_factor(product)


def _linear_map(columns: Sequence[int], bits: Bits) -> Bits:
    """The Four Russians' method: the graph shares the 15 sums of each four inputs."""
    result: Bits = [0] * len(bits)
    for start in range(0, len(bits), 4):
        group = range(start, min(start + 4, len(bits)))
        for row in range(len(result)):
            terms: list[Bit] = [bits[i] for i in group if columns[i] >> row & 1]
            result[row] ^= reduce(xor, terms, 0)
    return result
